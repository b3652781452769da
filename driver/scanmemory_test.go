package driver_test

import (
	"database/sql"
	"fmt"
	"runtime"
	"testing"
	"time"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestScannedValuesOutliveTheirBatch(t *testing.T) {
	const query = `SELECT (toString(number) AS s, toFixedString(leftPad(s, 6), 6), toLowCardinality(s), [number], [s], map(s, number),
		toIPv4(toUInt32(number)), toDecimal64(number, 2), toInt128(number), toNullable(number), s::Dynamic, [number]::Dynamic) AS x,
		toString(tuple(x)) FROM numbers(2000) SETTINGS max_block_size = 50`
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		result, err := scanAnyResult(e.Open(t), query)
		ch.Must(t, err)
		ch.Equal(t, len(result.rows), 2000)
		for _, row := range result.rows {
			if !matchesTuple(row[0], row[1].(string)) {
				t.Fatalf("got %v, want %s", row[0], row[1])
			}
		}
	})
}

func heapAfterCollection() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools empty in two cycles
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAKeptStringPinsLittle(t *testing.T) {
	const kept, every = 1500, 100
	db := ch.NewEngine(t, ch.Native).Open(t)
	for _, expr := range []string{"leftPad(toString(number), 40)", "toLowCardinality(leftPad(toString(number), 40))", "generateUUIDv4(number)"} {
		rows, err := db.Query(fmt.Sprintf("SELECT %s FROM numbers(%d)", expr, kept*every))
		ch.Must(t, err)
		values := make([]any, kept)
		for i := 0; rows.Next(); i++ {
			ch.Must(t, rows.Scan(&values[i/every]))
		}
		ch.Must(t, rows.Err())
		ch.Must(t, rows.Close())
		with := heapAfterCollection()
		clear(values)
		pinned := (with - heapAfterCollection()) / kept
		if t.Logf("%s pins %d bytes", expr, pinned); pinned > 4096+100 { // other garbage of the process counts too
			t.Error("that is more than 4 KiB")
		}
		runtime.KeepAlive(values)
	}
}

func TestMixedRowsScanWithFewAllocations(t *testing.T) {
	const count = 300_000
	db := ch.NewEngine(t, ch.Native).Open(t)
	rows, err := db.Query(`SELECT number, toInt32(number), number / 3, leftPad(toString(number), 30), toLowCardinality(toString(number % 10)),
		fromUnixTimestamp64Milli(toInt64(number)), if(number % 3, toInt64(number), NULL) FROM numbers(?)`, count)
	ch.Must(t, err)
	defer rows.Close()
	var before, after runtime.MemStats
	dest, scanned := []any{new(uint64), new(int32), new(float64), new(string), new(string), new(time.Time), new(sql.NullInt64)}, 0
	runtime.ReadMemStats(&before)
	for ; rows.Next(); scanned++ {
		ch.Must(t, rows.Scan(dest...))
	}
	runtime.ReadMemStats(&after)
	ch.Must(t, rows.Err())
	ch.Equal(t, scanned, count)
	limit := 0.05
	if !hasScanColumn {
		limit = 2 // database/sql's own conversions
	}
	perRow := float64(after.Mallocs-before.Mallocs) / count
	if t.Logf("%.4f allocations a row", perRow); perRow > limit {
		t.Errorf("want at most %v", limit)
	}
}
