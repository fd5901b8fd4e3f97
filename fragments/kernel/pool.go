// Package kernel runs the operators of a fragment on embedded DuckDB. It is
// the only package that knows DuckDB or its SQL, and it is not API.
//
// A plan becomes one query. Columns get generated names, paths and partition
// values are bound as parameters, and literals pass through one quoting
// function, so no text of a user's is ever parsed. Rows enter through
// read_parquet or a Feed, and leave as batches.
package kernel

import (
	"slices"
	"sync"
	"time"
)

const (
	// warmInstances is how many a pool keeps unlocked. A coordinator needs two at once.
	warmInstances = 2
	// An instance that was given back takes about idleBytes, and is kept within these bounds.
	idleBytes                          = 5 << 20
	minIdleInstances, maxIdleInstances = 4, 32
	maxIdleTime                        = 30 * time.Second
)

// Pool lends instances, each to one statement at a time.
//
// Opening and closing one costs ten times a small query. So the pool opens
// some ahead of need and, since a lock cannot be undone, keeps a used one for
// a while in case a statement asks for the same directories. Queries create
// nothing and the caches are off, so it has nothing left of its last statement.
type Pool struct {
	threads int
	warm    chan *Instance
	wanted  chan struct{} // a token for each instance that warm has room for
	stop    chan struct{}
	work    sync.WaitGroup

	mu      sync.Mutex
	idle    []idleInstance // oldest first
	maxIdle int
}

type idleInstance struct {
	*Instance
	since time.Time
}

// NewPool starts to open instances that each use the given number of threads.
func NewPool(threads int) *Pool {
	p := &Pool{
		threads: threads,
		maxIdle: maxIdleInstances,
		warm:    make(chan *Instance, warmInstances),
		wanted:  make(chan struct{}, warmInstances),
		stop:    make(chan struct{}),
	}
	for range warmInstances {
		p.wanted <- struct{}{}
	}
	p.work.Go(p.maintain)
	return p
}

// LimitIdle keeps the instances that were given back within about so many bytes.
func (p *Pool) LimitIdle(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.maxIdle = int(min(max(bytes/idleBytes, minIdleInstances), maxIdleInstances))
}

func (p *Pool) maintain() {
	ticker := time.NewTicker(maxIdleTime / 4)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case now := <-ticker.C:
			p.evict(now.Add(-maxIdleTime))
		case <-p.wanted:
			// After a failure Take opens its own, and so meets the error.
			if instance, err := open(p.threads); err == nil {
				p.warm <- instance
			}
		}
	}
}

// Take returns an instance that is locked to the limits. A used one has its old
// memory limit until Resize.
func (p *Pool) Take(limits Limits) (*Instance, error) {
	limits = limits.resolved()
	instance := p.takeIdle(limits)
	if instance != nil {
		return instance, nil
	}
	select {
	case instance = <-p.warm:
		p.wanted <- struct{}{}
	default:
		var err error
		if instance, err = open(p.threads); err != nil {
			return nil, err
		}
	}
	if err := instance.lock(limits); err != nil {
		instance.close()
		return nil, err
	}
	return instance, nil
}

func (p *Pool) takeIdle(limits Limits) *Instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, candidate := range slices.Backward(p.idle) {
		if candidate.limits.suits(limits) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return candidate.Instance
		}
	}
	return nil
}

// Return takes back an instance whose queries have ended.
func (p *Pool) Return(instance *Instance) {
	if instance.Broken() {
		p.work.Go(instance.close)
		return
	}
	p.mu.Lock()
	p.idle = append(p.idle, idleInstance{instance, time.Now()})
	p.mu.Unlock()
	p.evict(time.Time{})
}

// evict closes the instances that are too many, or were idle before a time.
func (p *Pool) evict(before time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > p.maxIdle || len(p.idle) > 0 && p.idle[0].since.Before(before) {
		p.work.Go(p.idle[0].close)
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

// Close closes the instances that are not lent.
func (p *Pool) Close() {
	close(p.stop)
	p.work.Wait()
	for len(p.warm) > 0 {
		(<-p.warm).close()
	}
	for _, instance := range p.idle {
		instance.close()
	}
}
