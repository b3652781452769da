// Package arrowhouse_test uses the driver as an application does, on every engine.
package arrowhouse_test

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/arrowhouse-go/arrowhouse/driver"
	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func TestMain(m *testing.M) { ch.Main(m) }

func serverCode(err error) int {
	if failure, ok := errors.AsType[*engine.ServerError](err); ok {
		return failure.Code
	}
	return 0
}

func countRows(rows *sql.Rows) (n int) {
	for rows.Next() {
		n++
	}
	return n
}

func TestWriteAndRead(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := sqlx.NewDb(e.Open(t), driver.Name)
		ch.Must(t, db.Ping())
		ch.Exec(t, db, `CREATE TABLE events (id UInt64, kind LowCardinality(String), at DateTime64(3, 'UTC'),
			score Nullable(Float64), tags Array(String)) ENGINE = MergeTree ORDER BY id`)
		type event struct {
			ID    uint64
			Kind  string
			At    time.Time
			Score *float64
			Tags  []string
		}
		at := time.Date(2024, 2, 29, 12, 34, 56, 789e6, time.UTC)
		want := []event{{1, "click", at, new(0.5), []string{"a", "b"}}, {2, "view", at.Add(time.Hour), nil, []string{}}}
		result, err := db.NamedExec("INSERT INTO events (id, kind, at, score, tags) VALUES (:id, :kind, :at, :score, :tags)", want)
		ch.Must(t, err)
		n, err := result.RowsAffected()
		ch.Must(t, err)
		ch.Equal(t, n, 2)

		var got []event
		ch.Must(t, db.Select(&got, "SELECT * FROM events WHERE id >= ? AND at >= ? ORDER BY id", 1, at))
		ch.Equal(t, got, want)
	})
}

func TestColumnTypesPrecedeRows(t *testing.T) {
	type column struct {
		name, typeName           string
		nullable                 bool
		length, precision, scale int64
		scanType                 reflect.Type
	}
	want := []column{
		{"a", "Nullable(Int32)", true, 0, 0, 0, reflect.TypeFor[*int32]()},
		{"b", "FixedString(3)", false, 3, 0, 0, reflect.TypeFor[string]()},
		{"c", "Decimal(18, 4)", false, 0, 18, 4, reflect.TypeFor[string]()},
		{"d", "DateTime('Asia/Tokyo')", false, 0, 0, 0, reflect.TypeFor[time.Time]()},
		{"e", "Tuple(x UInt8, `y z` Array(String))", false, 0, 0, 0, reflect.TypeFor[map[string]any]()},
		{"f\tg", "LowCardinality(String)", false, math.MaxInt64, 0, 0, reflect.TypeFor[string]()},
	}
	const query = "SELECT toNullable(toInt32(number)) a, toFixedString('abc', 3) b, toDecimal64(1, 4) c, toDateTime(0, 'Asia/Tokyo') d, " +
		"CAST((1, []), 'Tuple(x UInt8, `y z` Array(String))') e, toLowCardinality('s') `f\tg` FROM numbers({n:UInt8}); -- done"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, n := range []int{0, 2} {
			rows, err := db.Query(query, sql.Named("n", n))
			ch.Must(t, err)
			types, err := rows.ColumnTypes()
			ch.Must(t, err)
			var got []column
			for _, ct := range types {
				c := column{name: ct.Name(), typeName: ct.DatabaseTypeName(), scanType: ct.ScanType()}
				c.nullable, _ = ct.Nullable()
				c.length, _ = ct.Length()
				c.precision, c.scale, _ = ct.DecimalSize()
				got = append(got, c)
			}
			ch.Equal(t, got, want)
			ch.Equal(t, countRows(rows), n)
			ch.Must(t, rows.Err())
		}

		rows, err := db.Query("SHOW TABLES LIKE 'none'")
		ch.Must(t, err)
		defer rows.Close()
		names, err := rows.Columns()
		ch.Must(t, err)
		ch.Equal(t, names, []string{"name"})
	})
}

func TestErrorBeforeRowsIsQuerys(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		_, err := db.QueryContext(driver.WithRunID(t.Context(), "missing-"+e.Name), "SELECT * FROM system.missing")
		ch.Fails(t, err, nil, "missing-"+e.Name)
		failure, _ := errors.AsType[*engine.ServerError](err)
		if failure == nil || failure.Code != 60 || failure.Name != "UNKNOWN_TABLE" || !strings.HasPrefix(failure.Message, "Unknown table") {
			t.Errorf("got %#v", failure)
		}
		ch.Equal(t, ch.Get[int](t, db, "SELECT 7"), 7)
	})
}

