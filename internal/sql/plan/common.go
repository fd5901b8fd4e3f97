package plan

import (
	"bytes"
	"maps"
	"slices"

	"github.com/oribi-db/oribi/internal/sql/algebra"
	"github.com/oribi-db/oribi/internal/sql/plan/estimate"
	"github.com/oribi-db/oribi/internal/sql/plan/rewrite"
)

// keptShare is the most of its scans' rows that a join may yield, and be worth keeping for a second reader.
const keptShare = 0.1

// markCopies marks the aggregates and windows that occur more than once, as when
// a WITH clause is used twice. It comes before predicates make them differ.
func markCopies(p *Plan) algebra.Node {
	return p.markCommon(p.root, func(n algebra.Node) algebra.Node {
		switch n.(type) {
		case *algebra.Aggregate, *algebra.Window:
			return n
		}
		return nil
	})
}

// markRest marks the aggregates that predicates have left equal, and then the
// selective joins that several aggregates read.
func markRest(p *Plan) algebra.Node {
	estimator := estimate.New(p.root)
	return p.markCommon(markCopies(p), func(n algebra.Node) algebra.Node {
		if _, ok := n.(*algebra.Aggregate); !ok {
			return nil
		}
		input := underProjects(algebra.Inputs(n)[0])
		var scanned float64
		scans := stream{root: input}.scans()
		for _, scan := range scans {
			scanned += scan.Rows
		}
		if len(scans) < 2 || estimator.Rows(input) > keptShare*scanned {
			return nil
		}
		return input
	})
}

func underProjects(n algebra.Node) algebra.Node {
	if project, ok := n.(*algebra.Project); ok {
		return underProjects(project.Input)
	}
	return n
}

// markCommon puts a Common over the outermost candidates that equal another.
// It asks each node for a candidate, which is that node, one below it, or nil.
func (p *Plan) markCommon(root algebra.Node, candidate func(algebra.Node) algebra.Node) algebra.Node {
	var candidates []algebra.Node
	outermostWhere(root, func(n algebra.Node) bool {
		if c := candidate(n); c != nil && mayBeCommon(c) {
			candidates = append(candidates, c)
		}
		return isCommon(n)
	}, func(n algebra.Node) algebra.Node { return n })
	classOf := map[algebra.Node]int{}
	for _, class := range equalTrees(candidates) {
		p.classes++
		for _, n := range class {
			classOf[n] = p.classes
		}
	}
	if len(classOf) == 0 {
		return root
	}
	return outermostWhere(root, func(n algebra.Node) bool { return classOf[n] != 0 }, func(n algebra.Node) algebra.Node {
		return &algebra.Common{Input: n, Class: classOf[n]}
	})
}

func isCommon(n algebra.Node) bool {
	_, ok := n.(*algebra.Common)
	return ok
}

// mayBeCommon reports whether a tree reads a table, always gives the same rows, and has no part that is common already.
func mayBeCommon(root algebra.Node) (scans bool) {
	for n := range algebra.Nodes(root) {
		scan, isScan := n.(*algebra.Scan)
		if isCommon(n) || isScan && scan.Sample != nil || slices.ContainsFunc(algebra.Exprs(n), algebra.IsVolatile) {
			return false
		}
		scans = scans || isScan
	}
	return scans
}

// equalTrees returns the sets of two or more trees that yield the same rows.
func equalTrees(trees []algebra.Node) (classes [][]algebra.Node) {
	if len(trees) < 2 {
		return nil
	}
	prints := map[algebra.Node][]byte{}
	for _, tree := range trees {
		var ok bool
		if prints[tree], ok = fingerprint(tree, nil); !ok {
			continue
		}
		i := slices.IndexFunc(classes, func(class []algebra.Node) bool {
			return bytes.Equal(prints[class[0]], prints[tree]) && samePartitions(class[0], tree)
		})
		if i < 0 {
			i, classes = len(classes), append(classes, nil)
		}
		classes[i] = append(classes[i], tree)
	}
	return slices.DeleteFunc(classes, func(class []algebra.Node) bool { return len(class) < 2 })
}

// outermostWhere replaces the nodes that match, and lie under no other that does.
func outermostWhere(n algebra.Node, matches func(algebra.Node) bool, replace func(algebra.Node) algebra.Node) algebra.Node {
	if matches(n) {
		return replace(n)
	}
	return algebra.MapInputs(n, func(input algebra.Node) algebra.Node { return outermostWhere(input, matches, replace) })
}

