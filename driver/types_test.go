package driver_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// typeCase is an expression and the server's own answers for it.
type typeCase struct {
	Name, Expr, Type string
	Text             *string
	Hex, Unix        string
	Settings         map[string]string
}

func loadTypeCases(t *testing.T) []typeCase {
	t.Helper()
	data, err := os.ReadFile("testdata/types.jsonl")
	ch.Must(t, err)
	var cases []typeCase
	for line := range strings.Lines(string(data)) {
		var c typeCase
		ch.Must(t, json.Unmarshal([]byte(line), &c))
		if !strings.HasPrefix(c.Type, "AggregateFunction") {
			cases = append(cases, c)
		}
	}
	return cases
}

func (c typeCase) matches(v any) bool {
	if instant, ok := v.(time.Time); ok && c.Unix != "" {
		seconds := decimal.NewFromInt(instant.Unix()).Add(decimal.New(int64(instant.Nanosecond()), -9))
		if seconds.String() != c.Unix {
			return false
		}
	}
	_, isString := v.(string)
	switch {
	case c.Hex != "":
		return fmt.Sprintf("%X", v) == c.Hex
	case c.Text == nil:
		return v == nil
	case !isString && strings.ContainsAny((*c.Text + " ")[:1], "[({"):
		return matchesTuple(v, "("+*c.Text+")")
	}
	return printed{leaf: *c.Text, quoted: true}.matches(v)
}

// checkTypeCases selects all cases at once, with one row and with none.
func checkTypeCases(t *testing.T, r routes, cases []typeCase) {
	t.Helper()
	var exprs, types []string
	for _, c := range cases {
		exprs, types = append(exprs, c.Expr+" AS case_"+c.Name), append(types, c.Type)
	}
	query := "SELECT " + strings.Join(exprs, ", ")
	result, err := r.scanEachWay(query)
	ch.Must(t, err)
	empty, err := r.scanEachWay(query + " WHERE 0")
	ch.Must(t, err)
	ch.Equal(t, len(empty.rows), 0)
	for i, c := range cases {
		if result.types[i] != c.Type || empty.types[i] != c.Type {
			t.Errorf("%s: got the type %s, and %s without rows; want %s", c.Name, result.types[i], empty.types[i], c.Type)
		}
		if !c.matches(result.rows[0][i]) {
			t.Errorf("%s: got %s", c.Name, exactly(result.rows[0][i]))
		}
	}
	typeName, rows, err := r.validateArrow(query)
	ch.Must(t, err)
	ch.Equal(t, typeName, types[0])
	ch.Equal(t, rows, 1)
}

func TestTypeCases(t *testing.T) {
	var plain, withSettings []typeCase
	for _, c := range loadTypeCases(t) {
		if c.Settings == nil {
			plain = append(plain, c)
		} else {
			withSettings = append(withSettings, c)
		}
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		dsns := map[string]string{"default": e.DSN, "read-only": readOnlyDSN(t, e)}
		if e.Server != nil {
			dsns["lz4"], dsns["zstd"] = ch.WithKeys(e.DSN, "compress=lz4"), ch.WithKeys(e.DSN, "compress=zstd")
		}
		for name, dsn := range dsns {
			t.Run(name, func(t *testing.T) { checkTypeCases(t, openRoutes(t, dsn), plain) })
		}
		for _, c := range withSettings {
			t.Run(c.Name, func(t *testing.T) {
				dsn := e.DSN
				for name, value := range c.Settings {
					dsn = ch.WithKeys(dsn, name+"="+value)
				}
				checkTypeCases(t, openRoutes(t, dsn), []typeCase{c})
			})
		}
	})
}

func TestAggregateFunctionIsAClearError(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		conn, err := db.Conn(context.Background())
		ch.Must(t, err)
		defer conn.Close()
		const sum = "SELECT sumState(number) FROM numbers(3)"
		refused := func(target ch.DB, query string) {
			err := target.QueryRowContext(context.Background(), query).Scan(new(any))
			ch.Fails(t, err, runstream.ErrIncomplete, "AggregateFunction", "CAST(x, 'String')")
		}
		for _, query := range []string{
			sum,
			"SELECT 1, [quantileState(0.5)(number)] FROM numbers(3)",
			"SELECT initializeAggregation('sumMapState', [1], [number]) FROM numbers(100000)",
			"SELECT initializeAggregation('sumState', 1) WHERE 0",
			"SELECT CAST(initializeAggregation('sumState', 1), 'Dynamic')",
			"SELECT CAST(initializeAggregation('sumState', 1), 'Dynamic(max_types=0)')",
		} {
			refused(conn, query)
			ch.Equal(t, ch.Get[int](t, conn, "SELECT 7"), 7)
		}
		refused(db, sum)

		// States have no length, so the native protocol cannot read past them.
		ch.Exec(t, conn, "SET max_block_size = 777")
		refused(conn, sum)
		var size int
		err = conn.QueryRowContext(context.Background(), "SELECT getSetting('max_block_size')").Scan(&size)
		if e.Name == ch.Native {
			ch.Fails(t, err, engine.ErrSessionLost)
		} else {
			ch.Must(t, err)
			ch.Equal(t, size, 777)
		}
		ch.Equal(t, ch.Get[string](t, db, "SELECT CAST(initializeAggregation('sumState', 65), 'String')"), "A\x00\x00\x00\x00\x00\x00\x00")
	})
}

