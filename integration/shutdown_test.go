package integration

import (
	"errors"
	"fmt"
	"regexp"
	"syscall"
	"testing"

	"github.com/oribi-db/oribi/client"
	"github.com/oribi-db/oribi/integration/harness"
	"github.com/oribi-db/oribi/node"
)

// streamed has more rows than fit between a query and a client that does not read.
const streamed = "SELECT a.n, b.n, repeat('x', 100) FROM numbers a, numbers b WHERE b.n < 400"

func awaitDone(t *testing.T, n *node.Node) {
	t.Helper()
	select {
	case <-n.Done():
	case <-patiently(t).Done():
		t.Fatalf("%s has not shut down", n.Name())
	}
}

func isDone(n *node.Node) bool {
	select {
	case <-n.Done():
		return true
	default:
		return false
	}
}

// awaitState waits until SHOW NODES gives a node that state, or none if state is empty.
func (s session) awaitState(name, state string) {
	s.t.Helper()
	eventually(s.t, func() error {
		found := ""
		for _, row := range s.query("SHOW NODES") {
			if row[0] == name {
				found = row[3]
			}
		}
		if found != state {
			return fmt.Errorf("%s is %q, not %q", name, found, state)
		}
		return nil
	})
}

func TestDrainingNodeFinishesItsWorkAndTurnsNewWorkAway(t *testing.T) {
	t.Parallel()
	c := threeNodes.start(t).withNumbers(t)
	leaving, admin := c.nodes[0], c.connect(t, 1)
	alone, roaming := c.connect(t, 0), dial(t, c.options, leaving.Address(), c.nodes[2].Address())
	roaming.exec("SET COMPRESSION_CODEC=zstd")
	held := []*client.Statement{alone.submit(streamed), roaming.submit(streamed)}
	for _, statement := range held {
		awaitPhase(t, statement, "RUNNING")
	}

	status := admin.query(":shutdown('" + leaving.Address() + "')")[0][0]
	if !regexp.MustCompile(`^shutdown grace period left: .*, deadline left: 1h0m0s, queries registered on coordinator: 2, queries executing: \d, fragment instances: \d+$`).MatchString(status) {
		t.Errorf("the status is %q", status)
	}
	admin.awaitState(leaving.Name(), "DRAINING")

	_, err := alone.Exec(t.Context(), "CREATE TABLE t (n INT)")
	wantCode(t, err, client.Retryable, "Server is being shut down")
	// It must not go on to shut down the next node.
	_, err = roaming.Exec(t.Context(), ":shutdown()")
	wantCode(t, err, client.Permanent, "Name a node")
	moved := roaming.submit("SELECT sum(n) FROM numbers")
	if _, err := moved.Wait(); err != nil {
		t.Fatal(err)
	}
	if p := profileOf(t, moved); p.GetCoordinator() != c.nodes[2].Name() || p.GetOptions()["COMPRESSION_CODEC"] != "zstd" {
		t.Errorf("the next statement ran on %s with %v", p.GetCoordinator(), p.GetOptions())
	}

	for _, statement := range held {
		if isDone(leaving) {
			t.Fatal("the node has gone while a query of its own is open")
		}
		if rows, err := harness.Rows(statement); err != nil || len(rows) != 400000 {
			t.Errorf("%d rows, %v", len(rows), err)
		}
	}
	awaitDone(t, leaving)
	admin.awaitState(leaving.Name(), "")
}

func TestShutdownDeadlineCanOnlyComeForward(t *testing.T) {
	t.Parallel()
	c := shape{nodes: 2}.start(t).withNumbers(t)
	admin := c.connect(t, 1)
	statement := c.connect(t, 0).submit(endless)
	if _, err := statement.Next(); err != nil {
		t.Fatal(err)
	}
	_, err := admin.Exec(t.Context(), ":shutdown('localhost')")
	wantCode(t, err, client.Permanent, "2 live nodes match")
	admin.exec(":shutdown('node1', 600)")
	if status := admin.query(":shutdown('node1', 7200)")[0][0]; !regexp.MustCompile(`deadline left: (9m|10m0s)`).MatchString(status) {
		t.Errorf("the status is %q", status)
	}
	admin.exec(":shutdown('node1', 0)")
	awaitDone(t, c.nodes[0])
	_, err = statement.Wait()
	wantCode(t, err, client.Retryable, "the result is incomplete")
}

func TestDaemonExitsCleanlyWhenAskedToShutDown(t *testing.T) {
	t.Parallel()
	c := startProcesses(t, 2)
	dial(t, nil, c.Nodes[1].Address) // an idle session does not hold a node up
	c.Nodes[1].Signal(syscall.SIGTERM)
	dial(t, nil, c.Nodes[0].Address).exec(":shutdown()")
	if err := errors.Join(c.Nodes[0].Wait(), c.Nodes[1].Wait()); err != nil {
		t.Error(err)
	}
}
