package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func numbered(format string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

func TestRingHasEachNodesPoints(t *testing.T) {
	for _, names := range [][]string{{"a"}, {"a", "b"}, {"a", "b", "c"}, {"a", "c"}, {"c"}, nil} {
		if got := len(newRing(names, 10).points); got != 10*len(names) {
			t.Errorf("%v have %d points", names, got)
		}
	}
	if got := len(newRing(numbered("node-%d", 1000), 25).points); got != 25_000 {
		t.Errorf("1000 nodes have %d points, want 25000", got)
	}
}

func TestRingLookupAgreesWithALinearSearch(t *testing.T) {
	if node, ok := newRing(nil, 10).Lookup(7); ok {
		t.Errorf("the empty ring gave node %d", node)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, nodes := range []int{1, 3, 40} {
		r := newRing(numbered("n%d", nodes), 10)
		positions := []uint32{0, math.MaxUint32}
		for _, p := range r.points {
			positions = append(positions, p.position-1, p.position, p.position+1, random.Uint32())
		}
		for _, position := range positions {
			want := r.points[max(0, slices.IndexFunc(r.points, func(p point) bool { return p.position >= position }))].node
			if got, _ := r.Lookup(position); got != int(want) {
				t.Fatalf("%d nodes: Lookup(%d) = %d, want %d", nodes, position, got, want)
			}
		}
		first, _ := r.Lookup(0)
		if last, _ := r.Lookup(math.MaxUint32); first != last {
			t.Errorf("%d nodes: the ring does not wrap around: %d, %d", nodes, first, last)
		}
	}
}

func TestRingSharesDependOnNamesAlone(t *testing.T) {
	for _, nodes := range []int{3, 100} {
		names := numbered("n%d", nodes)
		shares := newRing(names, 25).Shares()
		var total int64
		for _, share := range shares {
			total += share
		}
		if total != 1<<32 {
			t.Errorf("the shares of %d nodes sum to %d", nodes, total)
		}
		slices.Reverse(names)
		copied := newRing(names, 25).Shares()
		slices.Reverse(copied)
		if diff := cmp.Diff(shares, copied); diff != "" {
			t.Errorf("joining in another order changed the shares:\n%s", diff)
		}
	}
}

func TestRingBalance(t *testing.T) {
	families := []string{"10.0.0.%d", "192.168.%d.1", "host-%d", "ip-10-1-1-%d.ec2.internal", "oribi%03d", "n%d", "c%02d", "node%d"}
	for _, c := range []struct {
		nodes, points int
		bound         float64
	}{{3, pointsPerExecutor, 1.3}, {10, 25, 3}, {25, 25, 3}, {100, 25, 4.5}, {100, pointsPerExecutor, 1.6}} {
		for _, family := range families {
			shares := newRing(numbered(family, c.nodes), c.points).Shares()
			if ratio := float64(slices.Max(shares)) / float64(slices.Min(shares)); ratio >= c.bound {
				t.Errorf("%+v, %s: the largest share is %.2f times the smallest", c, family, ratio)
			}
		}
	}
}
