// Chaos runs real nodes under appends, overwrites and reads while it kills,
// pauses, restarts, adds and drains them and cuts their links. It then checks
// that no row was lost or doubled, and that nothing was left behind. It needs
// Linux, and uses only loopback addresses. It is not API.
//
//	go run ./integration/chaos --nodes 4 --duration 5m
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// patience bounds each wait on a condition. A dead coordinator's files take the longest to go.
const patience = 2 * time.Minute

type options struct {
	seed     uint64
	nodes    int
	duration time.Duration
	faults   []string
	verbose  bool
}

func main() {
	var o options
	flags := pflag.NewFlagSet("chaos", pflag.ExitOnError)
	flags.Uint64Var(&o.seed, "seed", 0, "Fixes the order and the lengths of the faults; 0 for a new one.")
	flags.IntVar(&o.nodes, "nodes", 4, "The size of the cluster, from 2 to 32.")
	flags.DurationVar(&o.duration, "duration", time.Minute, "How long the faults go on.")
	flags.StringSliceVar(&o.faults, "faults", slices.Sorted(maps.Keys(faults)), "The kinds of fault.")
	flags.BoolVar(&o.verbose, "verbose", false, "Print each fault, and each statement that fails.")
	_ = flags.Parse(os.Args[1:]) // it exits on an error

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos: FAILED:", err)
		os.Exit(1)
	}
}

func (o *options) complete() error {
	if o.nodes < 2 || o.nodes > 32 {
		return fmt.Errorf("--nodes: %d is not from 2 to 32", o.nodes)
	}
	if len(o.faults) == 0 || slices.ContainsFunc(o.faults, func(kind string) bool { return faults[kind] == nil }) {
		return fmt.Errorf("--faults: choose from %s", strings.Join(slices.Sorted(maps.Keys(faults)), ", "))
	}
	if o.seed == 0 {
		o.seed = rand.Uint64N(1e9) + 1
	}
	return nil
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	if err := o.complete(); err != nil {
		return err
	}
	fmt.Fprintf(out, "seed %d: %d nodes for %s\n", o.seed, o.nodes, o.duration)
	dir, err := os.MkdirTemp("", "oribi-chaos")
	if err != nil {
		return err
	}
	defer func() {
		if err == nil {
			err = os.RemoveAll(dir)
		} else {
			err = fmt.Errorf("%w\nseed %d; the warehouse and the nodes' logs are in %s", err, o.seed, dir)
		}
	}()
	c, err := startCluster(ctx, dir, o.nodes)
	if err != nil {
		return err
	}
	defer c.close()
	log := io.Discard
	if o.verbose {
		log = out
	}
	load, err := newWorkload(ctx, c.addresses(), o.nodes, log)
	if err != nil {
		return err
	}
	calm, err := c.measureCalm(ctx)
	if err != nil {
		return err
	}

	var struck []strike
	if err := load.during(ctx, func(ctx context.Context) (err error) {
		struck, err = c.inflict(ctx, o, log)
		return err
	}); err != nil {
		return err
	}
	hits := report(out, struck, load)
	if err := c.settle(ctx); err != nil {
		return err
	}
	if err := errors.Join(c.awaitNothingLeft(ctx, calm), load.audit(ctx), c.fsck(ctx)); err != nil {
		return err
	}
	if hits == 0 {
		return errors.New("no fault hit a running statement, so nothing was tested")
	}
	fmt.Fprintln(out, "passed: no row lost or doubled, no half seen, nothing left behind")
	return nil
}

// report prints what happened, and returns how many faults hit a running statement.
func report(out io.Writer, struck []strike, load *workload) (hits int) {
	kinds := map[string]int{}
	for _, s := range struck {
		kinds[s.kind]++
		if load.wasRunningOn(s.node, s.at) {
			hits++
		}
	}
	fmt.Fprintf(out, "%d faults, of which %d hit a running statement: %s\n", len(struck), hits, tally(kinds))
	fmt.Fprintf(out, "statements: %s\n", tally(load.outcomes))
	return hits
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}
