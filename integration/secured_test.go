package integration

import (
	"maps"
	"testing"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/config"
	"github.com/oribi-db/oribi/internal/security/securitytest"
)

// securedCluster has TLS on every port, and the users of package securitytest.
type securedCluster struct {
	*testCluster
	*securitytest.Setup
}

func (s shape) startSecured(t testing.TB, adjust ...func(*config.Node)) securedCluster {
	t.Helper()
	setup := securitytest.New(t)
	return securedCluster{s.start(t, append([]func(*config.Node){setup.Apply}, adjust...)...), setup}
}

// clientConfig returns a user's settings for node i modulo their number.
func (c securedCluster) clientConfig(i int, user string) client.Config {
	return client.Config{
		Addresses: []string{c.nodes[i%len(c.nodes)].Address()}, Options: maps.Clone(c.options),
		User: user, Password: securitytest.Password(user), TLS: c.TLS,
	}
}

// login opens a user's session at node i modulo their number.
func (c securedCluster) login(t testing.TB, i int, user string) session {
	t.Helper()
	opened, err := client.Dial(t.Context(), c.clientConfig(i, user))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { opened.Close() })
	return session{opened, t}
}
