package embedded_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/embedded"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

func scratch(t *testing.T, settings map[string]string) *embedded.Engine {
	t.Helper()
	e, err := embedded.New(embedded.Config{Config: engine.Config{Settings: settings}})
	ch.Must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func TestInsertsLeaveStandardInputAlone(t *testing.T) {
	const waiting = "(99, 'stdin')\n"
	if os.Getenv(childVar) == "" {
		cmd := child(t, "stdin")
		cmd.Stdin = strings.NewReader(waiting)
		passes(t, cmd)

		silent, writer, err := os.Pipe() // on which a read would block
		ch.Must(t, err)
		defer silent.Close()
		defer writer.Close()
		cmd = child(t, "silent")
		cmd.Stdin = silent
		passes(t, cmd)
		return
	}
	e, file := scratch(t, nil), filepath.Join(t.TempDir(), "rows.csv")
	ch.Must(t, os.WriteFile(file, []byte("1,a\n"), 0o600))
	for _, c := range insertForms(file) {
		checkInsert(t, e, c)
	}
	_, err := deliver(t, e, engine.Request{SQL: "INSERT INTO t FROM INFILE '" + file + "' FORMAT CSV"})
	ch.Fails(t, err, engine.ErrRejected, "file(")
	if os.Getenv(childVar) == "silent" {
		return
	}
	left, err := io.ReadAll(os.Stdin)
	ch.Must(t, err)
	ch.Equal(t, string(left), waiting)
}

type insertForm struct{ sql, want string }

func insertForms(file string) []insertForm {
	return []insertForm{
		{"INSERT INTO t VALUES (1, 'a')", "1\ta\n"},
		{"insert into t values (1, 'a'), (1 + 1, upper('b')); -- done", "1\ta\n2\tB\n"},
		{"INSERT INTO t (n) SETTINGS max_threads = 1 VALUES (1)", "1\tunset\n"},
		{"INSERT INTO t VALUES (1, DEFAULT), (2, 'DEFAULT'), (3, default), (4, NULL)", "1\tunset\n2\tDEFAULT\n3\tunset\n4\tunset\n"},
		{"INSERT INTO t VALUES ({n:UInt8}, {s:String})", "1\tit\\'s\n"},
		{"INSERT INTO t VALUES ({n:UInt8} + 1, DEFAULT)", "2\tunset\n"},
		{"INSERT INTO {table:Identifier} VALUES (1, 'a')", "1\ta\n"},
		{"INSERT INTO {table:Identifier} FORMAT CSV 1,a", "1\ta\n"},
		{"INSERT INTO t FORMAT Values (1, 'a')", "1\ta\n"},
		{"INSERT INTO t FORMAT CSV\n1,a;b\n2,{n:UInt8}\n", "1\ta;b\n2\t{n:UInt8}\n"},
		{`INSERT INTO t FORMAT JSONEachRow {"n":1}`, "1\tunset\n"},
		{"INSERT INTO t (n, s) FORMAT TSV\n1\t\\N\n", "1\tunset\n"},
		{"INSERT INTO t VALUES (1, (SELECT {s:String}))", "1\tit\\'s\n"},
		{"INSERT INTO t SELECT 1, 'a'", "1\ta\n"},
		{"INSERT INTO t SELECT * FROM values((1, 'a'))", "1\ta\n"},
		{"WITH 1 AS one INSERT INTO t SELECT one, {s:String}", "1\tit\\'s\n"},
		{"INSERT INTO t SELECT x + 1, 'a' FROM input('x UInt8') FORMAT CSV\n1\n2", "2\ta\n3\ta\n"},
		{"INSERT INTO t SELECT x + {n:UInt8}, 'a' FROM input('x UInt8') FORMAT Values (1)", "2\ta\n"},
		{"INSERT INTO t SELECT * FROM input('n UInt8, s String') SETTINGS format_csv_delimiter = '|' FORMAT CSV 1|a", "1\ta\n"},
		{"INSERT INTO t SELECT * FROM file('" + file + "')", "1\ta\n"},
		{"INSERT INTO FUNCTION null('n UInt8, s String') VALUES (1, 'a')", ""},
	}
}

func checkInsert(t *testing.T, e engine.DeliveryI, c insertForm) {
	t.Helper()
	_, err := deliver(t, e, engine.Request{SQL: "CREATE OR REPLACE TABLE t (n UInt8, s String DEFAULT 'unset') ENGINE = Memory"})
	ch.Must(t, err)
	_, err = deliver(t, e, engine.Request{SQL: c.sql, Params: map[string]string{"n": "1", "s": "it's", "table": "t"}})
	got, _ := deliver(t, e, engine.Request{SQL: "SELECT * FROM t ORDER BY n", Format: "TSV"})
	if err != nil || got != c.want {
		t.Errorf("%s: stored %q, want %q; error: %v", c.sql, got, c.want, err)
	}
}

func TestFailedRunLeavesNoOutput(t *testing.T) {
	session, err := scratch(t, nil).OpenSession(t.Context())
	ch.Must(t, err)
	defer session.Close()
	for _, format := range []string{"", "CSV", "JSON", "Parquet", "Pretty"} {
		_, err := deliver(t, session, engine.Request{Format: format,
			SQL: "SELECT number, throwIf(number = 5000) FROM numbers(9000) SETTINGS max_block_size = 100"})
		ch.Fails(t, err, nil, "395")
		for _, next := range []string{"CSV", "CSVWithNames"} {
			got, err := deliver(t, session, engine.Request{SQL: "SELECT 7 AS n", Format: next})
			ch.Must(t, err)
			ch.Equal(t, strings.TrimPrefix(got, "\"n\"\n"), "7\n")
		}
	}
}

// A result that is not whole must have an error, wherever the blow strikes.
func TestStoppedRunNeverPassesAsComplete(t *testing.T) {
	const total = 400_000
	const sorted = "SELECT number FROM numbers(400000) ORDER BY -number SETTINGS max_block_size = 20000, log_comment = 'victim'"
	db := ch.Open(t, "embedded:")
	kill := func(sql string) func() { return func() { ch.Exec(t, db, sql) } }
	outlast := func() { time.Sleep(220 * time.Millisecond) }
	ctx, id := t.Context(), ""
	for _, c := range []struct {
		name, sql string
		strike    func()
	}{
		{"KILL", sorted, kill("KILL QUERY WHERE Settings['log_comment'] = 'victim' ASYNC")},
		{"Kill", sorted, func() { ch.Must(t, driver.Kill(t.Context(), db, id)) }},
		{"max_execution_time", sorted + ", max_execution_time = 0.2", outlast},
		{"nested max_execution_time", "(" + sorted + ", max_execution_time = 0.2)", outlast},
	} {
		for _, after := range []int{1, total - 70_000, total - 1} {
			id = runid.Mint()
			read, err := readRows(driver.WithRunID(ctx, id), db, c.sql, after, c.strike)
			if err == nil && read != total {
				t.Errorf("%s after row %d: %d of %d rows and no error", c.name, after, read, total)
			}
		}
	}
	read, err := readRows(ctx, db, sorted, 1, kill("KILL QUERY WHERE Settings['log_comment'] = 'victim' TEST"))
	ch.Must(t, err)
	ch.Equal(t, read, total)
	read, err = readRows(ctx, db, sorted, 1, kill("KILL QUERY WHERE Settings['log_comment'] = 'another'"))
	ch.Must(t, err)
	ch.Equal(t, read, total)
}

func readRows(ctx context.Context, db *sql.DB, query string, after int, strike func()) (read int, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		if read++; read == after {
			strike()
		}
	}
	return read, rows.Err()
}

