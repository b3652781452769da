package driver_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

type reading struct {
	ID      int
	Sensor  *string `db:"device"`
	TakenAt string
	Tags    []string
	Double  int
}

const readingsTable = `CREATE TABLE readings (id UInt32, device LowCardinality(String) DEFAULT 'unknown', taken_at DateTime,
	tags Array(String), double UInt64 MATERIALIZED 2 * id, site String DEFAULT 'home') ENGINE = MergeTree ORDER BY id`

// readings yields n rows, and lets change alter each.
func readings(n int, change func(*reading)) iter.Seq[reading] {
	return func(yield func(reading) bool) {
		for i := range n {
			r := reading{ID: i, TakenAt: "2024-01-02 03:04:05", Tags: []string{"some text to fill several blocks"}}
			if i%2 == 0 {
				r.Sensor = new("probe")
			}
			if change(&r); !yield(r) {
				return
			}
		}
	}
}

func TestInsertStreamsStructs(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, readingsTable)
		for _, rows := range []int{0, 3, 60_000} {
			ch.Exec(t, db, "TRUNCATE TABLE readings")
			n, err := driver.Insert(t.Context(), db, "readings", readings(rows, func(*reading) {}))
			ch.Must(t, err)
			ch.Equal(t, n, int64(rows))
			ch.Equal(t, ch.Get[int](t, db, `SELECT uniqExact(id) FROM readings WHERE device = if(id % 2, 'unknown', 'probe')
				AND toString(taken_at) = '2024-01-02 03:04:05' AND double = 2 * id AND site = 'home' AND length(tags) = 1`), rows)
		}

		ch.Exec(t, db, "CREATE TABLE `one.column` (v Nullable(Int8)) ENGINE = Memory")
		_, err := driver.Insert(t.Context(), db, "`one.column`", slices.Values([]*int{new(-5), nil}))
		ch.Must(t, err)
		_, err = driver.Insert(t.Context(), db, "`one.column`", slices.Values([]*struct{ V sql.NullInt16 }{{sql.NullInt16{Int16: 7, Valid: true}}}))
		ch.Must(t, err)
		ch.Equal(t, ch.Get[string](t, db, "SELECT toString(arraySort(groupArray([v]))) FROM `one.column`"), "[[-5],[7],[NULL]]")
	})
}

func TestFailedInsertSaysWhatMayBeStored(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, ctx := e.Open(t), t.Context()
		ch.Exec(t, db, readingsTable)
		breakAt := func(id int) func(*reading) {
			return func(r *reading) {
				if r.ID == id {
					r.ID = -1
				}
			}
		}
		_, err := driver.Insert(ctx, db, "readings", readings(10, breakAt(4)))
		ch.Fails(t, err, engine.ErrRejected, "row 5", `"id"`)

		_, err = driver.Insert(ctx, db, "readings", readings(90_000, breakAt(80_000)))
		ch.Fails(t, err, nil, "row 80001", "earlier blocks may be stored")
		ch.Equal(t, errors.Is(err, engine.ErrRejected) || errors.Is(err, engine.ErrNotSent), false)

		cancellable, cancel := context.WithCancel(ctx)
		_, err = driver.Insert(cancellable, db, "readings", readings(1<<30, func(r *reading) {
			if r.ID == 80_000 {
				cancel()
			}
		}))
		ch.Fails(t, err, context.Canceled, "may be stored")

		func() {
			defer func() { ch.Equal(t, recover(), any("boom")) }()
			_, _ = driver.Insert(ctx, db, "readings", readings(90_000, func(r *reading) {
				if r.ID == 80_000 {
					panic("boom")
				}
			}))
		}()
		awaitGone(t, db, "INSERT INTO `readings`")
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM readings"), 0) // none reached a whole part

		_, err = driver.Insert(ctx, db, "readings", slices.Values([]struct{ ID, Stray int }{{}}))
		ch.Fails(t, err, engine.ErrRejected, "Stray")
		_, err = driver.Insert(ctx, db, "readings (id) SELECT 1 --", slices.Values([]int{1}))
		ch.Equal(t, serverCode(err), 60)

		ch.Exec(t, db, "CREATE TABLE picky (id UInt32, CONSTRAINT small CHECK id < 5) ENGINE = Memory")
		small := driver.WithSettings(ctx, map[string]string{"min_insert_block_size_rows": "1000"})
		_, err = driver.Insert(small, db, "picky", func(yield func(uint32) bool) {
			for n := uint32(0); n < 5e6 && yield(n); n++ {
			}
		})
		ch.Equal(t, serverCode(err), 469)
	})
}

