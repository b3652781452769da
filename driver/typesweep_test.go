package driver_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

var sweepSettings = []string{
	"max_block_size=7", "print_pretty_type_names=0", "max_threads=1", "enable_nullable_tuple_type=1", "allow_suspicious_low_cardinality_types=1",
	"allow_suspicious_variant_types=1", "allow_suspicious_fixed_string_types=1", "type_json_skip_duplicated_paths=1",
}

// checkAgainstServer compares the column x of source with the server's own
// name and text for it, on every route. It returns the values, printed.
func checkAgainstServer(r routes, source string) (string, error) {
	query := "SELECT x, toTypeName(x) AS name, toString(tuple(x)) AS text, tuple(x) AS wrapped FROM " + source
	result, err := r.scanEachWay(query)
	if err != nil {
		return "", err
	}
	if len(result.rows) == 0 || result.types[0] != result.rows[0][1] {
		return "", fmt.Errorf("got the type %s and the rows %.300q", result.types[0], result.rows)
	}
	for i, row := range result.rows {
		if text := row[2].(string); !matchesTuple(row[0], text) || !matchesTuple(row[3].([]any)[0], text) {
			return "", fmt.Errorf("row %d: got %.600q, want %.600q", i, exactly(row[0]), text)
		}
	}
	type asText struct {
		X                   any
		Name, Text, Wrapped string
	}
	texts, err := selectAllOf[asText](r.direct, query)
	if err != nil {
		return "", fmt.Errorf("as text: %w", err)
	}
	for i, row := range texts {
		if row.Wrapped != row.Text {
			return "", fmt.Errorf("row %d: got the text %.600q, want %.600q", i, row.Wrapped, row.Text)
		}
	}
	if _, count, err := r.validateArrow(query); err != nil || count != int64(len(result.rows)) {
		return "", fmt.Errorf("arrow-go read %d rows: %w", count, err)
	}
	return exactly(result.rows), nil
}

// sweep checks each source on each engine, and that the engines agree.
func sweep(t *testing.T, sources []string, prepare ...string) {
	t.Helper()
	values := map[string]string{}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := openRoutes(t, ch.WithKeys(e.DSN, sweepSettings...))
		for _, statement := range prepare {
			ch.Exec(t, r.direct, statement)
		}
		for _, source := range sources {
			got, err := checkAgainstServer(r, source)
			if want, known := values[source]; err != nil {
				t.Errorf("%.400s: %.1500v", source, err)
			} else if known && got != want {
				t.Errorf("%.400s: got %.300q, and another engine %.300q", source, got, want)
			} else {
				values[source] = got
			}
		}
	})
}

type typeDraw struct{ *rand.Rand }

func (d typeDraw) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d typeDraw) dictionaryEntry() string {
	return d.pick("Int8", "Int16", "Int32", "Int64", "Int128", "Int256", "UInt8", "UInt16", "UInt32", "UInt64", "UInt128", "UInt256",
		"String", "FixedString(3)", "Date", "Date32", "DateTime", "DateTime('Asia/Tokyo')", "UUID", "IPv4", "IPv6")
}

func (d typeDraw) key() string {
	switch precision := 1 + d.IntN(76); d.IntN(8) {
	case 0:
		return fmt.Sprintf("Decimal(%d, %d)", precision, d.IntN(precision+1))
	case 1:
		return fmt.Sprintf("DateTime64(%d, 'UTC')", d.IntN(10))
	case 2:
		return d.pick("Bool", `Enum8('a,' = -128, 'b\'' = 0, '' = 127)`, "Enum16('lo' = -32768, 'hi)' = 32767)")
	}
	return d.dictionaryEntry()
}

func (d typeDraw) scalar() string {
	if d.IntN(6) == 0 {
		return d.pick("Float32", "Float64", "Point")
	}
	return d.key()
}

func (d typeDraw) tuple(depth int) string {
	names, elems := []string{"`a b` ", "b ", "`c\\`,` "}, make([]string, 1+d.IntN(3))
	if d.IntN(2) == 0 {
		clear(names)
	}
	for i := range elems {
		elems[i] = names[i] + d.nested(depth-1)
	}
	return "Tuple(" + strings.Join(elems, ", ") + ")"
}

