package dml

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/oribi-db/oribi/internal/batch"
)

// maxStorageCalls bounds the calls that one step has under way. Syncs that
// overlap share the disk's journal commits, and remote calls their latency.
const maxStorageCalls = 64

// each calls f for every item, several at a time, until one fails.
func each[T any](items []T, f func(i int, item T) error) error {
	if len(items) == 1 {
		return f(0, items[0])
	}
	g, failed := errgroup.WithContext(context.Background())
	g.SetLimit(maxStorageCalls)
	for i, item := range items {
		if failed.Err() != nil {
			break
		}
		g.Go(func() (err error) {
			defer batch.Recover(&err)
			return f(i, item)
		})
	}
	return g.Wait()
}

// gate is a lock that a cancelled statement stops waiting for.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave() { <-g }

// gates is a lock for each key, which takes memory only while it is held.
type gates struct{ held sync.Map }

func (g *gates) enter(ctx context.Context, key string) (leave func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := g.held.LoadOrStore(key, mine)
		if !taken {
			return func() { g.held.Delete(key); close(mine) }, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