func TestInsertArrowFromOtherProducers(t *testing.T) {
	dictionary := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	record := arrow.StructOf(arrow.Field{Name: "b", Type: arrow.BinaryTypes.LargeString}, arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int64})
	cases := []struct {
		from                arrow.DataType
		json, column, wants string // the first value is sliced off; a want in ! is part of an error
	}{
		{arrow.PrimitiveTypes.Int64, `[9, 1, -2]`, "Int64", "[1,-2]"},
		{arrow.PrimitiveTypes.Int64, `[999, 1, null]`, "UInt8 DEFAULT 7", "[1,7]"},
		{arrow.PrimitiveTypes.Int64, `[0, 1, 300]`, "UInt8", "!row 2"},
		{arrow.FixedWidthTypes.Float16, `[0, 1.5, 2]`, "Float64", "[1.5,2]"},
		{arrow.FixedWidthTypes.Boolean, `[false, true, false]`, "UInt8", "[1,0]"},
		{arrow.BinaryTypes.LargeString, `["", "a", "b"]`, "LowCardinality(String)", "['a','b']"},
		{arrow.BinaryTypes.StringView, `["", "longer than twelve bytes", null]`, "Nullable(String)", "['longer than twelve bytes',NULL]"},
		{dictionary, `["b", "a", "b"]`, "Enum8('a' = 5, 'b' = 6)", "['a','b']"},
		{arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int8), `[1, 1, 2]`, "Int16", "[1,2]"},
		{&arrow.TimestampType{Unit: arrow.Microsecond}, `[0, 1500000, -1000]`, "DateTime64(3, 'UTC')", "['1970-01-01 00:00:01.500','1969-12-31 23:59:59.999']"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "+09:00"}, `[0, 54000, 0]`, "Date", "['1970-01-02','1970-01-01']"},
		{arrow.FixedWidthTypes.Timestamp_s, `[0, 0, -1]`, "DateTime", "!out of range"},
		{arrow.FixedWidthTypes.Date64, `[0, 86400000, 0]`, "Date32", "['1970-01-02','1970-01-01']"},
		{arrow.FixedWidthTypes.Time32ms, `[0, 61500, 0]`, "Time64(6)", "['00:01:01.500000','00:00:00.000000']"},
		{&arrow.Decimal128Type{Precision: 10, Scale: 1}, `["0", "1.5", "-2"]`, "Decimal(9, 3)", "[1.5,-2]"},
		{&arrow.Decimal128Type{Precision: 10, Scale: 1}, `["0", "1.5", "-2"]`, "Int8", "!lose digits"},
		{arrow.LargeListOf(dictionary), `[["x"], ["a", "b"], null]`, "Array(String)", "[['a','b'],[]]"},
		{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), `[[0, 0], [1, 2], [3, 4]]`, "Array(Float32)", "[[1,2],[3,4]]"},
		{arrow.ListOf(arrow.PrimitiveTypes.Int8), `[[], [1], [null]]`, "Array(Int8)", "!Nullable"},
		{arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8), `[[{"key": "x", "value": 0}], [{"key": "k", "value": 1}], []]`, "Map(String, UInt8)", "[{'k':1},{}]"},
		{record, `[{"a": 0, "b": ""}, {"a": 1, "b": "x"}, {"a": 2, "b": "y"}]`, "Tuple(a UInt8, b String)", "[(1,'x'),(2,'y')]"},
		{record, `[null, null, null]`, "String", "!does not convert"},
		{arrow.FixedWidthTypes.MonthInterval, `[null, null, null]`, "Int32", "!does not convert"},
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, c := range cases {
			mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
			whole, _, err := array.FromJSON(mem, c.from, strings.NewReader(c.json))
			ch.Must(t, err)
			sliced := array.NewSlice(whole, 1, 3)
			batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "v", Type: c.from}}, nil), []arrow.Array{sliced}, 2)
			reader, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
			ch.Must(t, err)

			ch.Exec(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c.column+") ENGINE = Memory")
			_, err = driver.InsertArrow(t.Context(), db, "t", reader)
			if reason, refused := strings.CutPrefix(c.wants, "!"); refused {
				ch.Fails(t, err, engine.ErrRejected, `"v"`, reason)
			} else if err != nil {
				t.Errorf("%s into %s: %v", c.from, c.column, err)
			} else {
				ch.Equal(t, ch.Get[string](t, db, "SELECT toString(groupArray(tuple(v)).1) FROM t"), c.wants)
			}
			for _, held := range []interface{ Release() }{whole, sliced, batch, reader} {
				held.Release()
			}
			mem.AssertSize(t, 0)
		}
	})
}

