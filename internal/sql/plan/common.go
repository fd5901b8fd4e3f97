package plan

import (
	"bytes"
	"slices"

	"github.com/oribi-db/oribi/internal/sql/algebra"
	"github.com/oribi-db/oribi/internal/sql/plan/rewrite"
)

// markCommon finds the outermost aggregates that occur more than once, as when
// a WITH clause is used twice, and gives each the calls that any of them needs.
// It comes after predicates have moved, so copies that they have narrowed in
// different ways stay apart, each reading less than a shared one would.
func markCommon(root algebra.Node) algebra.Node {
	classes := equalAggregates(root)
	if len(classes) == 0 {
		return root
	}
	needed := algebra.ColumnSet{}
	for n := range algebra.Nodes(rewrite.PruneColumns(root)) {
		if aggregate, ok := n.(*algebra.Aggregate); ok {
			needed.Add(aggregate.Output()...)
		}
	}
	classOf := map[algebra.Node]int{}
	for i, class := range classes {
		for _, aggregate := range class {
			classOf[aggregate] = i + 1
		}
	}
	// Of a class, only the copies count that lie in no copy of another.
	outermost := map[int]int{}
	outermostWhere(root, func(n algebra.Node) bool { return classOf[n] != 0 }, func(n algebra.Node) algebra.Node {
		outermost[classOf[n]]++
		return n
	})
	return outermostWhere(root, func(n algebra.Node) bool { return classOf[n] != 0 }, func(n algebra.Node) algebra.Node {
		marked := *n.(*algebra.Aggregate)
		marked.Common, marked.Calls = classOf[n], nil
		for i, call := range n.(*algebra.Aggregate).Calls {
			if slices.ContainsFunc(classes[classOf[n]-1], func(a *algebra.Aggregate) bool { return needed[a.Calls[i].Column.ID] }) {
				marked.Calls = append(marked.Calls, call)
			}
		}
		if outermost[classOf[n]] < 2 || len(marked.Output()) == 0 {
			return n
		}
		return &marked
	})
}

// equalAggregates returns the sets of two or more aggregates that read files and yield the same rows.
func equalAggregates(root algebra.Node) [][]*algebra.Aggregate {
	var aggregates []*algebra.Aggregate
	for n := range algebra.Nodes(root) {
		if aggregate, ok := n.(*algebra.Aggregate); ok {
			aggregates = append(aggregates, aggregate)
		}
	}
	if len(aggregates) < 2 {
		return nil
	}
	var classes [][]*algebra.Aggregate
	prints := map[*algebra.Aggregate][]byte{}
	for _, aggregate := range aggregates {
		var ok bool
		if !isWorthSharing(aggregate) {
			continue
		} else if prints[aggregate], ok = fingerprint(aggregate, nil); !ok {
			continue
		}
		i := slices.IndexFunc(classes, func(class []*algebra.Aggregate) bool {
			return bytes.Equal(prints[class[0]], prints[aggregate]) && samePartitions(class[0], aggregate)
		})
		if i < 0 {
			i, classes = len(classes), append(classes, nil)
		}
		classes[i] = append(classes[i], aggregate)
	}
	return slices.DeleteFunc(classes, func(class []*algebra.Aggregate) bool { return len(class) < 2 })
}

func isWorthSharing(root algebra.Node) (readsFiles bool) {
	for n := range algebra.Nodes(root) {
		if slices.ContainsFunc(algebra.Exprs(n), algebra.IsVolatile) {
			return false
		}
		if scan, ok := n.(*algebra.Scan); ok && sizeOf(scan.Partitions).files > 0 {
			readsFiles = true
		}
	}
	return readsFiles
}

// outermostWhere replaces the nodes that match, and lie under no other that does.
func outermostWhere(n algebra.Node, matches func(algebra.Node) bool, replace func(algebra.Node) algebra.Node) algebra.Node {
	if matches(n) {
		return replace(n)
	}
	return algebra.MapInputs(n, func(input algebra.Node) algebra.Node { return outermostWhere(input, matches, replace) })
}

// common is the one run of some equal aggregates.
type common struct {
	fragment *fragment // nil until it has finished
	readers  []func()
}

// placeCommon runs the first of some equal aggregates, and has each read its output.
func (d *distributor) placeCommon(n *algebra.Aggregate, then func(stream)) {
	c, started := d.commons[n.Common]
	read := func() {
		mode := Spread
		if d.plan.local || n.IsScalar() || d.gathers(c.fragment.bytes) {
			mode = Whole
		}
		then(outlet{fragment: c.fragment, output: n.Output()}.read(mode))
	}
	switch {
	case !started:
		c = &common{readers: []func(){read}}
		d.commons[n.Common] = c
	case c.fragment == nil:
		c.readers = append(c.readers, read)
		return
	default:
		read()
		return
	}
	own, all := *n, algebra.SetOf(n.Output()...)
	own.Common = 0
	keep := func(s stream) {
		if !slices.Equal(s.root.Output(), n.Output()) {
			s = s.with(algebra.Select(s.root, n.Output()))
		}
		f := d.cut(s, all, nil)
		f.await(func() {
			c.fragment = f.fragment
			for _, read := range c.readers {
				read()
			}
		})
	}
	if d.plan.local {
		d.placeAlone(&own, keep)
	} else {
		d.place(&own, all, keep)
	}
}

// placeAlone makes a tree one fragment on the coordinator, apart from its common aggregates.
func (d *distributor) placeAlone(root algebra.Node, then func(stream)) {
	isCommon := func(n algebra.Node) bool {
		aggregate, ok := n.(*algebra.Aggregate)
		return ok && aggregate.Common != 0
	}
	var commons []algebra.Node
	outermostWhere(root, isCommon, func(n algebra.Node) algebra.Node {
		commons = append(commons, n)
		return n
	})
	whole, reads := stream{single: true}, map[algebra.Node]algebra.Node{}
	done := after(len(commons)+1, func() {
		then(whole.with(outermostWhere(root, isCommon, func(n algebra.Node) algebra.Node { return reads[n] })))
	})
	for _, n := range commons {
		d.placeCommon(n.(*algebra.Aggregate), func(s stream) {
			reads[n], whole.inputs = s.root, append(whole.inputs, s.inputs...)
			done()
		})
	}
	done()
}
