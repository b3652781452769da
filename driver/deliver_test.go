package driver_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func engineBehind(t *testing.T, dsn string) engine.DeliveryI {
	t.Helper()
	config, err := driver.ParseDSN(dsn)
	ch.Must(t, err)
	connector, err := driver.NewConnector(config)
	ch.Must(t, err)
	t.Cleanup(func() { connector.Close() })
	return connector.Engine()
}

func deliverWhole(t *testing.T, e engine.DeliveryI, sql, format string) ([]byte, error) {
	t.Helper()
	stream, _, err := e.Deliver(t.Context(), engine.Request{SQL: sql, Format: format})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var frames runstream.Collector[[]byte]
	for frame, more := stream.Next(); more; frame, more = stream.Next() {
		ch.Must(t, frames.Push(frame))
	}
	return bytes.Join(frames.Data(), nil), frames.Err()
}

func TestFormatsAreOneDocument(t *testing.T) {
	const query = "SELECT number AS n, toString(n) AS s FROM numbers(3000) SETTINGS max_block_size = 100"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		delivery := engineBehind(t, e.DSN)
		get := func(format string) []byte {
			data, err := deliverWhole(t, delivery, query, format)
			ch.Must(t, err)
			return data
		}
		reader := ch.Open(t, "embedded:")
		for _, format := range strings.Fields(`CSV CSVWithNames TSV TSVRaw TSKV JSONEachRow JSONCompactEachRow JSONStringsEachRow
			JSON JSONCompact JSONColumns Values RowBinary RowBinaryWithNamesAndTypes Native Parquet ORC Avro Arrow ArrowStream`) {
			file := filepath.Join(t.TempDir(), format)
			ch.Must(t, os.WriteFile(file, get(format), 0o600))
			ch.Equal(t, format+ch.Get[string](t, reader,
				"SELECT concat(' ', count(), ' ', sum(n), ' ', countIf(s = toString(n))) FROM file(?, ?, 'n UInt64, s String')", file, format),
				format+" 3000 4498500 3000")
		}
		ch.Equal(t, json.Valid(get("JSON")), true)
		ch.Equal(t, bytes.Count(get("Markdown"), []byte("\n")), 3002)
		ch.Equal(t, bytes.Count(get("XML"), []byte("<result>")), 1)
		ch.Equal(t, bytes.Contains(get("Pretty"), []byte("999")), true)

		array, err := deliverWhole(t, delivery, query+", output_format_json_array_of_rows = 1", "JSONEachRow")
		ch.Must(t, err)
		ch.Equal(t, json.Valid(array), true)
		for _, format := range []string{"CSV", "Null"} { // blocks without output must not end the run
			_, err = deliverWhole(t, delivery, "SELECT throwIf(number = 5000) FROM numbers(9000) SETTINGS max_block_size = 100", format)
			ch.Equal(t, serverCode(err), 395)
		}
		raw, err := deliverWhole(t, delivery, "SELECT number < 500 ? '' : 'x' FROM numbers(1000) SETTINGS max_block_size = 100", "RawBLOB")
		ch.Must(t, err)
		ch.Equal(t, len(raw), 500)
	}, ch.HTTP, ch.Embedded)
	_, err := deliverWhole(t, engineBehind(t, ch.NewEngine(t, ch.Native).DSN), query, "Parquet")
	ch.Fails(t, err, engine.ErrRejected, "Parquet", "native")
}

func TestFormatClauseIsRefusedByName(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, query := range []string{
			"SELECT 1 FORMAT CSV", "SELECT 1 format `CSV` SETTINGS max_threads = 1;", "SHOW TABLES FORMAT CSV -- all",
			"SELECT 1 AS by FORMAT CSV", "SELECT 1 AS table FORMAT CSV", "SELECT 1, FORMAT CSV", "EXPLAIN SELECT 1 FORMAT CSV",
		} {
			var cell any
			err := db.QueryRow(query).Scan(&cell)
			if !strings.Contains(fmt.Sprint(err), "CSV") && (err != nil || fmt.Sprint(cell) != "1") {
				t.Errorf("%s: got %v, %v", query, cell, err)
			}
		}
	})
}

func TestLateExceptionUnderEveryCompression(t *testing.T) {
	const lookalike = "\r\n__exception__\r\nabcdefghijklmnop\r\nCode: 1. DB::Exception: x (version 1)\n38 abcdefghijklmnop\r\n__exception__\r\n"
	e := ch.NewEngine(t, ch.HTTP)
	for _, compression := range []string{"none", "lz4", "zstd", "gzip", "deflate", "br"} {
		delivery := engineBehind(t, ch.WithKeys(e.DSN, "compress="+compression))
		for _, format := range []string{"", "RowBinary", "JSONEachRow"} {
			for _, rows := range []int{10, 200_000} { // within the server's buffer, and beyond
				_, err := deliverWhole(t, delivery, fmt.Sprintf("SELECT sipHash64(number), throwIf(number = %d) FROM system.numbers "+
					"SETTINGS max_block_size = %d", rows, rows/10), format)
				if serverCode(err) != 395 {
					t.Errorf("%s, format %q, %d rows: %v", compression, format, rows, err)
				}
			}
		}
		got, err := deliverWhole(t, delivery, "SELECT '"+lookalike+"'", "RawBLOB")
		ch.Must(t, err)
		ch.Equal(t, string(got), lookalike)
	}
}