// commonsOf returns a tree's Common nodes by class.
func commonsOf(root algebra.Node) map[int][]*algebra.Common {
	classes := map[int][]*algebra.Common{}
	for n := range algebra.Nodes(root) {
		if c, ok := n.(*algebra.Common); ok {
			classes[c.Class] = append(classes[c.Class], c)
		}
	}
	return classes
}

// mapCommons replaces each Common with f of it.
func mapCommons(root algebra.Node, f func(*algebra.Common) algebra.Node) algebra.Node {
	return outermostWhere(root, isCommon, func(n algebra.Node) algebra.Node { return f(n.(*algebra.Common)) })
}

// filterCommons follows predicates to where they have stopped, above the copies.
// A class then computes the rows that any copy wants or, if its copies are
// cheaper apart, is dissolved.
func filterCommons(p *Plan) algebra.Node {
	classes := commonsOf(p.root)
	if len(classes) == 0 {
		return p.root
	}
	wants := map[*algebra.Common]algebra.Expr{}
	for n := range algebra.Nodes(p.root) {
		if filter, ok := n.(*algebra.Filter); ok && isCommon(filter.Input) {
			c := filter.Input.(*algebra.Common)
			conjuncts, passes := algebra.Conjuncts(filter.Condition), rewrite.Passes(c.Input)
			wants[c] = algebra.And(slices.DeleteFunc(slices.Clone(conjuncts), func(e algebra.Expr) bool { return algebra.IsVolatile(e) || !passes(e) })...)
		}
	}
	root := mapCommons(p.root, func(c *algebra.Common) algebra.Node {
		var own []algebra.Expr // what each copy wants, in the columns of this one
		for _, other := range classes[c.Class] {
			if wants[other] != nil {
				own = append(own, algebra.Substitute(wants[other], (&algebra.Project{Columns: other.Output(), Exprs: algebra.Refs(c.Output())}).Definitions()))
			}
		}
		switch copies := len(classes[c.Class]); {
		case copies == 1 || len(own) == copies && isCheaperApart(c.Input, own):
			return c.Input
		case len(own) < copies:
			return c
		}
		return &algebra.Common{Input: algebra.Where(c.Input, rewrite.AnyOf(own)), Class: c.Class}
	})
	return rewrite.InferPredicates(rewrite.PushPredicates(root))
}

// isCheaperApart reports whether copies of n, each under its condition, would do no more work than one
// under all of them. Conditions on different columns could not move down together, and those on
// partition keys leave each copy its own files.
func isCheaperApart(n algebra.Node, conditions []algebra.Expr) bool {
	columns := algebra.Reads(conditions[0])
	if slices.ContainsFunc(conditions, func(e algebra.Expr) bool {
		return !maps.Equal(algebra.SetOf(algebra.Reads(e)...), algebra.SetOf(columns...))
	}) {
		return true
	}
	return slices.ContainsFunc(columns, func(c algebra.Column) bool { return slices.ContainsFunc(trace(n, c.Ref()), target.onPartitions) })
}

// narrowCommons leaves each class the columns that any copy needs, and dissolves those that save nothing.
func narrowCommons(p *Plan) algebra.Node {
	classes := commonsOf(p.root)
	if len(classes) == 0 {
		return p.root
	}
	needed := algebra.ColumnSet{}
	leaves := mapCommons(p.root, func(c *algebra.Common) algebra.Node { return &algebra.Values{Columns: c.Output()} })
	for n := range algebra.Nodes(rewrite.PruneColumns(leaves)) {
		if leaf, ok := n.(*algebra.Values); ok {
			needed.Add(leaf.Columns...)
		}
	}
	return mapCommons(p.root, func(c *algebra.Common) algebra.Node {
		var kept []algebra.Column
		for i, column := range c.Output() {
			if slices.ContainsFunc(classes[c.Class], func(other *algebra.Common) bool { return needed[other.Output()[i].ID] }) {
				kept = append(kept, column)
			}
		}
		readsFiles := slices.ContainsFunc(stream{root: c}.scans(), func(scan *algebra.Scan) bool { return sizeOf(scan.Partitions).files > 0 })
		if len(classes[c.Class]) == 1 || len(kept) == 0 || !readsFiles {
			return c.Input
		}
		return &algebra.Common{Input: algebra.Select(c.Input, kept), Class: c.Class}
	})
}
