package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// faults each harm the node in a lane's slot, and then put it right again.
var faults = map[string]func(*lane, context.Context) error{
	"kill":    (*lane).kill,
	"restart": (*lane).restart,
	"pause":   (*lane).pause,
	"drain":   (*lane).drain,
	"add":     (*lane).add,
	"cut":     func(l *lane, ctx context.Context) error { return l.cutLinks(ctx, false) },
	"split":   func(l *lane, ctx context.Context) error { return l.cutLinks(ctx, true) },
}

// longestFault outlasts both a lease and the detection of a failure, so that
// some faults are noticed and others are not.
const longestFault = 6 * time.Second

// strike is a fault as it happened.
type strike struct {
	kind, node string
	at         time.Time
}

func newStrike(kind, node string) strike { return strike{kind, node, time.Now()} }

// lane inflicts one fault after another.
type lane struct {
	*cluster
	random      *rand.Rand
	slot, spare int
	// struck notes that a node is about to be harmed.
	struck func(node string)
}

// inflict keeps up faults for the duration, and leaves the cluster whole.
func (c *cluster) inflict(ctx context.Context, o options, log io.Writer) (struck []strike, err error) {
	var mu sync.Mutex
	taken := make([]bool, c.size)
	take := func(slot int) int {
		mu.Lock()
		defer mu.Unlock()
		for taken[slot%c.size] {
			slot++
		}
		taken[slot%c.size] = true
		return slot % c.size
	}
	end := time.Now().Add(o.duration)
	running, ctx := errgroup.WithContext(ctx)
	for i := range min(lanes, c.size-1) { // one node is always spared
		l := &lane{cluster: c, random: rand.New(rand.NewPCG(o.seed, uint64(i))), spare: c.size + i}
		running.Go(func() error {
			for l.hold(ctx, time.Second); time.Now().Before(end) && ctx.Err() == nil; l.hold(ctx, time.Second) {
				kind := o.faults[l.random.IntN(len(o.faults))]
				l.slot = take(l.random.IntN(c.size))
				l.struck = func(node string) {
					mu.Lock()
					defer mu.Unlock()
					struck = append(struck, newStrike(kind, node))
					fmt.Fprintf(log, "%s %s %s\n", time.Now().Format(clock), kind, node)
				}
				if err := c.checkAlive(l.slot); err != nil {
					return err
				}
				if err := faults[kind](l, ctx); err != nil {
					return fmt.Errorf("%s: %w", kind, err)
				}
				mu.Lock()
				taken[l.slot] = false
				mu.Unlock()
			}
			return context.Cause(ctx)
		})
	}
	err = running.Wait()
	return struck, err
}

// hold lets a random time go by.
func (l *lane) hold(ctx context.Context, longest time.Duration) {
	select {
	case <-time.After(time.Duration(l.random.Int64N(int64(longest)))):
	case <-ctx.Done():
	}
}

func (l *lane) kill(ctx context.Context) error {
	p := l.slots[l.slot]
	l.struck(p.Name)
	p.Kill()
	l.hold(ctx, longestFault)
	return l.start(ctx, l.slot, p.Name)
}

// restart is too quick for gossip to find the node dead.
func (l *lane) restart(ctx context.Context) error {
	p := l.slots[l.slot]
	l.struck(p.Name)
	p.Kill()
	return l.start(ctx, l.slot, p.Name)
}

func (l *lane) pause(ctx context.Context) error {
	p := l.slots[l.slot]
	l.struck(p.Name)
	p.Signal(syscall.SIGSTOP)
	l.hold(ctx, longestFault)
	p.Signal(syscall.SIGCONT)
	return nil
}

func (l *lane) drain(ctx context.Context) error {
	p := l.slots[l.slot]
	l.struck(p.Name)
	if err := l.stop(ctx, l.slot); err != nil {
		return err
	}
	return l.start(ctx, l.slot, p.Name)
}

// stop fails unless the node drains, and exits with 0.
func (c *cluster) stop(ctx context.Context, slot int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.slots[slot].Signal(syscall.SIGQUIT) })() // its log then has the stacks
	return c.slots[slot].Stop()
}

// add starts a node under a new name, which later goes for good.
func (l *lane) add(ctx context.Context) error {
	name := fmt.Sprintf("extra%d", l.random.Uint32())
	if err := l.start(ctx, l.spare, name); err != nil {
		return err
	}
	l.hold(ctx, longestFault/2)
	l.struck(name)
	if l.random.IntN(2) == 0 {
		return l.stop(ctx, l.spare)
	}
	l.slots[l.spare].Kill()
	return nil
}

// cutLinks cuts a node off from one other, from the clients, from all nodes or from everything.
func (l *lane) cutLinks(ctx context.Context, bothWays bool) error {
	var nodes []int
	for slot := range l.slots {
		if slot != l.slot {
			nodes = append(nodes, slot)
		}
	}
	one := nodes[l.random.IntN(l.size-1)]
	ends := [][]int{{one}, {one}, {clients}, nodes, slices.Concat(nodes, []int{clients})}[l.random.IntN(5)]
	outward := l.random.IntN(2) == 0
	var routes []route
	for _, end := range ends {
		if bothWays || outward {
			routes = append(routes, route{l.slot, end})
		}
		if bothWays || !outward {
			routes = append(routes, route{end, l.slot})
		}
	}
	l.struck(l.slots[l.slot].Name)
	defer l.cut(routes...)()
	l.hold(ctx, 2*longestFault)
	return nil
}
