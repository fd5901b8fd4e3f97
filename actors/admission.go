package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oribi-db/oribi/internal/protocol"
	"github.com/oribi-db/oribi/scheduling/admission"
)

const renewalsPerLease = 5

// ticket is a statement's admission actor. It holds the statement's place in
// its pool for as long as it lives, whichever node owns the pool meanwhile,
// and passes each TicketStatus on to the coordinator.
type ticket struct {
	*System
	statement string
	report    func(any)
	owner     *actor.PID
	admitted  bool
	deadline  time.Time
	stop      context.CancelFunc
}

func (t *ticket) Receive(c actor.Context) {
	switch m := c.Message().(type) {
	case *actor.Started:
		var ctx context.Context
		ctx, t.stop = context.WithCancel(context.Background())
		if t.Settings.DefaultPoolMaxRequests < 0 {
			// With nothing to count, the owner need not be asked, nor be alive.
			t.tell(c, &protocol.TicketStatus{State: protocol.TicketStatus_ADMITTED, Result: "Admitted immediately"})
			return
		}
		// The owner times the wait. This deadline is for when owners fail or change.
		t.deadline = time.Now().Add(t.Settings.QueueWaitTimeout + t.Settings.Lease)
		t.every(ctx, t.Settings.Lease/renewalsPerLease, c.Self())
		t.request(c)
	case tick:
		if !t.admitted && time.Now().After(t.deadline) {
			reason := fmt.Sprintf("Admission for query exceeded timeout %dms in pool %s.", t.Settings.QueueWaitTimeout.Milliseconds(), admission.DefaultPool)
			t.tell(c, &protocol.TicketStatus{State: protocol.TicketStatus_REJECTED, Reason: reason, Result: "Timed out (queued)"})
			return
		}
		t.request(c)
	case *protocol.TicketStatus:
		if !t.admitted {
			t.admitted = m.GetState() == protocol.TicketStatus_ADMITTED
			t.tell(c, m)
		}
	case *actor.Stopping:
		t.stop()
		t.release(c)
	}
}

func (t *ticket) tell(c actor.Context, m *protocol.TicketStatus) {
	c.Send(c.Parent(), m)
	t.report(m)
}

func (t *ticket) request(c actor.Context) {
	// The blacklist plays no part, since all coordinators must agree on the owner.
	owner := t.peer(t.Gossip.Snapshot().Owner(admission.DefaultPool), poolsName)
	if t.owner == nil || !owner.Equal(t.owner) {
		t.release(c)
		t.owner = owner
	}
	c.Request(t.owner, &protocol.RequestTicket{Pool: admission.DefaultPool, StatementId: t.statement, Running: t.admitted})
}

func (t *ticket) release(c actor.Context) {
	if t.owner != nil {
		c.Send(t.owner, &protocol.ReleaseTicket{Pool: admission.DefaultPool, StatementId: t.statement})
	}
}

// admissionState is what a coordinator keeps of its admission from attempt to attempt.
type admissionState struct {
	lost      []string
	admitted  bool
	timeLimit *time.Timer
}

func (co *coordinator) ticketChanged(c actor.Context, m *protocol.TicketStatus) {
	if co.admitted {
		return
	}
	co.profile.Info["Admission result"] = m.GetResult()
	switch m.GetState() {
	case protocol.TicketStatus_QUEUED:
		if co.progress.GetPhase() != protocol.Progress_QUEUED {
			co.profile.Mark("Queued")
			co.profile.Info["Initial admission queue reason"] = m.GetReason()
		}
		co.profile.Info["Latest admission queue reason"] = m.GetReason()
		co.announce(func(p *protocol.Progress) {
			p.Phase, p.QueueReason, p.QueuePlace = protocol.Progress_QUEUED, m.GetReason(), m.GetPlace()
		})
	case protocol.TicketStatus_ADMITTED:
		co.profile.Mark("Completed admission")
		co.admit(c)
	case protocol.TicketStatus_REJECTED:
		co.endAttempt(c, retryable{errors.New(m.GetReason())})
	}
}

// admit starts the clock of EXEC_TIME_LIMIT_S, and then the work.
func (co *coordinator) admit(c actor.Context) {
	co.admitted = true
	if limit := time.Duration(co.attempt.prepared.Options.ExecTimeLimitS) * time.Second; limit > 0 {
		self, cause := c.Self(), fmt.Errorf("Query %s expired due to execution time limit of %s", co.request.ID, limit)
		co.timeLimit = time.AfterFunc(limit, func() { co.send(self, cancelStatement{cause}) })
	}
	co.begin(c)
}

// hearAdmission takes the news of an attempt that is about its admission.
func (co *coordinator) hearAdmission(c actor.Context, message any) {
	if m, ok := message.(*protocol.TicketStatus); ok {
		co.ticketChanged(c, m)
	}
}

// leavePool ends the statement's admission.
func (co *coordinator) leavePool(actor.Context) {
	if co.timeLimit != nil {
		co.timeLimit.Stop()
	}
}

func (co *coordinator) startScheduler(c actor.Context) {
	a := co.attempt
	a.scheduler = co.spawn(c, &scheduler{System: co.System, prepared: a.prepared, lost: slices.Clone(co.lost), work: co.newWorker(a.report)})
}

// wantsMoreMemory reports whether a larger grant could cure err. Grants are all of one size.
func (co *coordinator) wantsMoreMemory(error) bool { return false }
