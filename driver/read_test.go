package driver_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/jmoiron/sqlx"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// gather returns the rows before the sequence's error, and that error.
func gather[T any](rows iter.Seq2[T, error]) (all []T, err error) {
	for row, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, row)
	}
	return all, nil
}

// awaitGone waits until no query with the marker in its text runs.
func awaitGone(t *testing.T, db *sql.DB, marker string) {
	t.Helper()
	ch.Eventually(t, "the run is gone", func() bool { return !isRunning(t, db, marker) })
}

func isRunning(t *testing.T, db *sql.DB, marker string) bool {
	t.Helper()
	return ch.Get[int](t, db, "SELECT count() FROM system.processes WHERE position(query, ?) AND NOT position(query, 'system.processes')", marker) > 0
}

type sale struct {
	ID     uint64 `db:"id"`
	Shop   string `ch:"shop_name"`
	SoldAt time.Time
	Tip    *int64
}

const salesQuery = `SELECT number AS id, toLowCardinality('shop ' || toString(intDiv(number, 300))) AS shop_name,
	toDateTime64(number, 3, 'UTC') AS sold_at, if(number % 3 = 0, NULL, toInt64(number)) AS tip FROM numbers(20000) SETTINGS max_block_size = 1000`

func salesIn(t *testing.T, reader array.RecordReader) (all []sale) {
	t.Helper()
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			row := sale{
				ID: batch.Column(0).(*array.Uint64).Value(i), Shop: batch.Column(1).ValueStr(i),
				SoldAt: batch.Column(2).(*array.Timestamp).Value(i).ToTime(arrow.Millisecond),
			}
			if batch.Column(3).IsValid(i) {
				row.Tip = new(batch.Column(3).(*array.Int64).Value(i))
			}
			all = append(all, row)
		}
	}
	ch.Must(t, reader.Err())
	return all
}

func TestEveryWayOfReadingAgrees(t *testing.T) {
	var want []sale
	for i := range int64(20000) {
		row := sale{ID: uint64(i), Shop: fmt.Sprint("shop ", i/300), SoldAt: time.Unix(i, 0).UTC()}
		if i%3 != 0 {
			row.Tip = &i
		}
		want = append(want, row)
	}
	same := func(t *testing.T, way string, got []sale) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave other values, in %d rows", way, len(got))
		}
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		rows, err := db.Query(salesQuery)
		ch.Must(t, err)
		var scanned []sale
		for rows.Next() {
			var s sale
			ch.Must(t, rows.Scan(&s.ID, &s.Shop, &s.SoldAt, &s.Tip))
			scanned = append(scanned, s)
		}
		ch.Must(t, rows.Err())
		same(t, "Scan", scanned)

		typed, err := gather(driver.Select[sale](t.Context(), sqlx.NewDb(db, driver.Name), salesQuery))
		ch.Must(t, err)
		same(t, "Select", typed)

		batches, err := driver.QueryArrow(t.Context(), db, salesQuery)
		ch.Must(t, err)
		same(t, "QueryArrow", salesIn(t, batches))

		var collected bytes.Buffer
		_, err = driver.Export(t.Context(), db, &collected, engine.FormatArrowStream, salesQuery)
		ch.Must(t, err)
		decoded, err := ipc.NewReader(&collected)
		ch.Must(t, err)
		same(t, "Export", salesIn(t, decoded))
	})
}

func TestSelectShapes(t *testing.T) {
	type Audit struct{ Author string }
	type note struct {
		*Audit
		ID      int
		Ignored string `db:"-"`
	}
	db, ctx := ch.NewEngine(t, ch.Embedded).Open(t), t.Context()
	const query = "SELECT number AS id, toString(number) AS author FROM numbers(?)"

	notes, err := gather(driver.Select[*note](ctx, db, query, 2))
	ch.Must(t, err)
	ch.Equal(t, notes, []*note{{Audit: &Audit{"0"}}, {Audit: &Audit{"1"}, ID: 1}})
	values, err := gather(driver.Select[note](ctx, db, query, 2))
	ch.Must(t, err)
	ch.Equal(t, values, []note{*notes[0], *notes[1]})
	maps, err := gather(driver.Select[map[string]any](ctx, db, query, 1))
	ch.Must(t, err)
	ch.Equal(t, maps, []map[string]any{{"id": uint64(0), "author": "0"}})
	scalars, err := gather(driver.Select[sql.Null[int]](ctx, db, "SELECT arrayJoin([1, NULL])"))
	ch.Must(t, err)
	ch.Equal(t, scalars, []sql.Null[int]{{V: 1, Valid: true}, {}})

	spans, err := gather(driver.Select[time.Duration](ctx, db, "SELECT toIntervalMinute(-5)"))
	ch.Must(t, err)
	ch.Equal(t, spans, []time.Duration{-5 * time.Minute})
	_, err = gather(driver.Select[time.Duration](ctx, db, "SELECT toIntervalMonth(1)"))
	ch.Fails(t, err, nil, "IntervalMonth")

	_, err = gather(driver.Select[note](ctx, db, "SELECT 1 AS id, 2 AS ignored WHERE 0"))
	ch.Fails(t, err, nil, `"ignored"`, "no field")
	_, err = gather(driver.Select[int](ctx, db, query, 1))
	ch.Fails(t, err, nil, "one column")
	small, err := gather(driver.Select[int8](ctx, db, "SELECT number FROM numbers(200)"))
	ch.Fails(t, err, nil, "row 129", "128")
	ch.Equal(t, len(small), 128)
	ch.Equal(t, db.Stats().InUse, 0)
}

