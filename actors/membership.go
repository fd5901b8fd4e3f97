package actors

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oribi-db/oribi/cluster"
)

const membershipName = "membership"

// membership turns gossip and coordinators' complaints into the snapshot that
// statements are scheduled on.
type membership struct {
	*System
	snapshot  *cluster.Snapshot
	blacklist cluster.Blacklist
	stop      context.CancelFunc
}

// unreachable is a coordinator's complaint about a node that gossip may think alive.
type unreachable struct{ member cluster.Member }

// nodeDraining tells running statements to give a node no more work.
type nodeDraining struct{ name string }

func newMembership(s *System) *membership {
	return &membership{System: s, snapshot: s.Gossip.Snapshot()}
}

func (a *membership) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		var ctx context.Context
		ctx, a.stop = context.WithCancel(context.Background())
		self := c.Self()
		a.every(ctx, time.Second, self) // a blacklisting ends by the clock
		a.workers.Go(func() { a.forwardGossip(ctx, self) })
	case *cluster.Snapshot:
		for _, member := range a.snapshot.Members() {
			if !m.Has(member) {
				a.link.Drop(member.Address, member.BootID)
			}
		}
		for _, member := range m.Members() {
			if before, _ := a.snapshot.Member(member.Name); member.Draining && !before.Draining {
				c.Send(a.inspector, nodeDraining{member.Name})
			}
		}
		a.snapshot = m
		a.publish()
	case unreachable:
		if !a.snapshot.Has(m.member) {
			return // gossip knows already
		}
		a.logger.Warn("blacklisting a node that cannot be reached", "peer", m.member.Name)
		a.blacklist.Add(m.member, time.Now())
		a.publish()
	case tick:
		a.publish()
	case *actor.Stopping:
		a.stop()
	}
}

func (a *membership) forwardGossip(ctx context.Context, to *actor.PID) {
	for {
		select {
		case snapshot := <-a.Gossip.Changes():
			a.send(to, snapshot)
		case <-ctx.Done():
			return
		}
	}
}

func (a *membership) publish() {
	names := a.blacklist.Names(a.snapshot, time.Now())
	a.blacklisted.Store(&names)
}

// reachable returns the live nodes less the blacklist and the given names.
func (s *System) reachable(lost []string) (snapshot *cluster.Snapshot, leftOut []string) {
	if names := s.blacklisted.Load(); names != nil {
		leftOut = append(leftOut, *names...)
	}
	leftOut = append(leftOut, lost...)
	if snapshot = s.Gossip.Snapshot(); len(leftOut) > 0 {
		snapshot = snapshot.Without(leftOut)
	}
	return snapshot, leftOut
}