func TestZoneOfABareDateTime(t *testing.T) {
	const query = `SELECT toDateTime(1700000000) AS t, [toDateTime64(t, 3)], CAST(t, 'Dynamic'), CAST(map('t', t), 'JSON(t DateTime)'),
		toDateTime(t, 'UTC') FROM numbers(1) `
	check := func(t *testing.T, db *sql.DB, suffix, zone, clock string) {
		t.Helper()
		result, err := scanAnyResult(db, query+suffix)
		ch.Must(t, err)
		row := result.rows[0]
		for _, got := range []time.Time{row[0].(time.Time), row[1].([]time.Time)[0], row[2].(time.Time)} {
			ch.Equal(t, got.Location().String()+" "+got.Format(time.DateTime), zone+" "+clock)
		}
		ch.Equal(t, row[3], any(`{"t":"`+clock+`"}`))
		ch.Equal(t, row[4].(time.Time).Location().String(), "UTC")
	}
	server := ch.New(t, ch.WithTimeZone("Asia/Kolkata"))
	for name, dsn := range map[string]string{ch.Native: server.NativeDSN(), ch.HTTP: server.HTTPDSN(), ch.Embedded: "embedded:"} {
		t.Run(name, func(t *testing.T) {
			db := ch.Open(t, dsn)
			db.SetMaxOpenConns(1)
			if name != ch.Embedded {
				check(t, db, "", "Asia/Kolkata", "2023-11-15 03:43:20")
			}
			check(t, ch.Open(t, ch.WithKeys(dsn, "session_timezone=Asia/Tokyo")), "", "Asia/Tokyo", "2023-11-15 07:13:20")
			check(t, db, "SETTINGS session_timezone = 'Europe/Berlin'", "Europe/Berlin", "2023-11-14 23:13:20")
			ch.Exec(t, db, "SET session_timezone = 'America/Denver'")
			check(t, db, "", "America/Denver", "2023-11-14 15:13:20")
		})
	}
}

func TestTotalsAndExtremes(t *testing.T) {
	const grouped = "SELECT toLowCardinality(toString(number % 2)) AS k, count() FROM numbers(5) GROUP BY k "
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, c := range []struct{ query, word, main, further string }{
			{grouped + "ORDER BY k", "", "0=3 1=2 ", ""},
			{grouped + "WITH TOTALS ORDER BY k", "totals", "0=3 1=2 ", "| =5 "},
			{grouped + "ORDER BY k SETTINGS extremes = 1", "extremes", "0=3 1=2 ", "| 0=2 1=3 "},
			{grouped + "WITH TOTALS ORDER BY k SETTINGS extremes = 1", "totals", "0=3 1=2 ", "| =5 | 0=2 1=3 "},
			{"SELECT number AS k, count() FROM numbers(0) GROUP BY k WITH TOTALS", "totals", "", "| 0=0 "},
		} {
			got, err := printResultSets(db, c.query)
			if e.Name == ch.Native || c.word == "" {
				ch.Must(t, err)
				ch.Equal(t, got, c.main+c.further)
			} else {
				ch.Fails(t, err, nil, c.word)
				ch.Equal(t, got, c.main)
			}
			main, err := scanAnyResult(db, c.query)
			ch.Must(t, err)
			ch.Equal(t, len(main.rows), strings.Count(c.main, "="))
		}
	})
}

func printResultSets(db *sql.DB, query string) (text string, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	for {
		for rows.Next() {
			var key, count string
			if err := rows.Scan(&key, &count); err != nil {
				return text, err
			}
			text += key + "=" + count + " "
		}
		if !rows.NextResultSet() {
			return text, rows.Err()
		}
		text += "| "
	}
}

func TestSystemTablesScan(t *testing.T) {
	const skipped = "'zookeeper%', 'models'" // these ask other programs
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, query := e.Open(t), "SELECT name FROM system.tables WHERE database = 'system' AND NOT arrayExists(p -> name LIKE p, ["+skipped+"])"
		if os.Getenv("ARROWHOUSE_TEST_FULL") == "" {
			query += " AND name IN ('tables', 'columns', 'parts', 'processes', 'settings', 'functions', 'users', 'grants', 'events', 'query_log')"
		}
		tables, err := selectAllOf[string](db, query)
		ch.Must(t, err)
		scanned := 0
		for _, table := range tables {
			switch _, err := scanAnyResult(db, "SELECT * FROM system.`"+table+"` LIMIT 2000"); {
			case err == nil:
				scanned++
			case serverCode(err) == 0:
				t.Errorf("%s: %v", table, err)
			default:
				t.Logf("the server refuses %s: %.150v", table, err)
			}
		}
		if t.Logf("scanned %d of %d tables", scanned, len(tables)); scanned <= len(tables)/2 {
			t.Error("that is too few")
		}
	})
}
