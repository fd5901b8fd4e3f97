package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/oribi-db/oribi/config"
)

// idleLimit returns the shorter of a node's limit and a session's, where 0 is none.
func idleLimit(node time.Duration, sessionSeconds int) time.Duration {
	session := time.Duration(sessionSeconds) * time.Second
	if node == 0 || session == 0 {
		return max(node, session)
	}
	return min(node, session)
}

// alarm sends its actor a checkIdle. The zero value is not set.
type alarm struct{ timer *time.Timer }

type checkIdle struct{}

func (a *alarm) set(s *System, to *actor.PID, after time.Duration) {
	a.clear()
	a.timer = time.AfterFunc(after, func() { s.send(to, checkIdle{}) })
}

func (a *alarm) clear() {
	if a.timer != nil {
		a.timer.Stop()
	}
}

// checkIdle cancels a query whose rows have waited too long for its client.
func (co *coordinator) checkIdle(c actor.Context) {
	limit := idleLimit(co.Settings.IdleQueryTimeout, co.described.Options.QueryTimeoutS)
	if limit == 0 {
		return
	}
	if left := limit - co.rows.Unread(); left > 0 {
		co.idle.set(co.System, c.Self(), left)
		return
	}
	co.cancel(c, fmt.Errorf("Query %s expired due to client inactivity (timeout is %s)", co.request.ID, limit))
}

// checkIdle ends a session in which nothing has run or been read for too long.
// Its client opens another, in the same state, for its next statement.
func (s *session) checkIdle(c actor.Context) {
	if s.idleLimit == 0 || s.running > 0 || s.closing {
		return
	}
	last := s.active
	for _, open := range s.statements {
		if read := open.rows.LastRead(); read.After(last) {
			last = read
		}
	}
	if left := s.idleLimit - time.Since(last); left > 0 {
		s.idle.set(s.System, c.Self(), left)
		return
	}
	s.hangUp(c, fmt.Errorf("Client session expired due to more than %s of inactivity", s.idleLimit))
}

func (s *session) readIdleLimit() {
	if options, err := config.ParseOptions(s.state.GetOptions()); err == nil { // they were checked when they were set
		s.idleLimit = idleLimit(s.Settings.IdleSessionTimeout, options.IdleSessionTimeout)
	}
}
