package actors

import (
	"fmt"
	"slices"

	"github.com/oribi-db/oribi/cluster"
)

// offer is where a pool's statements can run at one moment.
type offer struct {
	members *cluster.Snapshot
	// groups are the healthy ones, in the order in which they are tried.
	groups []string
	// leftOut names the live nodes that are not among the members.
	leftOut []string
}

// offerFor leaves out the blacklist, and the nodes that a statement has lost.
func (s *System) offerFor(pool string, lost []cluster.Member) offer {
	var names []string
	for _, m := range lost {
		if s.Gossip.Snapshot().Has(m) { // unless it has restarted
			names = append(names, m.Name)
		}
	}
	members, leftOut := s.reachable(names)
	o := offer{members, members.HealthyGroupsOf(pool), leftOut}
	if self, _ := members.Member(s.self.Name); len(o.groups) == 0 && self.Draining {
		// It has to stay for its own statements, so it may as well run them.
		o.members = cluster.NewSnapshot(append(slices.Clone(members.Without([]string{self.Name}).Members()), s.self)...)
		o.groups = o.members.HealthyGroupsOf(pool)
	}
	return o
}

func (o offer) equal(other offer) bool {
	return o.members == other.members || slices.EqualFunc(o.groups, other.groups, func(a, b string) bool {
		return slices.Equal(o.members.Group(a).Executors(), other.members.Group(b).Executors())
	})
}

// shortage says why there is no healthy group.
func (o offer) shortage(pool string) string {
	reason := "Waiting for executors to start. Only DDL queries can currently run."
	for _, name := range o.members.GroupsOf(pool) {
		group := o.members.Group(name)
		reason += fmt.Sprintf(" Executor group %s has %d executors and needs %d.", name, len(group.Executors()), group.MinSize())
	}
	return reason
}
