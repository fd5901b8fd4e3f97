package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/integration/harness"
	"github.com/oribi-db/oribi/internal/security/certs"
)

// This follows docs/security.md, with the real programs.
func TestTwoCommandsSecureANewCluster(t *testing.T) {
	dir := t.TempDir()
	oribi := func(wantStatus int, input string, args ...string) {
		t.Helper()
		if out, messages, status := runShell(t, dir, input, args...); status != wantStatus || strings.Contains(out+messages, "hunter2") {
			t.Fatalf("oribi %v: status %d\n%s%s", args, status, out, messages)
		}
	}
	oribi(1, "", "certs", "db1", "../db2")
	oribi(0, "", "certs", "db1.example.com,192.0.2.1")
	oribi(0, "", "certs", "db2.example.com")
	oribi(1, "", "passwd", "ada", "hunter2")
	oribi(1, "\n", "passwd", "ada")
	oribi(0, "hunter2 ü\r\n", "passwd", "--role", "writer", "ada")

	binary, err := buildDaemon()
	noError(t, err)
	var nodes []*harness.Process
	for _, host := range []string{"db1.example.com", "db2.example.com"} {
		args := []string{"--warehouse", dir + "/warehouse", "--data-dir", filepath.Join(dir, host), "--password-file", dir + "/passwords", "--certs-dir", filepath.Join(dir, "certs", host)}
		if nodes != nil {
			args = append(args, "--join", nodes[0].GossipAddress)
		}
		p, err := harness.Start(patiently(t), binary, args...)
		noError(t, err)
		t.Cleanup(p.Kill)
		nodes = append(nodes, p)
	}
	encryption, err := certs.ClientTLS(dir + "/certs/ca.crt")
	noError(t, err)
	settings := client.Config{Addresses: []string{nodes[1].Address}, User: "ada", Password: "hunter2 ü", TLS: encryption}
	opened, err := client.Dial(t.Context(), settings)
	noError(t, err)
	defer opened.Close()
	s := session{opened, t}
	s.exec("CREATE TABLE t AS SELECT 1 AS x")
	if got := s.query("SHOW NODES"); len(got) != 2 {
		t.Errorf("got %v", got)
	}

	oribi(0, "", "passwd", "--remove", "ada")
	if _, err := client.Dial(t.Context(), settings); !strings.Contains(fmt.Sprint(err), "password is wrong") {
		t.Errorf("a user who was removed got %v", err)
	}
}
