// Package securitytest makes the certificates and users of a secured cluster
// on loopback, for tests. It is not API.
package securitytest

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/oribi-db/oribi/config"
	"github.com/oribi-db/oribi/internal/security"
	"github.com/oribi-db/oribi/internal/security/certs"
	"github.com/oribi-db/oribi/internal/security/users"
)

// The users, by their roles.
const (
	Admin       = "ada"
	Writer      = "will"
	OtherWriter = "wanda"
	Reader      = "rita"
)

// Password returns a user's password.
func Password(user string) string { return "secret-of-" + user }

// Setup is the files of one cluster.
type Setup struct {
	// CAFile is the PEM certificate that clients check the nodes against.
	CAFile                 string
	CertsDir, PasswordFile string
	// TLS is for clients.
	TLS *tls.Config
}

// New writes the files, which last as long as the test.
func New(t testing.TB) *Setup {
	t.Helper()
	dir := t.TempDir()
	s := &Setup{CAFile: filepath.Join(dir, certs.AuthorityFile), PasswordFile: filepath.Join(dir, "passwords")}
	authority, _, err := certs.OpenAuthority(dir)
	must(t, err)
	s.CertsDir, err = authority.Issue("localhost")
	must(t, err)
	s.TLS, err = certs.ClientTLS(s.CAFile)
	must(t, err)
	var text []byte
	for user, role := range map[string]string{Admin: "admin", Writer: "writer", OtherWriter: "writer", Reader: "reader"} {
		hash, err := bcrypt.GenerateFromPassword([]byte(Password(user)), bcrypt.MinCost)
		must(t, err)
		text = fmt.Appendf(text, "%s:%s:%s\n", user, hash, role)
	}
	must(t, os.WriteFile(s.PasswordFile, text, 0o600))
	return s
}

// Apply gives a node TLS and the users.
func (s *Setup) Apply(n *config.Node) { n.CertsDir, n.PasswordFile = s.CertsDir, s.PasswordFile }

// ApplyWithoutTLS gives a node only the users.
func (s *Setup) ApplyWithoutTLS(n *config.Node) { n.PasswordFile, n.Insecure = s.PasswordFile, true }

// Flags is Apply for a daemon.
func (s *Setup) Flags() []string {
	return []string{"--certs-dir", s.CertsDir, "--password-file", s.PasswordFile}
}

// Guard returns a guard with TLS and the users, for a test of one port that needs no node.
func (s *Setup) Guard(t testing.TB) *security.Guard {
	t.Helper()
	node, err := certs.Load(s.CertsDir)
	must(t, err)
	file, err := users.OpenFile(s.PasswordFile)
	must(t, err)
	return &security.Guard{Certs: node, Logins: security.NewLogins(file, 1, slog.New(slog.DiscardHandler))}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
