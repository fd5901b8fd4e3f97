package node

import (
	"context"

	"github.com/oribi-db/oribi/internal/web"
)

// openHistory sets services.History.
func (a *assembly) openHistory(context.Context) error { return nil }

func (a *assembly) serveWeb(context.Context) error {
	pages := web.NewServer(a.registry)
	go func() { _ = pages.Serve(a.services.Guard.Protect(a.ports.web)) }() // it runs until it is closed
	a.closers = append(a.closers, pages.Close)
	return nil
}