func TestSettingsAreRestored(t *testing.T) {
	conn := session(t, "max_block_size=111")
	check := func(options map[string]string, clause, want string) {
		t.Helper()
		var got string
		ch.Must(t, conn.QueryRowContext(driver.WithSettings(t.Context(), options),
			"SELECT concat(toString(getSetting('max_block_size')), ' ', getSetting('log_comment'))"+clause).Scan(&got))
		ch.Equal(t, got, want)
	}
	both := map[string]string{"max_block_size": "222", "log_comment": "run"}
	check(both, "", "222 run")
	check(nil, "", "111 ")
	check(nil, " SETTINGS max_block_size = 333, log_comment = 'clause'", "333 clause")
	check(nil, "", "111 ")
	_, err := conn.ExecContext(driver.WithSettings(t.Context(), map[string]string{"log_comment": "bad", "max_threads": "many"}), "SELECT 1")
	ch.Fails(t, err, nil, "many")
	_, err = conn.ExecContext(t.Context(), "SELECT throwIf(1) SETTINGS log_comment = 'failed'")
	ch.Fails(t, err, nil, "395")
	ch.Exec(t, conn, "CREATE TABLE t (n UInt8) ENGINE = Memory; INSERT INTO t SETTINGS log_comment = 'insert' VALUES (1)")
	check(nil, "", "111 ")
	ch.Exec(t, conn, "SET max_block_size = 444, log_comment = 'it''s'")
	check(both, "", "222 run")
	check(nil, "", "444 it's")

	ch.Exec(t, conn, "SET max_partitions_to_read = -2")
	ch.Exec(t, conn, "SET additional_table_filters = {'t': 'n > 1'}")
	_, err = conn.ExecContext(driver.WithSettings(t.Context(), map[string]string{"max_partitions_to_read": "5", "additional_table_filters": "{}"}), "SELECT 1")
	ch.Must(t, err)
	ch.Equal(t, ch.Get[int](t, conn, "SELECT getSetting('max_partitions_to_read')"), -2)
	ch.Equal(t, ch.Get[int](t, conn, "SELECT count() FROM t"), 0)
}

