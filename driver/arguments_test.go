package driver_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net"
	"os"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func argList(args ...any) []any { return args }

func TestArgumentsKeepTheirValues(t *testing.T) {
	const hostile = "a'b\\'); --\t\n\x00`\"?$1{x:Int8}"
	late := time.Date(2024, 3, 1, 23, 7, 8, 123456000, time.FixedZone("", -8*3600))
	p := func(v any) []any { return argList(sql.Named("p", v)) }
	cases := []struct {
		query string
		args  []any
		want  string
	}{
		{"SELECT 10-?", argList(-3), "13"},
		{"SELECT ? // is it seven?", argList(7), "7"},
		{"\uFEFF-- why?\r\nselect /* ? /* ? */ */ ? || '?' || $$?$$ AS format;\r\n# ?", argList("a"), "a??"},
		{"SELECT 0 ? 'on' : $1", argList("off"), "off"},
		{`SELECT 1 \? ? : 'b'`, argList("a"), "a"},
		{"SELECT {p:BIGINT} + 1", p(2), "3"},
		{"SELECT {p:String}", p(json.Number("1.50")), "1.50"},
		{"SELECT 1 LIMIT ?", argList(json.Number("1")), "1"},
		{"SELECT toString({p:Dynamic})", p([]map[string]int{{}, {"k": 1}}), "[{},{'k':1}]"},
		{"SELECT toString({p:Dynamic})", p(map[string]int{}), "{}"},
		{"SELECT @p + @p", p(2), "4"},
		{"SELECT?AS`x`", argList(hostile), hostile},
		{"SELECT {p:String}", p(hostile), hostile},
		{"SELECT getSetting('log_comment') SETTINGS log_comment=?", argList(hostile), hostile},
		{"SELECT {p:Identifier} FROM (SELECT 5 AS `a\\\\b'\\`\\t`)", p("a\\b'`\t"), "5"},
		{"SELECT toString(?)", argList(late), "2024-03-01 23:07:08.123456"},
		{"SELECT toUnixTimestamp64Milli(?)", argList(time.Date(1960, 1, 2, 3, 4, 5, 0, time.UTC)), "-315521755000"},
		{"SELECT toString({p:Date})", p(late), "2024-03-01"},
		{"SELECT ifNull({p:Nullable(String)}, 'null')", p(sql.NullString{}), "null"},
		{"SELECT {p:Nullable(String)}", p(sql.NullString{String: `\N`, Valid: true}), `\N`},
		{"SELECT toString(toDecimal64('0.1', 1) * ?)", argList(decimal.RequireFromString("0.3")), "0.03"},
		{"SELECT toString(?)", argList([]float64{math.NaN(), math.Inf(-1), 1}), "[nan,-inf,1]"},
		{"SELECT toString(?)", argList(new(big.Int).Lsh(big.NewInt(1), 70)), "1180591620717411303424"},
		{"SELECT toString(?)", argList(map[string]driver.Tuple{"k": {1, new("s")}}), "{'k':(1,'s')}"},
		{"SELECT 1 NOT IN (?) AND (1, 2) NOT IN ?", argList([]int{}, [][]any(nil)), "1"},
		{"SELECT toIPv6('1.2.3.4') IN (?)", argList([]net.IP{{1, 2, 3, 4}, net.IPv6loopback}), "1"},
	}
	cyclic := []any{nil}
	cyclic[0] = cyclic
	loop, nullLoop := new(any), &sql.Null[any]{Valid: true}
	*loop, nullLoop.V = loop, nullLoop
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, c := range cases {
			var got string
			if err := db.QueryRow(c.query, c.args...).Scan(&got); err != nil || got != c.want {
				t.Errorf("%q gave %q, %v; want %q", c.query, got, err, c.want)
			}
		}
		stmt, err := db.Prepare("SELECT ? + 1")
		ch.Must(t, err)
		defer stmt.Close()
		var n int
		ch.Must(t, stmt.QueryRow(41).Scan(&n))
		ch.Equal(t, n, 42)

		rejects := func(word, query string, args ...any) {
			t.Helper()
			_, err := db.Exec(query, args...)
			ch.Fails(t, err, engine.ErrRejected, word)
		}
		rejects("has no argument", "SELECT ?, ?", 1)
		rejects("has no placeholder", "SELECT ?", 1, 2)
		rejects("second statement", "SELECT ?; SELECT 2", 1)
		rejects("out of range", "SELECT {p:UInt8}", p(300)...)
		rejects("out of range", "SELECT {p:Decimal(15, 0)}", p(decimal.New(1e15, 0))...)
		rejects("cyclic", "SELECT ?", cyclic)
		rejects("cyclic", "SELECT 1 IN (?)", cyclic)
		rejects("cyclic", "SELECT {p:Dynamic}", p(cyclic)...)
		rejects("cyclic", "SELECT {p:UInt8}", p(loop)...)
		rejects("cyclic", "SELECT {p:UInt8}", p(nullLoop)...)
	})
}

func listOf[T any](n int, member func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = member(i)
	}
	return list
}

