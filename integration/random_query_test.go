package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oribi-db/oribi/integration/harness"
	"github.com/oribi-db/oribi/internal/peer"
)

var (
	randomQueries = flag.Uint64("random-queries", 40, "how many queries TestRandomQueries makes")
	randomSeed    = flag.Uint64("random-seed", 0, "the seed of its first query; each next one has the next seed")
)

// TestRandomQueries runs each query on one node, and on three with random
// settings. As both share the planner's rewrites, plain DuckDB answers too,
// wherever it accepts the query.
func TestRandomQueries(t *testing.T) {
	one, three := oneNode.start(t).connect(t, 0), threeNodes.start(t).connect(t, 0)
	db, err := peer.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, table := range randomTables() {
		one.exec(table.statements...)
		three.exec(table.statements...)
		if _, err := db.ExecContext(t.Context(), table.forPeer); err != nil {
			t.Fatal(err)
		}
	}

	var answered, withRows uint64
	for seed := *randomSeed; seed < *randomSeed+*randomQueries; seed++ {
		g := &queryGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
		query, settings := g.statement(), g.settings()
		three.exec(settings...)
		story := fmt.Sprintf("seed %d:\n%s;\n%s", seed, strings.Join(settings, "; "), query)
		want, err := harness.Query(t.Context(), one.Client, query)
		if err != nil {
			t.Errorf("%s\none node: %v", story, err)
			continue
		}
		if got, err := harness.Query(t.Context(), three.Client, query); err != nil {
			t.Errorf("%s\nthree nodes: %v", story, err)
		} else if diff := diffUnordered(want, got); diff != "" {
			t.Errorf("%s\n(-one node +three nodes)\n%s", story, diff)
		}
		if len(want) > 0 {
			withRows++
		}
		if plain, err := peer.Rows(t.Context(), db, peerSpelling.Replace(query)); err == nil {
			answered++
			if diff := diffUnordered(plain, want); diff != "" {
				t.Errorf("%s\n(-DuckDB +one node)\n%s", story, diff)
			}
		}
	}
	if least := *randomQueries / 2; answered < least || withRows < least {
		t.Errorf("of %d queries, DuckDB answered only %d, and only %d had rows", *randomQueries, answered, withRows)
	}
}