func TestInsertArrowFromParquet(t *testing.T) {
	db, ctx := ch.NewEngine(t, ch.Embedded).Open(t), t.Context()
	const source = "SELECT number AS n, toString(n) AS s, toDateTime64(n, 6, 'UTC') AS at, [n, NULL] AS list FROM numbers(50000)"
	var data bytes.Buffer
	_, err := driver.Export(ctx, db, &data, "Parquet", source)
	ch.Must(t, err)
	parquet, err := file.NewParquetReader(bytes.NewReader(data.Bytes()))
	ch.Must(t, err)
	columns, err := pqarrow.NewFileReader(parquet, pqarrow.ArrowReadProperties{BatchSize: 7000}, memory.DefaultAllocator)
	ch.Must(t, err)
	reader, err := columns.GetRecordReader(ctx, nil, nil)
	ch.Must(t, err)
	defer reader.Release()

	ch.Exec(t, db, "CREATE TABLE t ENGINE = Memory EMPTY AS "+source)
	n, err := driver.InsertArrow(ctx, db, "t", reader)
	ch.Must(t, err)
	ch.Equal(t, n, 50000)
	const digest = "SELECT sum(cityHash64(toString(tuple(*)))) FROM "
	ch.Equal(t, ch.Get[uint64](t, db, digest+"t"), ch.Get[uint64](t, db, digest+"("+source+")"))
}

// Our own Arrow is also what inputs and the fetcher are built from.
func TestArrowCopiesEveryFamily(t *testing.T) {
	const structure = "i Int256, u UInt128, b Bool, d Decimal(9, 2), w Decimal(76, 30), s FixedString(3), id UUID, " +
		"e Nullable(Enum16('a' = -300, 'b' = 7)), v4 IPv4, v6 IPv6, day Date, old Date32, at DateTime('Asia/Tokyo'), p7 DateTime64(7), " +
		"lc LowCardinality(Nullable(String)), a Array(Array(Nullable(Int8))), m Map(String, Tuple(x UUID, y Array(Float64)))"
	const source = "SELECT *, toBFloat16(toUInt8(u) / 3) AS f, CAST(a[1], 'Dynamic') AS dyn, if(b, CAST(s, 'Variant(FixedString(3), IPv4)'), CAST(v4, 'Variant(FixedString(3), IPv4)')) AS var, " +
		`CAST('{"k":{"n":' || toString(toUInt8(u)) || '}}', 'JSON') AS j, CAST((1.5, toUInt8(u)), 'Point') AS pt, ` +
		"CAST([1, toUInt8(u)], 'QBit(Float32, 2)') AS q, CAST(toUInt16(u), 'Time64(2)') AS span FROM generateRandom({s:String}, 7, 5, 3) LIMIT 5000"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, ctx := e.Open(t), t.Context()
		ch.Exec(t, db, "CREATE TABLE original ENGINE = Memory AS "+source, sql.Named("s", structure))
		ch.Exec(t, db, "CREATE TABLE copy AS original")
		reader, err := driver.QueryArrow(ctx, db, "SELECT * FROM original")
		ch.Must(t, err)
		defer reader.Release()
		_, err = driver.InsertArrow(ctx, db, "copy", reader)
		ch.Must(t, err)
		const digest = "SELECT sum(cityHash64(formatRow('TSV', *))) FROM "
		want := ch.Get[uint64](t, db, digest+"original")
		ch.Equal(t, ch.Get[uint64](t, db, digest+"copy"), want)

		again, err := driver.QueryArrow(ctx, db, "SELECT * FROM original SETTINGS max_block_size = 1000")
		ch.Must(t, err)
		defer again.Release()
		var batches []arrow.RecordBatch
		for again.Next() {
			batches = append(batches, again.RecordBatch().NewSlice(0, 10), again.RecordBatch().NewSlice(10, again.RecordBatch().NumRows()))
		}
		var got uint64
		ch.Must(t, db.QueryRowContext(driver.WithInput(ctx, "given", batches...), digest+"given").Scan(&got))
		ch.Equal(t, got, want)
	})
}

func TestInsertJoinsATransaction(t *testing.T) {
	db := ch.NewEngine(t, ch.Embedded).Open(t)
	ch.Exec(t, db, "CREATE TABLE t (at DateTime) ENGINE = Memory")
	rows := slices.Values([]time.Time{time.Unix(1, 0)})
	readOnly, err := db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	ch.Must(t, err)
	_, err = driver.Insert(t.Context(), readOnly, "t", rows)
	ch.Fails(t, err, engine.ErrRejected, "read-only")
	ch.Must(t, readOnly.Rollback())

	tx, err := db.Begin()
	ch.Must(t, err)
	_, err = driver.Insert(t.Context(), tx, "t", rows)
	ch.Must(t, err)
	ch.Fails(t, tx.Rollback(), driver.ErrNotRolledBack)
	ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 1)
}