func TestReadOnly(t *testing.T) {
	const zoned = "SELECT toDateTime(0, 'Asia/Tokyo')"
	dir := t.TempDir()
	writer := ch.Open(t, "embedded:"+dir)
	writer.SetMaxOpenConns(1)
	ch.Exec(t, writer, "CREATE TABLE t ENGINE = Memory AS SELECT 7 AS n")
	ids := make([]int, 60_000)
	for i := range ids {
		ids[i] = i
	}
	check := func(ctx context.Context, db ch.DB) {
		t.Helper()
		var n int
		var at time.Time
		_, err := db.ExecContext(ctx, "INSERT INTO t VALUES (1)")
		ch.Fails(t, err, nil, "READONLY")
		_, err = db.ExecContext(ctx, "DROP TABLE t")
		ch.Fails(t, err, nil, "READONLY")
		ch.Must(t, db.QueryRowContext(ctx, zoned).Scan(&at))
		ch.Equal(t, at.Hour(), 9)
		ch.Fails(t, db.QueryRowContext(ctx, "SELECT n FROM t WHERE n = 0").Scan(&n), sql.ErrNoRows)
		ch.Must(t, db.QueryRowContext(ctx, "SELECT sum(n) FROM t WHERE n IN (?)", ids).Scan(&n))
		ch.Equal(t, n, 7)
		_, err = db.ExecContext(ctx, "SELECT 1")
		ch.Must(t, err)
	}
	for _, level := range []string{"1", "2"} {
		check(t.Context(), ch.Open(t, "embedded:"+dir+"?max_threads=2&readonly="+level))
		check(driver.WithSettings(t.Context(), map[string]string{"readonly": level}), writer)
		ch.Exec(t, writer, "TRUNCATE t; INSERT INTO t VALUES (7)")
	}
	conn, err := writer.Conn(t.Context())
	ch.Must(t, err)
	defer conn.Close()
	ch.Exec(t, conn, "SET readonly = 1")
	_, err = conn.ExecContext(t.Context(), "INSERT INTO t VALUES (1)")
	ch.Fails(t, err, nil, "READONLY")
	ch.Equal(t, ch.Get[time.Time](t, conn, zoned).Hour(), 9)
}

