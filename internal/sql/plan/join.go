package plan

import (
	"slices"

	"github.com/oribi-db/oribi/internal/sql/algebra"
	"github.com/oribi-db/oribi/internal/sql/builtin"
)

// join runs the build side first, into buckets by its keys. Its true size then
// says whether every instance of the probe side gets all of the buckets, or the
// probe side is bucketed too.
func (d *distributor) join(n *algebra.Join, needed algebra.ColumnSet, then func(stream)) {
	j := &join{distributor: d, Join: n, needed: needed, keys: hashKeys(n), then: then}
	filters := d.planFilters(n, j.keys)
	j.joinFilters = filters
	var probe *stream
	placedBoth := after(2, func() { j.choose(*probe) })
	d.place(n.Left, needed, func(s stream) {
		probe = &s
		placedBoth()
	})
	d.place(n.Right, needed, func(build stream) {
		if probe != nil && probe.single && build.single && d.gathers(j.bytes(*probe, build)) {
			for _, filter := range filters {
				filter.dropped = true
			}
			then(j.over(*probe, build))
			return
		}
		if probe != nil {
			j.follow(*probe)
		}
		summarize := make([]algebra.Expr, len(filters))
		for i, filter := range filters {
			summarize[i] = filter.key
		}
		j.build = d.cut(build, needed, j.side(algebra.Right), summarize...)
		for i, filter := range filters {
			filter.source, filter.place = j.build.fragment, i
		}
		j.build.await(placedBoth)
	})
}

// join is a join that is being placed.
type join struct {
	*distributor
	*algebra.Join
	needed algebra.ColumnSet
	keys   []algebra.Equality
	build  outlet
	// joinFilters are the runtime filters that the build side gives.
	joinFilters []*runtimeFilter
	then        func(stream)
}

// hashKeys returns the equalities by which both sides can be bucketed. The
// sides of each have one type, since a hash depends on it.
func hashKeys(n *algebra.Join) []algebra.Equality {
	equalities, _ := n.Equalities()
	if isNullAware(n) {
		equalities = []algebra.Equality{{Keys: [2]algebra.Expr{n.Mark.Left, n.Mark.Right}}}
	}
	var keys []algebra.Equality
	for _, equality := range equalities {
		common, err := builtin.CommonType(equality.Keys[0].Type(), equality.Keys[1].Type())
		for i := 0; i < len(equality.Keys) && err == nil; i++ {
			equality.Keys[i], err = builtin.Coerce(equality.Keys[i], common)
		}
		if err == nil && !algebra.IsConstant(equality.Keys[algebra.Left]) {
			keys = append(keys, equality)
		}
	}
	return keys
}

// isNullAware reports whether n is an uncorrelated IN or NOT IN, in which a NULL on the right concerns every row.
func isNullAware(n *algebra.Join) bool { return n.Mark.Left != nil && n.Condition == nil }

func (j *join) side(side algebra.Side) []algebra.Expr {
	exprs := make([]algebra.Expr, len(j.keys))
	for i, key := range j.keys {
		exprs[i] = key.Keys[side]
	}
	return exprs
}

// follow narrows the keys to those by which the probe side is already hashed, if it is.
func (j *join) follow(probe stream) {
	var keys []algebra.Equality
	for _, hashed := range probe.hashedBy {
		i := slices.IndexFunc(j.keys, func(key algebra.Equality) bool { return indexOf(hashed, key.Keys[algebra.Left]) >= 0 })
		if i < 0 {
			return
		}
		keys = append(keys, j.keys[i])
	}
	if len(keys) > 0 {
		j.keys = keys
	}
}

// aligned reports whether the probe side's rows are already where their keys hash to.
func (j *join) aligned(probe stream) bool {
	return len(j.keys) > 0 && slices.EqualFunc(probe.hashedBy, j.side(algebra.Left), func(hashed []algebra.Expr, key algebra.Expr) bool {
		return indexOf(hashed, key) >= 0
	})
}

