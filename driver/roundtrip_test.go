package driver_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// The server draws seeded values. What they scan into goes back by each route,
// and the server compares.
func TestRandomValuesSurviveEveryRoute(t *testing.T) {
	type column struct {
		drawn, expr string // expr derives the column from x, a drawn value
		hasLiteral  bool   // the scanned value casts to the type as it is
	}
	var columns []column
	for name := range strings.SplitSeq("Int8;UInt64;Int64;Int128;UInt256;Float32;Float64;Bool;Decimal(9, 2);Decimal(76, 30);String;"+
		"FixedString(3);UUID;Enum8('a' = 1, 'b,' = -2);IPv4;IPv6;Date;Date32;DateTime('Europe/Berlin');DateTime64(6, 'UTC');"+
		"LowCardinality(Nullable(String));Array(Nullable(Int32));Array(Array(String));Map(String, Int16);Tuple(Int8, String)", ";") {
		columns = append(columns, column{name, "x", true})
	}
	columns = append(columns,
		column{"Int16", "CAST(x / 8, 'Time64(3)')", true},
		column{"Array(Int256)", "x", true},
		column{"Array(Int64)", "[x, [-1]]", true},
		column{"Array(Decimal(38, 10))", "x", true},
		column{"Array(DateTime64(3, 'Asia/Tokyo'))", "x", true},
		column{"Array(IPv6)", "x", true},
		column{"Int16", "toBFloat16(x / 7)", true},
		column{"Int32", "fromUnixTimestamp64Nano(x * 1000000007, 'UTC')", true},
		column{"Int8", "CAST(if(x > 0, (x, 'a'), NULL), 'Nullable(Tuple(Int8, String))')", true},
		column{"Array(Tuple(Int8, String))", "[CAST(x, 'Nested(a Int8, b String)')]", false},
		column{"Array(Array(Tuple(Int8, Int8)))", "CAST(x, 'Polygon')", false},
		column{"Int64", "[x::Dynamic, NULL, 'a'::Dynamic, map('k', x)::Dynamic]", false},
		column{"DateTime64(3, 'UTC')", "x::Dynamic", false},
		column{"Array(Tuple(a UUID, b Decimal(18, 4)))", "x", false},
		column{"Array(Tuple(Int8, Int8))", "CAST(x, 'Ring')", false},
		column{"Int16", "CAST([x, 1, x / 3], 'QBit(Float32, 3)')", false},
		column{"Int64", "CAST(if(x % 2 != 0, x::Variant(Int64, String), toString(x)::Variant(String)::Variant(Int64, String)), 'Variant(Int64, String)')", false},
		column{"Int64", "CAST(multiIf(x % 3 = 0, x::Dynamic, x % 2 != 0, [x]::Dynamic, hex(x)::Dynamic), 'Dynamic(max_types=1)')", false},
		column{"Int32", `CAST('{"a":' || toString(x) || ',"b":{"c":["it\'s"]}}', 'JSON')`, false})

	rows := 5
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		rows = 100
	}
	var drawn, derived []string
	for i, c := range columns {
		drawn = append(drawn, fmt.Sprintf("x%d %s", i, c.drawn))
		expr := regexp.MustCompile(`\bx\b`).ReplaceAllString(c.expr, fmt.Sprint("x", i))
		derived = append(derived, fmt.Sprintf("%s AS c%d", expr, i))
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t, "allow_experimental_nullable_tuple_type=1")
		ch.Exec(t, db, "CREATE TABLE source ENGINE = Memory AS SELECT "+strings.Join(derived, ", ")+
			" FROM generateRandom(?, 7, 8, 3) LIMIT ?", strings.Join(drawn, ", "), rows)
		// A Go map forgets the order of its entries.
		ch.Exec(t, db, "ALTER TABLE source UPDATE c23 = mapFilter((k, v) -> k = mapKeys(c23)[1] AND v = c23[k], c23) WHERE 1 SETTINGS mutations_sync = 1")
		result, err := db.Query("SELECT * FROM source")
		ch.Must(t, err)
		defer result.Close()
		types, err := result.ColumnTypes()
		ch.Must(t, err)
		var values [][]any
		for result.Next() {
			row := make([]any, len(columns))
			ch.Must(t, result.Scan(listOf(len(row), func(i int) any { return &row[i] })...))
			values = append(values, row)
		}
		ch.Must(t, result.Err())
		ch.Equal(t, len(values), rows)

		each := func(cell func(i int) string) string { return strings.Join(listOf(len(columns), cell), ", ") }
		param := func(i int) string { return fmt.Sprintf("{p%d:%s}", i, types[i].DatabaseTypeName()) }
		named := listOf(rows, func(r int) []any {
			return listOf(len(columns), func(i int) any { return sql.Named(fmt.Sprint("p", i), values[r][i]) })
		})
		for route, query := range map[string]string{
			"batch":     "VALUES (" + each(param) + ")",
			"text":      "VALUES (@p0 + 0" + strings.TrimPrefix(each(func(i int) string { return fmt.Sprint("@p", i) }), "@p0") + ")",
			"parameter": "SELECT " + each(param),
			"literal": "SELECT " + each(func(i int) string {
				if columns[i].hasLiteral {
					return fmt.Sprint("@p", i)
				}
				return param(i)
			}),
		} {
			ch.Exec(t, db, "CREATE OR REPLACE TABLE copy AS source")
			tx := beginTx(t, db)
			if err := addBatch(tx, "INSERT INTO copy "+query, named...); err != nil {
				t.Errorf("%s: %.400v", route, err)
				_ = tx.Rollback()
				continue
			}
			ch.Must(t, tx.Commit())
			texts := "SELECT [" + each(func(i int) string { return fmt.Sprintf("toString(arraySort(groupArray(toString([c%d]))))", i) }) + "] FROM "
			got, want := ch.Get[any](t, db, texts+"copy").([]string), ch.Get[any](t, db, texts+"source").([]string)
			for i := range want {
				if got[i] != want[i] {
					t.Errorf("%s, %s: got %.300q, want %.300q", route, types[i].DatabaseTypeName(), got[i], want[i])
				}
			}
		}
	})
}
