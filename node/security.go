package node

import (
	"context"

	"github.com/oribi-db/oribi/actors"
	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/internal/link"
	"github.com/oribi-db/oribi/internal/security"
)

// secured is what the step secure leaves for the others.
type secured struct {
	gossipKey []byte
}

// secure sets up the guard, and the link that it protects.
func (a *assembly) secure(context.Context) error {
	a.services.Guard = &security.Guard{}
	a.system = actors.New(a.linkConfig(), a.logger)
	a.server = link.NewServer()
	return nil
}

func (a *assembly) serveLink() {
	go func() { _ = a.server.Serve(a.ports.link) }() // it runs until it is stopped
	a.onClose(a.server.Stop)
}

// openSession opens a session at this node for a user whom another port has let in.
func (a *assembly) openSession(ctx context.Context, who security.Identity, database string, options map[string]string) (*client.Client, error) {
	return client.Dial(ctx, client.Config{Addresses: []string{a.self.Address}, User: who.User, Database: database, Options: options})
}