func TestErrorAfterRowsReachesErr(t *testing.T) {
	const query = "SELECT number, throwIf(number = 600000, 'too far') FROM numbers(1000000) SETTINGS max_threads = 1"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		db.SetMaxOpenConns(1)
		rows, err := db.Query(query)
		ch.Must(t, err)
		if n := countRows(rows); n == 0 || n > 600000 {
			t.Errorf("%d rows came before the error", n)
		}
		ch.Equal(t, serverCode(rows.Err()), 395)
		_, err = db.Exec(query)
		ch.Equal(t, serverCode(err), 395)
		ch.Equal(t, ch.Get[string](t, db, "SELECT 'clean'"), "clean")
	})
}

func TestCancelledQueryLeavesTheServer(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		running := func() bool {
			return ch.Get[int](t, db, "SELECT count() FROM system.processes WHERE query LIKE '%endless' || '_sum%'") > 0
		}
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := db.ExecContext(ctx, "SELECT sum(number) AS endless_sum FROM system.numbers")
			failed <- err
		}()
		ch.Eventually(t, "the query runs", running)
		cancel()
		err := <-failed
		ch.Fails(t, err, context.Canceled)
		ch.Fails(t, err, engine.ErrOutcomeUnknown)
		ch.Eventually(t, "the query is gone", func() bool { return !running() })

		ch.Equal(t, ch.Get[int](t, db, "SELECT number AS endless_sum FROM system.numbers"), 0)
		ch.Eventually(t, "the query that QueryRow left is gone", func() bool { return !running() })
	})
}

func TestBreakLimitEndsAsTruncated(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		rows, err := e.Open(t).Query("SELECT * FROM numbers(1000) SETTINGS max_result_rows = 20, result_overflow_mode = 'break', max_block_size = 10")
		ch.Must(t, err)
		if n := countRows(rows); n < 20 || n == 1000 {
			t.Errorf("%d rows", n)
		}
		ch.Fails(t, rows.Err(), runstream.ErrTruncated, "max_result_rows")
	})
}

func TestSessionLastsAsLongAsTheConn(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t, "max_block_size=555")
		conn, err := db.Conn(t.Context())
		ch.Must(t, err)
		defer conn.Close()
		const setting = "SELECT getSetting('max_block_size')"
		ch.Equal(t, ch.Get[int](t, conn, setting), 555)
		ch.Exec(t, conn, "SET max_block_size = 777; CREATE TEMPORARY TABLE kept (n UInt8); USE system")
		ch.Exec(t, conn, "INSERT INTO kept VALUES (?)", 9)

		var overridden int
		ctx := driver.WithSettings(t.Context(), map[string]string{"max_block_size": "888"})
		ch.Must(t, conn.QueryRowContext(ctx, setting).Scan(&overridden))
		ch.Equal(t, overridden, 888)
		ch.Equal(t, ch.Get[int](t, conn, "SELECT number FROM numbers"), 0) // killed, since it never ends
		_, err = conn.ExecContext(t.Context(), "SELECT nonsense")
		ch.Equal(t, serverCode(err), 47)

		ch.Equal(t, ch.Get[int](t, conn, setting), 777)
		ch.Equal(t, ch.Get[int](t, conn, "SELECT n FROM kept"), 9)
		ch.Equal(t, ch.Get[string](t, conn, "SELECT currentDatabase()"), "system")
		ch.Equal(t, ch.Get[int](t, db, setting), 555)
	})
}

func TestBatchIsSentAtCommit(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (n UInt32, s String DEFAULT concat('unset ', toString(n))) ENGINE = MergeTree ORDER BY n")
		tx, err := db.Begin()
		ch.Must(t, err)
		insert, err := tx.Prepare("INSERT INTO t")
		ch.Must(t, err)
		const n = 100_000
		for i := range n {
			_, err := insert.Exec(i, "some text that fills a few blocks")
			ch.Must(t, err)
		}
		_, err = insert.Exec(n, nil)
		ch.Must(t, err)
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 0)
		ch.Must(t, tx.Commit())
		ch.Equal(t, ch.Get[int](t, db, "SELECT sum(n) FROM t"), n*(n+1)/2)
		ch.Equal(t, ch.Get[string](t, db, "SELECT s FROM t WHERE n = ?", n), "unset 100000")
	})
}

func TestMistypedSettingFailsPing(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		ch.Fails(t, e.Open(t, "max_threds=2").Ping(), nil, "max_threds")
	})
}

func TestSlowConsumerHoldsLittleMemory(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		rows, err := e.Open(t).Query("SELECT number, toString(number) FROM numbers(1e9)")
		ch.Must(t, err)
		defer rows.Close()
		for range 200_000 {
			if !rows.Next() {
				t.Fatal(rows.Err())
			}
		}
		time.Sleep(300 * time.Millisecond) // time enough to buffer hundreds of megabytes
		runtime.GC()
		var stats runtime.MemStats
		if runtime.ReadMemStats(&stats); stats.HeapAlloc > 32<<20 {
			t.Errorf("the heap holds %d MiB", stats.HeapAlloc>>20)
		}
	})
}
