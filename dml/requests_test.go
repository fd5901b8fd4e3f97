package dml

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oribi-db/oribi/internal/storage"
	"github.com/oribi-db/oribi/internal/storage/storagetest"
)

// These tests are of what spares remote storage its round trips.

func count(calls []storagetest.Call, op, text string) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c storagetest.Call) bool { return c.Op != op || !strings.Contains(c.Path, text) }))
}

func TestANodeThatWritesAloneReadsTheLogOnceForAStatement(t *testing.T) {
	n := newWorld(t).node()
	withT(n)
	calls := n.trace(func() { n.ok(n.run(into("t", "new"))) })
	n.equal([]int{count(calls, "Open", "/log/"), count(calls, "Create", "/log/")}, []int{1, 3})
}

func TestManyPartitionsAreListedAsEachAloneWouldBe(t *testing.T) {
	w := newWorld(t)
	n := w.node()
	var rows []string
	for k := range minTreeDirs + 2 {
		rows = append(rows, fmt.Sprint(k+1, ":old"))
	}
	n.create(define("p"), rows...)
	for _, path := range []string{"k=1/a", "k=1/deep/b", "k=1/_hidden/c", "k=1/.d", "k=1.bak/e", "k=10/f", "g"} {
		w.drop("warehouse/p/"+path, storage.Base(path))
	}
	calls := n.trace(func() { w.must(n.wh.Refresh(n.ctx, n.table("p"))) })
	n.holds("p", slices.Sorted(slices.Values(append(rows, "1:a", "1:b", "10:f")))...)
	if storage.IsObject(w.dir) {
		w.equal(count(calls, "List", ""), 1)
	}
}

func TestAScanFindsAFileThatIsNotPublishedYet(t *testing.T) {
	w, a, b := twoNodes(t)
	withT(a)
	a.at(1, "Publish", "", a.die(storagetest.Fail))
	w.ok(a.run(into("t", "new")))
	s, err := b.wh.log.Latest(b.ctx)
	w.must(err)
	rows, err := b.scan(s.AllTables()[0])
	w.must(err)
	w.equal(rows, []string{"new", "old"})
}

func TestAJanitorLeavesAFreshCommitToItsCoordinator(t *testing.T) {
	w, a, b := twoNodes(t)
	withT(a)
	a.at(1, "Publish", "", a.die(storagetest.Fail))
	w.ok(a.run(into("t", "new")))
	for _, publishes := range []int{0, 1} {
		calls := b.trace(func() { w.must(b.wh.Sweep(b.ctx, func(string) bool { return true })) })
		w.equal(count(calls, "Publish", ""), publishes)
		w.pass(renewAfter)
	}
}
