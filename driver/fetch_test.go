package driver_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// batchFromJSON builds a batch that is released when the test ends.
func batchFromJSON(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	ch.Must(t, err)
	t.Cleanup(batch.Release)
	return batch
}

func textsOf(column arrow.Array) []string {
	texts := make([]string, column.Len())
	for i := range texts {
		texts[i] = column.ValueStr(i)
	}
	return texts
}

func TestFetchKeepsKeyOrder(t *testing.T) {
	shop, id := arrow.Field{Name: "shop name", Type: arrow.BinaryTypes.String}, arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Uint32}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE `odd table` (`shop name` LowCardinality(String), id UInt32, title String, extra Variant(String, UInt8), at DateTime)"+
			" ENGINE = MergeTree ORDER BY (`shop name`, id)")
		ch.Exec(t, db, "INSERT INTO `odd table` VALUES ('a', 1, 'a1', 1, 0), ('a', 2, 'a2', 'x', 0), ('b', 1, 'b1', NULL, 0), ('c', 1, 'c1', 1, 0), ('c', 1, 'c1', 2, 0)")
		fetcher, err := driver.NewFetcher(t.Context(), db, "odd table", "shop name", "id")
		ch.Must(t, err)
		ch.Equal(t, fetcher.Schema().NumFields(), 5)
		ch.Equal(t, fetcher.KeySchema().Field(0).Name, "shop name")

		keys := batchFromJSON(t, `[{"id": 1, "shop name": "b"}, {"id": 2, "shop name": "a"}, {"id": 1, "shop name": "b"}, {"id": 1, "shop name": "a"}]`, id, shop)
		var fetches sync.WaitGroup
		for range 4 {
			fetches.Go(func() {
				records, err := fetcher.Fetch(t.Context(), keys)
				if err != nil {
					t.Error(err)
					return
				}
				defer records.Release()
				ch.Equal(t, records.Schema().Equal(fetcher.Schema()), true)
				ch.Equal(t, textsOf(records.Column(2)), []string{"b1", "a2", "b1", "a1"})
			})
		}
		fetches.Wait()

		none, err := fetcher.Fetch(t.Context(), batchFromJSON(t, `[]`, shop, id))
		ch.Must(t, err)
		ch.Equal(t, none.NumRows(), 0)

		records, err := fetcher.Fetch(t.Context(),
			batchFromJSON(t, `[{"id": 2, "shop name": "b"}, {"id": 1, "shop name": "c"}, {"id": 1, "shop name": "a"}]`, shop, id))
		mismatch, ok := errors.AsType[*driver.KeyError](err)
		if !ok || records != nil {
			t.Fatalf("got %v and %v", records, err)
		}
		ch.Equal(t, mismatch.Missing, []int{0})
		ch.Equal(t, mismatch.Multiple, []int{1})
		ch.Equal(t, mismatch.Positions, []int{1, 1, 2})
		ch.Equal(t, textsOf(mismatch.Records.Column(2)), []string{"c1", "c1", "a1"})

		for want, wrong := range map[string]arrow.RecordBatch{
			"must be uint32": batchFromJSON(t, `[]`, shop, arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}),
			`named "id"`:     batchFromJSON(t, `[]`, shop, arrow.Field{Name: "key", Type: id.Type}),
			"1 columns":      batchFromJSON(t, `[]`, shop),
		} {
			_, err := fetcher.Fetch(t.Context(), wrong)
			ch.Fails(t, err, engine.ErrRejected, want)
		}

		ch.Exec(t, db, "ALTER TABLE `odd table` MODIFY COLUMN title Nullable(String)")
		_, err = fetcher.Fetch(t.Context(), keys)
		ch.Fails(t, err, nil, "changed")
	})
}

func TestFetchUsesTheIndex(t *testing.T) {
	tableRows, granularity := uint64(1_000_000), 512
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		tableRows, granularity = 10_000_000, 8192
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = ? "+
			"AS SELECT number AS id, toUInt32(number * 3) AS triple FROM numbers(?)", granularity, tableRows)
		fetcher, err := driver.NewFetcher(t.Context(), db, "t", "id")
		ch.Must(t, err)
		for _, n := range []uint64{100, 100_000} {
			keys := array.NewRecordBuilder(memory.DefaultAllocator, fetcher.KeySchema())
			defer keys.Release()
			var want []uint32
			for i := range n {
				id := (i * 7_654_321) % tableRows
				keys.Field(0).(*array.Uint64Builder).Append(id)
				want = append(want, uint32(3*id))
			}
			batch := keys.NewRecordBatch()
			defer batch.Release()
			var runs []engine.Summary
			records, err := fetcher.Fetch(driver.WithSummary(t.Context(), func(s engine.Summary) { runs = append(runs, s) }), batch)
			ch.Must(t, err)
			ch.Equal(t, fmt.Sprint(records.Column(1).(*array.Uint32).Uint32Values()) == fmt.Sprint(want), true)
			ch.Equal(t, len(runs), 1)
			t.Logf("%d keys read %d of %d rows", n, runs[0].ReadRows, tableRows)
			if read := runs[0].ReadRows; n == 100 && (read < n || read > tableRows/10) {
				t.Errorf("%d keys read %d of %d rows", n, read, tableRows)
			}
		}
	})
}
