package main

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/integration/harness"
	"github.com/oribi-db/oribi/internal/peer"
)

// reader is an engine that answers queries.
type reader struct {
	name string
	pids []int
	// query returns the rows, if they are to be checked.
	query func(sql string) ([][]string, error)
	stop  func()
	times map[int]*samples // by query number
}

func benchTPCH(ctx context.Context, args []string) error { return benchQueries(ctx, peer.TPCH, args) }

func benchTPCDS(ctx context.Context, args []string) error { return benchQueries(ctx, peer.TPCDS, args) }

func benchQueries(ctx context.Context, suite peer.Suite, args []string) error {
	flags := pflag.NewFlagSet(suite.Name, pflag.ContinueOnError)
	byCPU := flags.Bool("cpu", false, "Give each query's processor time, not its elapsed time.")
	numbers := flags.IntSlice("queries", nil, "The numbers of the queries to run, if not all.")
	var work workload
	if err := work.parse(flags, args, 3); err != nil {
		return err
	}
	defer os.RemoveAll(work.dir)
	db, err := peer.Open()
	if err != nil {
		return err
	}
	defer db.Close()
	queries, err := suite.Queries(ctx, db)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(*numbers, func(n int) bool { return n < 1 || n > len(queries) }) {
		return fmt.Errorf("--queries are numbered from 1 to %d", len(queries))
	}
	if len(*numbers) == 0 {
		for i := range queries {
			*numbers = append(*numbers, i+1)
		}
	}
	fmt.Fprintln(os.Stderr, "Preparing", suite.Name, "in", work.data)
	tables, err := suite.Generate(ctx, db, work.data, work.scale)
	if err != nil {
		return err
	}

	readers, err := startReaders(ctx, work.dir, tables, work.nodes)
	for _, r := range readers {
		defer r.stop()
	}
	if err != nil {
		return err
	}
	if err := raceQueries(ctx, db, readers, queries, *numbers, work.runs); err != nil {
		return err
	}
	fmt.Printf("%s at scale %g from Parquet. Medians of %d runs on %d cores, and ratios to DuckDB.\n\n", suite.Name, work.scale, work.runs, runtime.GOMAXPROCS(0))
	return printReaders(readers, *numbers, *byCPU)
}

// startReaders returns the readers that it has started, also with an error.
func startReaders(ctx context.Context, dir string, tables []peer.Table, nodes []int) ([]*reader, error) {
	binary, err := harness.Build(ctx, dir)
	if err != nil {
		return nil, err
	}
	p, err := startPeer(ctx)
	if err != nil {
		return nil, err
	}
	readers := []*reader{{
		name:  "DuckDB",
		pids:  []int{p.cmd.Process.Pid},
		query: func(sql string) ([][]string, error) { return nil, p.exec(sql) },
		stop:  p.stop,
	}}
	for _, t := range tables {
		if err := p.exec(fmt.Sprintf("CREATE VIEW %s AS FROM %s", t.Name, peer.Quote(filepath.Join(t.Location, "*.parquet")))); err != nil {
			return readers, err
		}
	}
	for i, n := range nodes {
		cluster, err := harness.StartCluster(ctx, binary, filepath.Join(dir, fmt.Sprint("cluster", i)), n)
		if err != nil {
			return readers, err
		}
		r := &reader{name: fmt.Sprintf("Oribi, %d node(s)", n), stop: cluster.Kill}
		readers = append(readers, r)
		session, err := client.Dial(ctx, client.Config{Addresses: cluster.Addresses()})
		if err != nil {
			return readers, err
		}
		r.query = func(sql string) ([][]string, error) { return harness.Query(ctx, session, sql) }
		r.stop = func() { session.Close(); cluster.Kill() }
		for _, node := range cluster.Nodes {
			r.pids = append(r.pids, node.PID())
		}
		for _, t := range tables {
			if _, err := session.Exec(ctx, t.DDL()); err != nil {
				return readers, err
			}
		}
	}
	return readers, nil
}

// raceQueries gives the readers turns at the whole series. What an engine does
// in the background after one query so falls on its own next one.
func raceQueries(ctx context.Context, db *sql.DB, readers []*reader, queries []string, numbers []int, runs int) error {
	answers := map[int][][]string{}
	for _, n := range numbers {
		var err error
		if answers[n], err = peer.Rows(ctx, db, queries[n-1]); err != nil {
			return err
		}
	}
	for round := range 1 + runs {
		fmt.Fprintf(os.Stderr, "Run %d of %d\n", round, runs)
		for i, r := range readers {
			if round <= 1 { // the first round only warms
				r.times = map[int]*samples{}
			}
			for _, n := range numbers {
				if r.times[n] == nil {
					r.times[n] = &samples{}
				}
				cpu, start := cpuTime(r.pids), time.Now()
				rows, err := r.query(queries[n-1])
				r.times[n].wall = append(r.times[n].wall, time.Since(start))
				r.times[n].cpu = append(r.times[n].cpu, cpuTime(r.pids)-cpu)
				if err == nil && i > 0 {
					err = compareAnswers(answers[n], rows)
				}
				if err != nil {
					return fmt.Errorf("query %d on %s: %w", n, r.name, err)
				}
			}
		}
	}
	return nil
}

func compareAnswers(want, got [][]string) error {
	if len(want) != len(got) {
		return fmt.Errorf("it gives %d rows, and DuckDB %d", len(got), len(want))
	}
	for i := range want {
		if !slices.EqualFunc(want[i], got[i], sameCell) {
			return fmt.Errorf("row %d is %q, and DuckDB's %q", i+1, got[i], want[i])
		}
	}
	return nil
}

// sameCell allows for quotients, which are DOUBLE in DuckDB and in Impala DECIMAL, with six
// places or more. Some queries go on to multiply one by 100.
func sameCell(want, got string) bool {
	a, errA := strconv.ParseFloat(want, 64)
	b, errB := strconv.ParseFloat(got, 64)
	tolerance := 1e-9 * math.Abs(a)
	if _, places, _ := strings.Cut(got, "."); len(places) >= 6 {
		tolerance = max(tolerance, 1e-4)
	}
	return want == got || errA == nil && errB == nil && math.Abs(a-b) <= tolerance
}

func printReaders(readers []*reader, numbers []int, byCPU bool) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(label string, of func(*reader) time.Duration) {
		cells := []string{label, fmt.Sprint(of(readers[0]).Milliseconds(), " ms")}
		for _, r := range readers[1:] {
			cells = append(cells, fmt.Sprintf("%d ms\t%.2f", of(r).Milliseconds(), of(r).Seconds()/of(readers[0]).Seconds()))
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	sum := func(of func(*samples) []time.Duration) func(*reader) time.Duration {
		return func(r *reader) (total time.Duration) {
			for _, s := range r.times {
				total += median(of(s))
			}
			return total
		}
	}
	fmt.Fprint(out, "Query\t", readers[0].name)
	for _, r := range readers[1:] {
		fmt.Fprint(out, "\t", r.name, "\tRatio")
	}
	fmt.Fprintln(out)
	for _, n := range numbers {
		line(strconv.Itoa(n), func(r *reader) time.Duration {
			if byCPU {
				return median(r.times[n].cpu)
			}
			return median(r.times[n].wall)
		})
	}
	line("Sum", sum(func(s *samples) []time.Duration { return s.wall }))
	line("CPU", sum(func(s *samples) []time.Duration { return s.cpu }))
	return out.Flush()
}
