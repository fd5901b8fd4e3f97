package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/integration/harness"
)

func TestNodeRefusesAnotherNodesDataDirectory(t *testing.T) {
	c := startProcesses(t, 1)
	taken := filepath.Join(filepath.Dir(c.Warehouse), "node1")
	if _, err := c.Add(patiently(t), "--data-dir", taken); err == nil || !strings.Contains(err.Error(), "another node is using") {
		t.Errorf("got %v", err)
	}
}

func TestLogIsJSONWithStatementIDs(t *testing.T) {
	t.Parallel()
	c := startProcesses(t, 0)
	p, err := c.Add(patiently(t), "--log-level", "debug")
	if err != nil {
		t.Fatal(err)
	}
	statement := dial(t, nil, p.Address).submit("SELECT nothing")
	if _, err := statement.Wait(); err == nil {
		t.Fatal("the statement did not fail")
	}
	id := profileOf(t, statement).GetStatementId()
	eventually(t, func() error {
		for line := range strings.Lines(p.Log()) {
			var record struct{ Statement, User, Status string }
			if err := json.Unmarshal([]byte(line), &record); err != nil {
				return err
			}
			if record.Statement == id && record.User == "tester" && strings.Contains(record.Status, "nothing") {
				return nil
			}
		}
		return fmt.Errorf("no record has the statement %s:\n%s", id, p.Log())
	})
}

func TestSessionWithAHugeDatabaseNameIsRefused(t *testing.T) {
	t.Parallel()
	address := oneNode.start(t).nodes[0].Address()
	_, err := client.Dial(t.Context(), client.Config{Addresses: []string{address}, Database: strings.Repeat("d", 5000)})
	if err == nil || !strings.Contains(err.Error(), "longer than 4096 bytes") {
		t.Errorf("got %.200v", err)
	}
}

func TestDefaultLocationIsNeverACatalog(t *testing.T) {
	t.Parallel()
	c := oneNode.start(t)
	other := filepath.Join(c.dir, "other")
	writeFile(t, filepath.Join(other, "_oribi", "record"), []byte("secret\n"))
	s := c.connect(t, 0)
	s.exec("CREATE DATABASE d LOCATION '"+other+"'", "CREATE EXTERNAL TABLE d._oribi (line STRING)")
	if rows := s.query("SELECT * FROM d._oribi"); len(rows) > 0 {
		t.Errorf("the table has adopted %v", rows)
	}
}

func TestKilledNodesTemporaryFilesGoAtTheNextStart(t *testing.T) {
	binary, err := buildDaemon()
	if err != nil {
		t.Fatal(err)
	}
	temp, warehouse := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	start := func() *harness.Process {
		p, err := harness.Start(patiently(t), binary, "--warehouse", warehouse)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(p.Kill)
		return p
	}
	locks := func() []string {
		paths, _ := filepath.Glob(filepath.Join(temp, "*", "oribi.lock"))
		return paths
	}
	start()
	living := locks()[0]
	start().Kill()
	for _, lock := range locks() {
		if err := os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if err := start().Stop(); err != nil {
		t.Fatal(err)
	}
	if left := locks(); len(left) != 1 || left[0] != living {
		t.Errorf("left are %v, want only %s", left, living)
	}
}
