package cluster

import (
	"cmp"
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Ring is an immutable consistent hash ring with 2^32 positions. A node's
// points depend on its name alone, so it keeps them at a new address.
type Ring struct {
	nodes  int
	points []point
	// first[p>>shift] is the first point at or above the start of that arc,
	// which makes a lookup take constant time.
	first []int32
	shift int
}

type point struct {
	position uint32
	node     int32
}

func newRing(names []string, pointsPerNode int) *Ring {
	r := &Ring{nodes: len(names), points: make([]point, 0, len(names)*pointsPerNode)}
	for node, name := range names {
		// Hashing the name with each point's number as the seed would give short, similar names the same points.
		positions := rand.NewPCG(xxh3.HashString(name), 0)
		for range pointsPerNode {
			r.points = append(r.points, point{uint32(positions.Uint64()), int32(node)})
		}
	}
	// The smaller name wins a collision, whatever the order of joining.
	slices.SortFunc(r.points, func(a, b point) int {
		if a.position != b.position {
			return cmp.Compare(a.position, b.position)
		}
		return strings.Compare(names[a.node], names[b.node])
	})
	r.points = slices.CompactFunc(r.points, func(a, b point) bool { return a.position == b.position })

	arcBits := bits.Len(uint(len(r.points)))
	r.shift = 32 - arcBits
	r.first = make([]int32, 1<<arcBits)
	next := 0
	for arc := range r.first {
		for next < len(r.points) && int(r.points[next].position>>r.shift) < arc {
			next++
		}
		r.first[arc] = int32(next)
	}
	return r
}

// search returns the first point at or above position, or len(r.points).
func (r *Ring) search(position uint32) int {
	i := int(r.first[position>>r.shift])
	for i < len(r.points) && r.points[i].position < position {
		i++
	}
	return i
}

// Lookup returns the node of the first point at or above position, wrapping
// around. It is false if the ring is empty.
func (r *Ring) Lookup(position uint32) (node int, ok bool) {
	for node := range r.Walk(position) {
		return node, true
	}
	return 0, false
}

// Walk yields the node of each point once around the ring, starting as Lookup does.
func (r *Ring) Walk(position uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		i := r.search(position)
		for range r.points {
			if i == len(r.points) {
				i = 0
			}
			if !yield(int(r.points[i].node)) {
				return
			}
			i++
		}
	}
}

// Shares returns how many positions each node owns.
func (r *Ring) Shares() []int64 {
	shares := make([]int64, r.nodes)
	if len(r.points) == 0 {
		return shares
	}
	previous := int64(r.points[len(r.points)-1].position) - 1<<32
	for _, p := range r.points {
		shares[p.node] += int64(p.position) - previous
		previous = int64(p.position)
	}
	return shares
}