// readers are the two helpers, reduced to counting rows until visit says stop.
var readers = map[string]func(ctx context.Context, db driver.Queryer, query string, visit func() bool) (int, error){
	"Select": func(ctx context.Context, db driver.Queryer, query string, visit func() bool) (n int, _ error) {
		for _, err := range driver.Select[uint64](ctx, db, query) {
			if err != nil || !visit() {
				return n, err
			}
			n++
		}
		return n, nil
	},
	"QueryArrow": func(ctx context.Context, db driver.Queryer, query string, visit func() bool) (n int, _ error) {
		reader, err := driver.QueryArrow(ctx, db, query)
		if err != nil {
			return 0, err
		}
		defer reader.Release()
		for reader.Next() && visit() {
			n += int(reader.RecordBatch().NumRows())
		}
		return n, reader.Err()
	},
}

func TestHelpersEndWithTheTerminal(t *testing.T) {
	always := func() bool { return true }
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for name, read := range readers {
			t.Run(name, func(t *testing.T) {
				n, err := read(t.Context(), db, "SELECT number + throwIf(number = 400000) FROM numbers(500000) SETTINGS max_threads = 1", always)
				ch.Equal(t, serverCode(err), 395)
				ch.Equal(t, n > 0, true)

				capped := driver.WithCap(t.Context(), engine.RowCap{MaxResultRows: 20, Breaks: true})
				_, err = read(capped, db, "SELECT number FROM numbers(1000) SETTINGS max_block_size = 10", always)
				ch.Fails(t, err, runstream.ErrTruncated)

				n, err = read(t.Context(), db, "SELECT number FROM numbers(3) GROUP BY number WITH TOTALS", always)
				ch.Must(t, err)
				ch.Equal(t, n, 3)

				const endless = "SELECT number AS left_early FROM system.numbers"
				_, err = read(t.Context(), db, endless, func() bool { return false })
				ch.Must(t, err)
				awaitGone(t, db, "left_early")

				ctx, cancel := context.WithCancel(t.Context())
				_, err = read(ctx, db, endless, func() bool { cancel(); return true })
				ch.Fails(t, err, context.Canceled)
				awaitGone(t, db, "left_early")

				tx, err := db.Begin()
				ch.Must(t, err)
				_, err = read(t.Context(), tx, endless, func() bool { _ = tx.Rollback(); return true })
				ch.Fails(t, err, runstream.ErrIncomplete)
				awaitGone(t, db, "left_early")
				ch.Equal(t, db.Stats().InUse, 0)
			})
		}
	})
}

func TestQueryArrowHasASchemaWithoutRows(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		reader, err := driver.QueryArrow(t.Context(), e.Open(t), "SELECT toIPv4(number) AS ip FROM numbers(0)")
		ch.Must(t, err)
		defer reader.Release()
		name, _ := reader.Schema().Field(0).Metadata.GetValue(engine.TypeKey)
		ch.Equal(t, name, "IPv4")
		ch.Equal(t, reader.Next(), false)
		ch.Must(t, reader.Err())
	})
}

type fullDisk struct{}

var errDiskFull = errors.New("disk full")

func (fullDisk) Write([]byte) (int, error) { return 0, errDiskFull }

func TestExportAndImport(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, ctx := e.Open(t), t.Context()
		ch.Exec(t, db, "CREATE TABLE `my copy` (n UInt64, s String) ENGINE = Memory")
		const query = "SELECT number AS n, 'a,\"b\"\n' || toString(n) AS s FROM numbers(?)"
		for _, format := range []string{"CSVWithNames", "Parquet", "JSONEachRow"} {
			var file bytes.Buffer
			size, err := driver.Export(ctx, db, &file, format, query, 150_000)
			if e.Name == ch.Native {
				ch.Fails(t, err, engine.ErrRejected, format)
				_, err = driver.Import(ctx, db, "my copy", format, &file)
				ch.Fails(t, err, engine.ErrRejected, format)
				continue
			}
			ch.Must(t, err)
			ch.Equal(t, size, int64(file.Len()))

			ch.Exec(t, db, "TRUNCATE TABLE `my copy`")
			result, err := driver.Import(ctx, db, "my copy", format, &file)
			ch.Must(t, err)
			n, err := result.RowsAffected()
			ch.Must(t, err)
			ch.Equal(t, n, 150_000)
			ch.Equal(t, ch.Get[int](t, db, "SELECT uniqExact(n) FROM `my copy` WHERE s = 'a,\"b\"\n' || toString(n)"), 150_000)
		}
	})
}

func TestUnfinishedExportAndImportFail(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, ctx := e.Open(t), t.Context()
		for _, format := range []string{"CSV", "Parquet"} {
			_, err := driver.Export(ctx, db, io.Discard, format, "SELECT number + throwIf(number = 900000) FROM numbers(1000000)")
			ch.Equal(t, serverCode(err), 395)
		}
		_, err := driver.Export(ctx, db, fullDisk{}, "CSV", "SELECT number AS unwritable FROM system.numbers")
		ch.Fails(t, err, errDiskFull)
		awaitGone(t, db, "unwritable")

		ch.Exec(t, db, "CREATE TABLE t (n UInt8) ENGINE = Memory")
		_, err = driver.Import(ctx, db, "t", "CSV", io.MultiReader(strings.NewReader("1\n2\n"), iotest.ErrReader(errDiskFull)))
		ch.Fails(t, err, errDiskFull, "may be stored")
		_, err = driver.Import(ctx, db, "t", "CSV", strings.NewReader("1\nx\n"))
		ch.Equal(t, serverCode(err) != 0, true)
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 0)
	}, ch.HTTP, ch.Embedded)
}