func (d typeDraw) nested(depth int) string {
	if depth == 0 {
		return fmt.Sprintf(d.pick("%[1]s", "%[1]s", "Nullable(%[1]s)", "LowCardinality(%[2]s)", "LowCardinality(Nullable(%[2]s))"),
			d.scalar(), d.dictionaryEntry())
	}
	switch d.IntN(6) {
	case 0, 1:
		return "Array(" + d.nested(depth-1) + ")"
	case 2:
		return "Map(" + d.pick(d.key(), d.key(), "LowCardinality(String)", "Array(Int8)") + ", " + d.nested(depth-1) + ")"
	case 3:
		return d.tuple(depth)
	case 4:
		return "Nullable(" + d.tuple(depth) + ")"
	}
	return d.nested(depth - 1)
}

func TestRandomTypes(t *testing.T) {
	count := 12
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		count = 200
	}
	var sources []string
	for seed := range count {
		d := typeDraw{rand.New(rand.NewPCG(uint64(seed), 1))}
		structure := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace("v " + d.nested(1+d.IntN(3)))
		expr := d.pick("v", "v", "v", "CAST([v], 'Dynamic')", "CAST([v], 'Dynamic(max_types=0)')",
			// The server's JSON parser refuses integers beyond 64 bits.
			`CAST(replaceRegexpAll(toValidUTF8(toJSONString(map('k', v))), '([0-9]{18})[0-9]+', '\\1'), 'JSON(max_dynamic_paths=1)')`)
		sources = append(sources, fmt.Sprintf("(SELECT %s AS x FROM generateRandom('%s', %d, 12, 3) LIMIT 40)", expr, structure, seed+1))
	}
	sweep(t, sources)
}

func TestUncommonTypes(t *testing.T) {
	data, err := os.ReadFile("testdata/expressions.sql")
	ch.Must(t, err)
	var exprs, sources []string
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(line, "--") {
			exprs = append(exprs, strings.TrimSpace(line))
		}
	}
	members := make([]string, 130) // more than an Arrow union has
	for i := range members {
		members[i] = fmt.Sprintf("FixedString(%d)", i+1)
	}
	exprs = append(exprs, "CAST(if(n % 2, NULL, toFixedString('a', 99)), 'Variant("+strings.Join(members, ", ")+")')")
	perQuery, column := 12, "tuple(%s)"
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		perQuery, column = 1, "%s"
		sources = append(sources, "(SELECT CAST(arrayMap(i -> toString(i), range(70000)), 'Array(LowCardinality(String))') AS x)")
	}
	for some := range slices.Chunk(exprs, perQuery) {
		sources = append(sources, fmt.Sprintf("(SELECT "+column+" AS x FROM (SELECT number AS n FROM numbers(24)))", strings.Join(some, ", ")))
	}
	sweep(t, sources)
}

func TestStoredColumns(t *testing.T) {
	sweep(t, []string{"(SELECT (s, i, t, nested, d, j, 'constant', [1]) AS x FROM stored ORDER BY n)", "(SELECT s AS x FROM stored ORDER BY n)", "(SELECT j AS x FROM stored ORDER BY n)"},
		`CREATE TABLE stored (n UInt64, s String, i Nullable(Int32), t Tuple(a UInt8, b String), nested Array(Tuple(a Int8)), d Dynamic(max_types=2), j JSON(max_dynamic_paths=2))
			ENGINE = MergeTree ORDER BY n SETTINGS ratio_of_defaults_for_sparse_serialization = 0.5, index_granularity = 8`,
		`INSERT INTO stored SELECT number AS n, if(n % 9, '', 'rare'), if(n % 9, NULL, 1), (n % 11 = 0, ''), [tuple(n)],
			[n::Dynamic, 'a'::Dynamic, [n]::Dynamic, toDate(n)::Dynamic, NULL::Dynamic][n % 5 + 1],
			format('{{"k{}":{},"o":{{"p{}":[{{"q":"r"}}]}}}}', n % 7, n, n % 3) FROM numbers(60) SETTINGS max_block_size = 100`)
}