// The engine reads Native with binary type names, which nothing else expects.
func TestNativeThatLeavesTheEngineNamesItsTypes(t *testing.T) {
	const one = "SELECT toUInt8(7) AS n"
	const native = "\x01\x01\x01n\x05UInt8\x07"
	conn, dir := session(t), t.TempDir()
	for i, sql := range []string{
		"INSERT INTO FUNCTION file('%s', Native) " + one,
		"INSERT INTO FUNCTION file('%s', Native, 'n UInt8') VALUES (7)",
		one + " INTO OUTFILE '%s'",
		"CREATE TABLE a (n UInt8) ENGINE = File(Native, '%s'); SELECT * FROM a; INSERT INTO a VALUES (7)",
		"CREATE TABLE b ENGINE = File(Native, '%s') AS " + one,
	} {
		file := filepath.Join(dir, fmt.Sprint(i, ".native"))
		ch.Must(t, os.WriteFile(file, nil, 0o600))
		if i == 2 {
			ch.Must(t, os.Remove(file))
		}
		ch.Exec(t, conn, fmt.Sprintf(sql, file))
		written, err := os.ReadFile(file)
		if err != nil || string(written) != native {
			t.Errorf("%s: wrote %q, %v", sql, written, err)
		}
		ch.Equal(t, ch.Get[int](t, conn, "SELECT n FROM file(?, Native)", file), 7)
	}
	got, err := deliver(t, scratch(t, nil), engine.Request{SQL: one, Format: "Native"})
	ch.Must(t, err)
	ch.Equal(t, got, native)
	ch.Equal(t, ch.Get[string](t, conn, "SELECT formatRow('RowBinaryWithNamesAndTypes', toUInt8(7) AS n)")[:9], "\x01\x01n\x05UInt8")
}

func TestRemoteServer(t *testing.T) {
	server := ch.New(t)
	server.Query(t, "CREATE TABLE t (n UInt8, at DateTime('Asia/Tokyo')) ENGINE = Memory AS SELECT 7, 0")
	conn, remote := session(t, "receive_timeout=5"), "remote('"+server.NativeAddr+"', default.t)"
	ch.Exec(t, conn, "INSERT INTO FUNCTION "+remote+" VALUES (1, 0)")
	ch.Equal(t, server.Query(t, "SELECT sum(n) FROM t"), "8")
	ch.Equal(t, ch.Get[int](t, conn, "SELECT sum(n) FROM "+remote), 8)
	ch.Equal(t, ch.Get[time.Time](t, conn, "SELECT at FROM "+remote).Hour(), 9)
	ch.Equal(t, ch.Get[int](t, conn, "SELECT sum(n) FROM "+remote+" WHERE n GLOBAL IN (SELECT number FROM numbers(5))"), 1)
	ch.Exec(t, conn, "CREATE VIEW v AS SELECT * FROM "+remote+"; CREATE TABLE copy ENGINE = Memory AS SELECT * FROM v")
	ch.Equal(t, ch.Get[int](t, conn, "SELECT sum(n) FROM (SELECT n FROM v UNION ALL SELECT n FROM copy)"), 16)
	ch.Equal(t, ch.Get[time.Time](t, conn, "SELECT at FROM copy").Hour(), 9)
}

func TestStoredViewOfRemoteServer(t *testing.T) {
	dsn := "embedded:" + t.TempDir()
	db := ch.Open(t, dsn)
	ch.Exec(t, db, "CREATE VIEW v AS SELECT * FROM remote('"+ch.New(t).NativeAddr+"', numbers(3))")
	ch.Must(t, db.Close())
	ch.Equal(t, ch.Get[int](t, ch.Open(t, dsn), "SELECT sum(number) FROM v"), 3)
}