// choose places the join, once the build side has run.
func (j *join) choose(probe stream) {
	whole := j.build.read(Whole)
	// An instance cannot tell whether a build row has found a match in another.
	oneInstance := j.Kind.IsRight() || j.Kind == algebra.FullOuter
	switch {
	case probe.single && j.gathers(j.build.bytes+j.bytes(probe, whole)):
		j.then(j.over(probe, whole))
	case len(j.keys) == 0 && oneInstance:
		j.then(j.over(j.gather(probe, j.needed), whole))
	case len(j.keys) == 0 || !oneInstance && j.broadcasts(probe):
		if probe.single && !j.gathers(j.bytes(probe, whole)) {
			probe = j.spread(probe, j.needed)
		}
		j.then(j.over(probe, whole))
	case j.aligned(probe):
		j.partitioned(probe)
	default:
		f := j.cut(probe, j.needed, j.side(algebra.Left))
		f.await(func() {
			if gathered := f.read(Whole); j.gathers(f.bytes + j.build.bytes + j.bytes(gathered, whole)) {
				j.then(j.over(gathered, whole))
			} else {
				j.partitioned(f.read(Partitioned))
			}
		})
	}
}

// broadcasts weighs a copy of the build side on each executor against moving the probe side.
func (j *join) broadcasts(probe stream) bool {
	options := j.plan.env.Options
	switch limit := float64(options.BroadcastBytesLimit); {
	case j.Hint != "":
		return j.Hint == "BROADCAST"
	case options.DefaultJoinDistributionMode == "SHUFFLE" || limit > 0 && j.build.bytes > limit || j.aligned(probe):
		return false
	}
	copies := j.build.bytes * float64(j.plan.env.Executors-1)
	if copies <= cheapCopyBytes {
		return true
	}
	rows := j.estimator.Rows(probe.root)
	if slices.ContainsFunc(j.joinFilters, j.dropsRows) { // then hardly any row moves that has no match
		rows = min(rows, j.estimator.Rows(j.over(probe, j.build.read(Whole)).root))
	}
	return copies <= rows*j.estimator.Width(j.kept(probe.root))
}

func (j *join) partitioned(probe stream) {
	build := j.build.read(Partitioned)
	if !isNullAware(j.Join) {
		j.then(j.over(probe, build))
		return
	}
	// An instance must also know whether any other has a row, or a NULL. So each
	// sends all others a witness: its first row, with NULLs first.
	key := j.build.output[j.build.exchange.GetKeys()[0]]
	first := j.build.read(Partitioned).under(&algebra.Sort{Keys: []algebra.SortKey{{Column: key, NullsFirst: true}}, Limit: 1})
	witnesses := j.cut(first, algebra.SetOf(j.build.output...), nil)
	witnesses.await(func() {
		all := witnesses.read(Whole)
		build.root = &algebra.Union{Inputs: []algebra.Node{build.root, all.root}, Columns: j.build.output}
		build.inputs = append(build.inputs, all.inputs...)
		j.then(j.over(probe, build))
	})
}

// over returns the join of two streams, in the probe side's instances.
func (j *join) over(probe, build stream) stream {
	n := *j.Join
	n.Left, n.Right = probe.root, build.root
	out := stream{root: &n, single: probe.single, inputs: slices.Concat(probe.inputs, build.inputs)}
	if n.Kind == algebra.FullOuter { // a padded key is NULL, wherever its row was hashed to
		return out
	}
	for k, key := range probe.hashedBy {
		var equal []algebra.Expr
		if !n.Kind.Pads(algebra.Left) {
			equal = append(equal, key...)
		}
		if !n.Kind.Pads(algebra.Right) && len(build.hashedBy) > 0 {
			equal = append(equal, build.hashedBy[k]...)
		}
		out.hashedBy = append(out.hashedBy, equal)
	}
	return out
}

// bytes estimates the size of the join of two streams.
func (j *join) bytes(probe, build stream) float64 {
	n := j.over(probe, stream{root: build.root}).root
	return j.estimator.Rows(n) * max(j.estimator.Width(j.kept(n)), 1)
}

func (j *join) kept(n algebra.Node) []algebra.Column {
	return slices.DeleteFunc(slices.Clone(n.Output()), func(c algebra.Column) bool { return !j.needed[c.ID] })
}
