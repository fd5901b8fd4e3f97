package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/config"
	"github.com/oribi-db/oribi/integration/harness"
)

func TestQueriesAreShownAndKilledFromAnyNode(t *testing.T) {
	t.Parallel()
	c := threeNodes.start(t, func(n *config.Node) { n.DefaultPoolMaxRequests = 1 }).withNumbers(t)
	running := c.connect(t, 0).submit(endless)
	awaitPhase(t, running, "RUNNING")
	queued := c.connect(t, 1).submit("SELECT sum(n) FROM numbers")
	awaitPhase(t, queued, "QUEUED")

	other := c.connect(t, 2)
	const id, user, state, pool, coordinator, progress, text = 0, 1, 2, 3, 4, 8, 9
	rows := other.query("SHOW QUERIES")
	if len(rows) != 2 || !slices.Equal(rows[0][user:coordinator+1], []string{"tester", "RUNNING", "default-pool", "node1"}) || rows[0][text] != endless ||
		rows[1][state] != "QUEUED" || rows[1][pool] != "default-pool" || !strings.HasPrefix(rows[1][progress], "place 1: number of running queries 1") {
		t.Fatalf("got %q", rows)
	}
	for i, statement := range slices.Backward([]*client.Statement{running, queued}) {
		other.exec("KILL QUERY '" + rows[i][id] + "'")
		_, err := statement.Wait()
		wantCode(t, err, client.Cancelled, `Cancelled by user "tester"`)
	}
	c.awaitIdle(t)
	_, err := other.Exec(t.Context(), "KILL QUERY '"+rows[0][id]+"'")
	wantCode(t, err, client.Permanent, "Could not find query")
	if rows := other.query("SHOW QUERIES"); len(rows) > 0 {
		t.Errorf("still shown: %q", rows)
	}
}

func TestSleepCanBeCancelled(t *testing.T) {
	t.Parallel()
	c := oneNode.start(t)
	s := c.connect(t, 0)
	s.exec("SET EXEC_TIME_LIMIT_S=1")
	_, err := s.Exec(patiently(t), "SELECT sleep(3600000)")
	wantCode(t, err, client.Permanent, "execution time limit")
}

func TestQueryThatIsNotReadTimesOut(t *testing.T) {
	t.Parallel()
	c := oneNode.start(t).withNumbers(t)
	s := c.connect(t, 0)
	s.exec("SET QUERY_TIMEOUT_S=1")
	statement := s.submit(endless)
	awaitPhase(t, statement, "RUNNING")
	c.awaitIdle(t)
	_, err := statement.Wait()
	wantCode(t, err, client.Permanent, "expired due to client inactivity (timeout is 1s)")
}

func TestIdleSessionIsClosedAndItsClientCarriesOn(t *testing.T) {
	t.Parallel()
	c := oneNode.start(t, func(n *config.Node) { n.IdleSessionTimeout = 300 * time.Millisecond }).withNumbers(t)
	awaitSessions := func(want float64) {
		t.Helper()
		eventually(t, func() error {
			metrics, err := harness.Metrics(t.Context(), c.nodes[0].WebAddress())
			if got := metrics["oribi_sessions"]; got != want {
				err = errors.Join(err, fmt.Errorf("%v sessions, not %v", got, want))
			}
			return err
		})
	}
	busy, idle := c.connect(t, 0), c.connect(t, 0)
	statement := busy.submit(streamed)
	awaitPhase(t, statement, "RUNNING")
	idle.exec("CREATE DATABASE d", "USE d", "SET IDLE_SESSION_TIMEOUT=3600") // the node's limit is the most
	awaitSessions(1)
	if rows, err := harness.Rows(statement); err != nil || len(rows) != 400000 {
		t.Errorf("the busy session read %d rows: %v", len(rows), err)
	}
	awaitSessions(0)
	if got := idle.query("SELECT current_database()")[0][0]; got != "d" {
		t.Errorf("the session is back in %s", got)
	}
}
