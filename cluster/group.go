package cluster

import (
	"cmp"
	"slices"
	"sync"
)

// pointsPerExecutor keeps the shares of the ring within about a tenth of even.
const pointsPerExecutor = 256

// Group is a set of executors within which a statement runs. Executors and
// hosts are numbered from 0, in the order in which they joined.
type Group struct {
	executors []Member
	hostOf    []int
	hosts     [][]int
	hostsAt   map[string][]int
	ring      func() *Ring
}

func byJoining(a, b Member) int {
	return cmp.Or(a.Joined.Compare(b.Joined), cmp.Compare(a.Name, b.Name))
}

func newGroup(executors []Member) *Group {
	slices.SortFunc(executors, byJoining)
	g := &Group{executors: executors, hostOf: make([]int, len(executors)), hostsAt: map[string][]int{}}
	names := make([]string, len(executors))
	for i, m := range executors {
		names[i] = m.Name
		if len(g.hostsAt[m.Host]) == 0 || isOwnHost(m.Host) {
			g.hostsAt[m.Host] = append(g.hostsAt[m.Host], len(g.hosts))
			g.hosts = append(g.hosts, nil)
		}
		host := g.hostsAt[m.Host][len(g.hostsAt[m.Host])-1]
		g.hostOf[i] = host
		g.hosts[host] = append(g.hosts[host], i)
	}
	// Most snapshots of a changing cluster are replaced before anyone schedules on them.
	g.ring = sync.OnceValue(func() *Ring { return newRing(names, pointsPerExecutor) })
	return g
}

// isOwnHost reports whether each node on host counts as a host of its own, so
// that a cluster on one machine still exercises the ring.
func isOwnHost(host string) bool {
	return host == "127.0.0.1" || host == "::1" || host == "localhost" || host == ""
}

// Executors returns the group's members.
func (g *Group) Executors() []Member { return g.executors }

// MinSize returns how many executors the group needs.
func (g *Group) MinSize() int {
	if len(g.executors) == 0 {
		return 1
	}
	return max(1, g.executors[0].GroupSize)
}

// Healthy reports whether the group has enough executors to take statements.
func (g *Group) Healthy() bool { return len(g.executors) >= g.MinSize() }

// Hosts returns the executors of each host.
func (g *Group) Hosts() [][]int { return g.hosts }

// HostOf returns an executor's host.
func (g *Group) HostOf(executor int) int { return g.hostOf[executor] }

// HostsAt returns the hosts to which a replica at address is local. There are
// several only on loopback.
func (g *Group) HostsAt(address string) []int { return g.hostsAt[address] }

// Ring returns the ring of the group's executors.
func (g *Group) Ring() *Ring { return g.ring() }
