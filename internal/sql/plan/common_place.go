package plan

import (
	"slices"

	"github.com/oribi-db/oribi/internal/sql/algebra"
)

// common is the one run of a class of copies.
type common struct {
	fragment *fragment // nil until it has finished
	readers  []func()
}

// placeCommon runs the first of some copies, and has each read its output.
func (d *distributor) placeCommon(n *algebra.Common, then func(stream)) {
	c, started := d.commons[n.Class]
	read := func() {
		mode := Spread
		if d.plan.local || isOneRow(n.Input) || d.gathers(c.fragment.bytes) {
			mode = Whole
		}
		then(outlet{fragment: c.fragment, output: n.Output()}.read(mode))
	}
	switch {
	case !started:
		c = &common{readers: []func(){read}}
		d.commons[n.Class] = c
	case c.fragment == nil:
		c.readers = append(c.readers, read)
		return
	default:
		read()
		return
	}
	all := algebra.SetOf(n.Output()...)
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
		d.placeAlone(n.Input, keep)
	} else {
		d.place(n.Input, all, keep)
	}
}

func isOneRow(n algebra.Node) bool {
	aggregate, ok := underProjects(n).(*algebra.Aggregate)
	return ok && aggregate.IsScalar()
}

// placeAlone makes a tree one fragment on the coordinator, apart from its common parts.
func (d *distributor) placeAlone(root algebra.Node, then func(stream)) {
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
		d.placeCommon(n.(*algebra.Common), func(s stream) {
			reads[n], whole.inputs = s.root, append(whole.inputs, s.inputs...)
			done()
		})
	}
	done()
}
