package sink

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/oribi-db/oribi/internal/batch"
)

// crew is the threads that work for one sink. The first error stops them all.
type crew struct {
	budget *batch.Budget
	// ctx ends with the first error, as its cause, or when the sink is closed.
	ctx     context.Context
	fail    context.CancelCauseFunc
	threads *semaphore.Weighted
	jobs    sync.WaitGroup
}

func newCrew(config Config, statementID string) *crew {
	c := &crew{budget: config.Budget.Of(statementID), threads: semaphore.NewWeighted(int64(max(1, config.Threads)))}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	return c
}

// within runs work for as long as ctx lasts. Once anything has failed, that
// first error is the result of all calls.
func (c *crew) within(ctx context.Context, work func() error) error {
	if ctx.Err() != nil {
		c.fail(context.Cause(ctx))
	}
	defer context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })()
	c.try(work)
	return c.err()
}

func (c *crew) err() error { return context.Cause(c.ctx) }

// try runs work unless the sink has failed, and fails it if work does.
func (c *crew) try(work func() error) {
	var err error
	defer func() {
		if err != nil {
			c.fail(err)
		}
	}()
	defer batch.Recover(&err)
	if c.err() == nil {
		err = work()
	}
}

// spawn runs a job on a free thread or, with none, on the caller's, which is
// all the backpressure that senders need.
func (c *crew) spawn(job func()) {
	if !c.threads.TryAcquire(1) {
		job()
		return
	}
	c.jobs.Go(func() {
		defer c.threads.Release(1)
		job()
	})
}
