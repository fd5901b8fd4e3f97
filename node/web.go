package node

import (
	"context"
	"path/filepath"

	"github.com/oribi-db/oribi/internal/history"
	"github.com/oribi-db/oribi/internal/web"
)

// openHistory sets services.History.
func (a *assembly) openHistory(context.Context) error {
	store, err := history.Open(filepath.Join(a.dataDir, "oribi-history"), a.logger)
	if err != nil {
		return err
	}
	a.services.History, a.closers = store, append(a.closers, store.Close)
	return nil
}

func (a *assembly) serveWeb(context.Context) error {
	pages := web.NewServer(a.registry)
	go func() { _ = pages.Serve(a.services.Guard.Protect(a.ports.web)) }() // it runs until it is closed
	a.closers = append(a.closers, pages.Close)
	return nil
}