func TestLongListsSelectWhatShortOnesDo(t *testing.T) {
	long := 30_000 // past the limit on text, and as UUIDs past that on constants
	full := os.Getenv("ARROWHOUSE_TEST_FULL") != ""
	if full {
		long = 50_000
	}
	id := func(i int) uuid.UUID { return uuid.MustParse(fmt.Sprintf("abcdef00-0000-0000-0000-%012d", i)) }
	ints := func(n int) any { return listOf(n, func(i int) int { return i + 7 }) }
	ids := func(n int) any { return listOf(n, func(i int) uuid.UUID { return id(i + 7) }) }
	cases := []struct {
		left string
		list func(n int) any
		want int
	}{
		{"n", ints, 3},
		{"half", ints, 0},
		{"u", ids, 3},
		{"s", ids, 3},
		{"u", func(n int) any {
			return listOf(min(n, 10_000), func(i int) string { return "ABCDEF" + id(i + 7).String()[6:] })
		}, 3},
		{"e", func(n int) any { return listOf(n, func(int) string { return "odd" }) }, 5},
		{"(n, u)", func(n int) any { return listOf(n, func(i int) []any { return []any{i + 7, id(i + 7)} }) }, 3},
		{"toDateTime64(-n - 1.5, 3, 'UTC')", func(n int) any {
			return listOf(min(n, 2500), func(i int) time.Time { return time.Unix(int64(-i-9), 5e8).UTC() })
		}, 3},
		{"at", func(n int) any { return listOf(n, func(i int) time.Time { return time.Unix(int64(i+7), 0).UTC() }) }, 3},
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, `CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT number n, toDecimal64(n + 0.5, 1) half,
			'abcdef00-0000-0000-0000-00000000000' || toString(n) s, toUUID(s) u, toDateTime(n) at,
			CAST(n % 2, 'Enum(\'even\' = 0, \'odd\' = 1)') e FROM numbers(10)`)
		reader := db
		if e.Server != nil {
			reader = e.Open(t, "username="+ch.UserReader)
		}
		for i, c := range cases {
			sizes := []int{3, long}
			if !full && i > 2 {
				sizes[1] = 4000
			}
			for _, n := range sizes {
				var got int
				if err := reader.QueryRow("SELECT count() FROM t WHERE "+c.left+" IN (?)", c.list(n)).Scan(&got); err != nil || got != c.want {
					t.Errorf("%s IN %d values gave %d, %.300v; want %d", c.left, n, got, err, c.want)
				}
			}
		}
		ch.Equal(t, ch.Get[int](t, reader, "SELECT count() FROM t WHERE n IN {p:Array(Int32)}", sql.Named("p", ints(long))), 3)

		ch.Exec(t, db, "DELETE FROM t WHERE n IN (?)", []int{})
		ch.Exec(t, db, "ALTER TABLE t DELETE WHERE n IN (?) SETTINGS mutations_sync = 1", ints(long))
		ch.Exec(t, db, "DELETE FROM t WHERE u IN (?)", append(listOf(8000, func(i int) uuid.UUID { return id(i + 20) }), id(0)))
		ch.Exec(t, db, "ALTER TABLE t UPDATE at = {p:DateTime} WHERE 1 SETTINGS mutations_sync = 1", sql.Named("p", time.Unix(5, 0)))
		ch.Equal(t, ch.Get[int](t, db, "SELECT sum(toUInt32(at)) FROM t"), 6*5)
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM system.mutations WHERE database = currentDatabase() AND NOT is_done"), 0)
	})
}

func TestHugeIntegerListIsExactOrRefused(t *testing.T) {
	ids, pairs := make([]int, 200_000), make([]driver.Tuple, 100_000)
	for i := range ids {
		ids[i], pairs[i/2] = i, driver.Tuple{i / 2, "a"}
	}
	const from = "SELECT count() FROM (SELECT number AS n, toDecimal64(number, 1) / 2 AS half, 'a' AS s FROM numbers(4)) AS t "
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t, "readonly=1")
		ch.Equal(t, ch.Get[int](t, db, from+"WHERE n > 0 AND t.n IN (?) LIMIT 1", ids), 3)
		ch.Equal(t, ch.Get[int](t, db, from+"WHERE n = 1 OR (n, `s`) NOT IN ?", pairs), 1)
		ch.Fails(t, db.QueryRow(from+"WHERE half IN (?)", ids).Err(), nil, "cannot be compared exactly")
		ch.Equal(t, ch.Get[int](t, e.Open(t), from+"WHERE half * 1 IN (?)", ids), 2)
	}, ch.HTTP)
}

func TestUncheckableInsertAndInsertByQuery(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (a UInt8, b UInt8) ENGINE = Memory")
		_, err := db.Exec("INSERT INTO t (* EXCEPT (b)) VALUES (?)", 300)
		ch.Fails(t, err, engine.ErrRejected, "plain columns")

		rows, err := db.Query("INSERT INTO t SELECT 1, 2")
		ch.Must(t, err)
		ch.Equal(t, rows.Next(), false)
		ch.Must(t, rows.Err())
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 1)
	})
}