func diffUnordered(want, got [][]string) string {
	slices.SortFunc(want, slices.Compare)
	slices.SortFunc(got, slices.Compare)
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

var peerSpelling = strings.NewReplacer("LEFT SEMI", "SEMI", "LEFT ANTI", "ANTI", "<=>", "IS NOT DISTINCT FROM")

type randomTable struct {
	statements []string
	forPeer    string
}

// randomTables are t0 to t4, each with small integers and NULLs in columns x, y
// and z. They differ in format, in partitioning and in their columns' types.
func randomTables() (tables []randomTable) {
	g := &queryGenerator{Rand: rand.New(rand.NewPCG(1, 1))}
	for i, shape := range []struct {
		definition, partition string
		files, rows, values   int
	}{
		{"(x INT, y BIGINT, z INT)", "", 2, 20, 12},
		{"(x BIGINT, y INT) PARTITIONED BY (z INT) STORED AS PARQUET", "PARTITION (z)", 1, 30, 7},
		{"(x SMALLINT) PARTITIONED BY (y TINYINT, z BIGINT)", "PARTITION (y, z)", 1, 12, 4},
		{"(x INT, y INT, z SMALLINT) STORED AS PARQUET", "", 3, 2, 9},
		{"(x INT, y INT, z INT) STORED AS PARQUET", "", 1, 15, 5},
	} {
		table := randomTable{
			statements: []string{fmt.Sprintf("CREATE TABLE t%d %s", i, shape.definition)},
			forPeer:    fmt.Sprintf("CREATE TABLE t%d (x BIGINT, y BIGINT, z BIGINT)", i),
		}
		cell := func() string {
			if g.oneIn(8) {
				return "NULL"
			}
			return fmt.Sprint(g.IntN(shape.values))
		}
		for range shape.files {
			rows := make([]string, shape.rows)
			for r := range rows {
				rows[r] = fmt.Sprintf("(%s, %s, %s)", cell(), cell(), cell())
			}
			values := strings.Join(rows, ", ")
			table.statements = append(table.statements, fmt.Sprintf("INSERT INTO t%d %s VALUES %s", i, shape.partition, values))
			table.forPeer += fmt.Sprintf("; INSERT INTO t%d VALUES %s", i, values)
		}
		tables = append(tables, table)
	}
	return tables
}

// queryGenerator writes queries that have one right answer. Every relation has
// the integer columns x, y and z, and a scope is the aliases of some relations.
type queryGenerator struct {
	*rand.Rand
	aliases int
}

func (g *queryGenerator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *queryGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *queryGenerator) settings() []string {
	return []string{
		"SET MAX_SCAN_RANGE_LENGTH=" + g.pick("0", "40", "300"),
		"SET DEFAULT_JOIN_DISTRIBUTION_MODE=" + g.pick("BROADCAST", "SHUFFLE"),
		"SET BROADCAST_BYTES_LIMIT=" + g.pick("0", "100"),
		"SET RUNTIME_FILTER_MODE=" + g.pick("OFF", "LOCAL", "GLOBAL", "GLOBAL"),
		"SET EXEC_SINGLE_NODE_ROWS_THRESHOLD=" + g.pick("0", "0", "1"),
		"SET MT_DOP=" + g.pick("0", "0", "2"),
	}
}

// maxRelations is about how many relations a query has at most. Each costs a stage or two.
const maxRelations = 5

// grows reports whether the query may get another part, nested to the given depth.
func (g *queryGenerator) grows(depth int) bool { return depth > 0 && g.aliases < maxRelations }

func (g *queryGenerator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

// statement is a query, which may read a WITH clause several times.
func (g *queryGenerator) statement() string {
	if !g.oneIn(3) {
		return g.query(nil, 3)
	}
	from, own := g.rows(nil, 1)
	x, y := own[0]+".x", own[len(own)-1]+".z"
	shared := fmt.Sprintf("SELECT %s x, %s y, ", x, y) + g.pick(
		fmt.Sprintf("%s z FROM %s GROUP BY %s", g.aggregate(own), from, fmt.Sprintf(g.pick("%s, %s", "%s, %s", "%s, ROLLUP(%s)", "ROLLUP(%s, %s)"), x, y)),
		fmt.Sprintf("%s z FROM %s", g.window(own), from))
	use := func(alias string) string {
		narrowed := g.pick("TRUE", g.predicate([]string{"w"}, 0), g.predicate([]string{"=x"}, 0), g.predicate([]string{"=x"}, 0))
		return fmt.Sprintf("(SELECT * FROM w WHERE %s) %s", narrowed, alias)
	}
	return fmt.Sprintf("WITH w AS (%s) SELECT %s x, %s y, count(*) z FROM %s %s JOIN %s ON %s = %s GROUP BY 1, 2 UNION ALL SELECT %s, 0, 0 FROM %s", shared,
		g.column([]string{"a"}), g.column([]string{"b"}), use("a"), g.pick("", "LEFT", "FULL"), use("b"), g.column([]string{"a"}), g.column([]string{"b"}),
		g.aggregate([]string{"c"}), use("c"))
}

// query may read the outer scope, and nests others to the given depth.
func (g *queryGenerator) query(outer []string, depth int) string {
	if g.grows(depth) && g.oneIn(10) {
		op := g.pick("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT")
		return fmt.Sprintf("(%s) %s (%s)", g.query(outer, depth-1), op, g.query(outer, depth-1))
	}
	from, own := g.rows(outer, depth)
	scope := slices.Concat(own, own, outer)
	var x, y, z, rest string
	switch g.IntN(8) {
	case 0:
		x, y, z = g.aggregate(own), g.aggregate(own), g.aggregate(own)
	case 1:
		x, y, z = g.column(own), g.aggregate(own), g.aggregate(own)
		rest = " GROUP BY " + x
		if g.oneIn(2) {
			rest += fmt.Sprintf(" HAVING %s %s %s", g.aggregate(own), g.comparison(), g.value([]string{"=" + x}, depth))
		}
	case 2:
		x, y, z = own[0]+".x", own[len(own)-1]+".z", g.aggregate(own)
		rest = " GROUP BY " + fmt.Sprintf(g.pick("%s, %s", "ROLLUP(%s, %s)", "CUBE(%s, %s)", "GROUPING SETS ((%s), (%s))"), x, y)
	case 3:
		x, y, z = g.column(own), g.window(own), g.window(own)
	default:
		x, y, z = g.column(own), g.column(scope), g.value(scope, depth)
	}
	if g.oneIn(6) {
		rest += fmt.Sprintf(" ORDER BY 1 NULLS FIRST, 2 DESC NULLS LAST, 3 NULLS LAST LIMIT %d OFFSET %d", 1+g.IntN(9), g.IntN(2))
	}
	return fmt.Sprintf("SELECT %s%s x, %s y, %s z FROM %s%s", g.pick("", "", "", "", "DISTINCT "), x, y, z, from, rest)
}

// rows returns a FROM clause and its WHERE, and the scope that they make.
func (g *queryGenerator) rows(outer []string, depth int) (sql string, own []string) {
	sql, own = g.relation(outer, depth)
	for g.grows(1) && g.IntN(5) < 2 {
		right, added := g.relation(outer, depth-1)
		kind := g.pick("", "", "", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI")
		on := fmt.Sprintf("%s %s %s", g.column(own), g.pick("=", "=", "=", "=", "=", "<=>", "<"), g.column(added))
		if g.oneIn(3) {
			nested := depth - 2
			if kind == "FULL" {
				nested = 0
			}
			on += " AND " + g.predicate(slices.Concat(own, added, outer), nested)
		}
		sql += fmt.Sprintf(" %s JOIN %s ON %s", kind, right, on)
		if !strings.Contains(kind, " ") {
			own = append(own, added...)
		}
	}
	var conjuncts []string
	if len(outer) > 0 && !g.oneIn(3) {
		conjuncts = append(conjuncts, fmt.Sprintf("%s %s %s", g.column(own), g.pick("=", "=", "=", "<", "<=>"), g.column(outer)))
	}
	if !g.oneIn(3) {
		conjuncts = append(conjuncts, g.predicate(slices.Concat(own, own, outer), depth))
	}
	if len(conjuncts) > 0 {
		sql += " WHERE " + strings.Join(conjuncts, " AND ")
	}
	return sql, own
}

func (g *queryGenerator) relation(outer []string, depth int) (sql string, scope []string) {
	alias := g.alias()
	if g.grows(depth) && g.oneIn(4) {
		return fmt.Sprintf("(%s) %s", g.query(outer, depth-1), alias), []string{alias}
	}
	return fmt.Sprintf("t%d %s", g.IntN(5), alias), []string{alias}
}

// column picks a column of a scope, in which "=name" stands for that one column.
func (g *queryGenerator) column(scope []string) string {
	alias := g.pick(scope...)
	if name, ok := strings.CutPrefix(alias, "="); ok {
		return name
	}
	return alias + "." + g.pick("x", "y", "z")
}

func (g *queryGenerator) comparison() string { return g.pick("=", "!=", "<", "<=", ">", ">=", "<=>") }

func (g *queryGenerator) value(scope []string, depth int) string {
	switch choice := g.IntN(10); {
	case choice < 3 && g.grows(depth):
		return g.scalarSubquery(scope, depth-1)
	case choice == 3:
		return fmt.Sprintf("CASE WHEN %s THEN 1 WHEN NOT %[1]s THEN 0 END", g.predicate(scope, depth-1))
	case choice == 4:
		return fmt.Sprintf(g.pick("coalesce(%s, %d)", "(%s + %d)"), g.column(scope), g.IntN(3))
	case choice < 7:
		return fmt.Sprint(g.IntN(7))
	}
	return g.column(scope)
}

func (g *queryGenerator) scalarSubquery(outer []string, depth int) string {
	from, own := g.rows(outer, depth)
	switch g.IntN(5) {
	case 0:
		return fmt.Sprintf("(SELECT %s FROM %s ORDER BY 1 NULLS LAST LIMIT 1)", g.column(own), from)
	case 1:
		return fmt.Sprintf("(SELECT %s FROM %s HAVING count(*) < %d)", g.aggregate(own), from, 1+g.IntN(4))
	}
	return fmt.Sprintf("(SELECT %s FROM %s)", g.aggregate(own), from)
}

func (g *queryGenerator) predicate(scope []string, depth int) string {
	not := g.pick("", "NOT ")
	switch choice := g.IntN(12); {
	case choice < 2 && g.grows(depth):
		return fmt.Sprintf("(%sEXISTS (%s))", not, g.query(scope, depth-1))
	case choice < 4 && g.grows(depth):
		outer, alias := scope, g.alias()
		if g.oneIn(2) {
			outer = nil
		}
		return fmt.Sprintf("(%s %sIN (SELECT %s FROM (%s) %s))", g.column(scope), not, g.column([]string{alias}), g.query(outer, depth-1), alias)
	case choice == 4 || choice == 5:
		return fmt.Sprintf("(%s %s %s)", g.predicate(scope, depth), g.pick("AND", "OR", "OR"), g.predicate(scope, depth-1))
	case choice == 6:
		return fmt.Sprintf("(%s IS %sNULL)", g.column(scope), not)
	case choice == 7:
		return fmt.Sprintf("(%s %sIN (%d, %d, %s))", g.column(scope), not, g.IntN(4), g.IntN(7), g.pick("1", "2", "3", "NULL"))
	}
	return fmt.Sprintf("(%s %s %s)", g.column(scope), g.comparison(), g.value(scope, depth))
}

func (g *queryGenerator) aggregate(scope []string) string {
	if g.oneIn(4) {
		return "count(*)"
	}
	return fmt.Sprintf(g.pick("count(%s)", "sum(%s)", "min(%s)", "max(%s)", "count(DISTINCT %s)", "sum(DISTINCT %s)"), g.column(scope))
}

func (g *queryGenerator) window(scope []string) string {
	partition := g.pick("", "PARTITION BY "+g.column(scope), "PARTITION BY "+g.column(scope)+", "+g.column(scope))
	if g.oneIn(3) {
		return fmt.Sprintf("sum(%s) OVER (%s)", g.column(scope), partition)
	}
	function := g.pick("rank()", "dense_rank()", "count(*)", "sum("+g.column(scope)+")")
	return fmt.Sprintf("%s OVER (%s ORDER BY %s NULLS FIRST)", function, partition, g.column(scope))
}
