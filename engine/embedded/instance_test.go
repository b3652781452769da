package embedded_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestConfigFileInWorkingDirectoryIsIgnored(t *testing.T) {
	t.Chdir(t.TempDir())
	ch.Must(t, os.WriteFile("config.xml", []byte("<not-clickhouse"), 0o600))
	ch.Equal(t, ch.Get[int](t, ch.Open(t, "embedded:"), "SELECT 7"), 7)
	entries, err := os.ReadDir(".")
	ch.Must(t, err)
	ch.Equal(t, len(entries), 1)
}

func TestSpellingsOfOneDirectory(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	const name = "my data é=1"
	ch.Exec(t, ch.Open(t, "embedded:"+name), "CREATE TABLE t ENGINE = Memory AS SELECT 7 AS n")
	ch.Must(t, os.Symlink(name, "link"))
	for _, dir := range []string{name + "/", "./" + name, "link", filepath.Join(root, name), "//" + root + "//" + name + "/."} {
		ch.Equal(t, ch.Get[int](t, ch.Open(t, "embedded:"+dir), "SELECT n FROM t"), 7)
	}
}

func TestRelativeDirectoryIsFixedAtOpen(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	db := ch.Open(t, "embedded:data")
	t.Chdir(t.TempDir())
	ch.Must(t, db.Ping())
	_, err := os.Stat(filepath.Join(root, "data"))
	ch.Must(t, errors.Join(err, db.Close()))
}

func TestSecondDirectory(t *testing.T) {
	first, second := t.TempDir(), filepath.Join(t.TempDir(), "second")
	held, waiting := ch.Open(t, "embedded:"+first), ch.Open(t, "embedded:"+second)
	ch.Must(t, held.Ping())
	ch.Fails(t, waiting.Ping(), nil, filepath.Base(first), "second", "close every sql.DB")
	ch.Fails(t, ch.Open(t, "embedded:").Ping(), nil, "scratch", "close every sql.DB")
	ch.Must(t, held.Close())
	ch.Must(t, waiting.Ping())
}

func TestDirectoryThatIsAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "data.db")
	ch.Must(t, os.WriteFile(file, nil, 0o600))
	ch.Fails(t, ch.Open(t, "embedded:"+file).Ping(), nil, "data.db", "not a directory")
}

func TestMissingLibrary(t *testing.T) {
	if os.Getenv(childVar) != "" {
		ch.Fails(t, ch.Open(t, "embedded:").Ping(), nil, "CHDB_LIB_PATH", "go run", "driver/embedded/install")
		return
	}
	junk := filepath.Join(t.TempDir(), "libchdb.so")
	ch.Must(t, os.WriteFile(junk, []byte("no library"), 0o600))
	for _, path := range []string{junk + ".absent", junk} {
		cmd := child(t, "missing")
		cmd.Env = append(cmd.Env, "CHDB_LIB_PATH="+path)
		passes(t, cmd)
	}
}

func TestNilDereferenceStillPanics(t *testing.T) {
	db := ch.Open(t, "embedded:")
	ch.Exec(t, db, "SELECT sum(number) FROM numbers(100000)")
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("no run-time panic")
		}
	}()
	absent := map[string]*int{}
	t.Log(*absent["key"])
}

func TestStackTraceTableIsAbsent(t *testing.T) {
	dir := "embedded:" + t.TempDir()
	for _, dsn := range []string{"embedded:", dir, dir} {
		db := ch.Open(t, dsn)
		_, err := db.Exec("SELECT * FROM system.stack_trace")
		ch.Fails(t, err, nil, "UNKNOWN_TABLE")
		ch.Must(t, db.Close())
	}
}

func TestDataOutlivesAnEmptyPool(t *testing.T) {
	db := ch.Open(t, "embedded:")
	db.SetMaxIdleConns(0)
	ch.Exec(t, db, "CREATE TABLE t ENGINE = Memory AS SELECT 7 AS n")
	ch.Equal(t, db.Stats().OpenConnections, 0)
	ch.Equal(t, ch.Get[int](t, db, "SELECT n FROM t"), 7)
}

func TestScratchDatabases(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	a, b := ch.Open(t, "embedded:"), ch.Open(t, "embedded:")
	ch.Exec(t, a, "CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n")
	ch.Exec(t, b, "CREATE TABLE t ENGINE = MergeTree ORDER BY n AS SELECT 2 AS n")
	ch.Equal(t, ch.Get[int](t, a, "SELECT sum(n) FROM t"), 1)
	name := ch.Get[string](t, a, "SELECT currentDatabase()")
	ch.Must(t, a.Close())
	ch.Equal(t, ch.Get[int](t, b, "SELECT count() FROM system.databases WHERE name = ?", name), 0)
	ch.Equal(t, ch.Get[int](t, b, "SELECT sum(n) FROM t"), 2)
	ch.Must(t, b.Close())
	left, err := os.ReadDir(temp)
	ch.Must(t, err)
	ch.Equal(t, len(left), 0)
}

// fill creates one of each kind of table in two databases, and stores the rows 1 and 2.
func fill(t *testing.T, db ch.DB) {
	t.Helper()
	ch.Exec(t, db, "CREATE DATABASE other")
	for _, prefix := range []string{"", "other."} {
		ch.Exec(t, db, fmt.Sprintf(`
			CREATE TABLE %[1]st (n UInt32) ENGINE = MergeTree ORDER BY n;
			CREATE TABLE %[1]ssink (n UInt32) ENGINE = Log;
			CREATE VIEW %[1]sv AS SELECT n FROM %[1]st;
			CREATE MATERIALIZED VIEW %[1]sinside ENGINE = MergeTree ORDER BY n AS SELECT n FROM %[1]st;
			CREATE MATERIALIZED VIEW %[1]sfeed TO %[1]ssink AS SELECT n FROM %[1]st;
			INSERT INTO %[1]st VALUES (1)`, prefix))
		ch.Exec(t, db, "INSERT INTO "+prefix+"t VALUES (?)", 2)
	}
}

// reopen checks what fill stored, and that the materialized views are still fed.
func reopen(t *testing.T, dir string) {
	t.Helper()
	db := ch.Open(t, "embedded:"+dir)
	for _, prefix := range []string{"", "other."} {
		ch.Exec(t, db, "INSERT INTO "+prefix+"t VALUES (4)")
		for _, table := range []string{"t", "v", "inside", "sink"} {
			if sum := ch.Get[int](t, db, "SELECT sum(n) FROM "+prefix+table); sum != 7 {
				t.Errorf("%s%s sums to %d, want 7", prefix, table, sum)
			}
		}
	}
	ch.Equal(t, ch.Get[string](t, ch.Open(t, "embedded:"+dir+"?database=other"), "SELECT currentDatabase()"), "other")
	ch.Fails(t, ch.Open(t, "embedded:"+dir+"?database=absent").Ping(), nil, "absent")
}

func TestRowsSurviveReopening(t *testing.T) {
	dir := t.TempDir()
	db := ch.Open(t, "embedded:"+dir)
	fill(t, db)
	ch.Must(t, db.Close())
	reopen(t, dir)
}

func TestRowsSurviveKillAndDirectoryIsLockedUntilThen(t *testing.T) {
	if dir := os.Getenv(childVar); dir != "" {
		db := ch.Open(t, "embedded:"+dir)
		fill(t, db)
		ch.Exec(t, db, "CREATE TABLE acked (n UInt32) ENGINE = MergeTree ORDER BY n")
		for n := 1; ; n++ {
			ch.Exec(t, db, "INSERT INTO acked VALUES (?)", n)
			fmt.Println(n)
		}
	}
	dir := t.TempDir()
	cmd := child(t, dir)
	output, err := cmd.StdoutPipe()
	ch.Must(t, err)
	ch.Must(t, cmd.Start())
	acked := 0
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if acked++; lines.Text() != fmt.Sprint(acked) {
			t.Error(lines.Text())
		}
		if acked == 10 {
			ch.Fails(t, ch.Open(t, "embedded:"+dir).Ping(), nil, "locked by another process", "stop that process")
			ch.Must(t, cmd.Process.Kill())
		}
	}
	ch.Fails(t, cmd.Wait(), nil, "killed")
	reopen(t, dir)
	ch.Equal(t, ch.Get[int](t, ch.Open(t, "embedded:"+dir), "SELECT count() FROM acked WHERE n <= ?", acked), acked)
}

// Connections that close late must neither keep the next engine out nor outlive their folder.
func TestReopeningAfterAbandonedWork(t *testing.T) {
	rounds := 4
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		rounds = 100
	}
	for round := range rounds {
		db := ch.Open(t, "embedded:")
		ch.Exec(t, db, "CREATE TABLE t ENGINE = MergeTree ORDER BY () AS SELECT 1 AS n; ALTER TABLE t UPDATE n = 2 WHERE 1")
		var callers sync.WaitGroup
		for i := range 6 {
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*(round%7))*300*time.Microsecond)
				defer cancel()
				_, err := db.ExecContext(ctx, "SELECT count() FROM system.numbers")
				ch.Fails(t, err, nil)
			})
		}
		if round%2 == 0 {
			callers.Wait()
		}
		time.Sleep(time.Millisecond)
		ch.Must(t, db.Close())
		callers.Wait()
	}
}

func TestNextDirectoryWaitsForTheLastRunOfAClosedOne(t *testing.T) {
	db := ch.Open(t, "embedded:")
	held, err := db.Conn(t.Context())
	ch.Must(t, err)
	ch.Must(t, db.Close())
	time.AfterFunc(50*time.Millisecond, func() { held.Close() })
	ch.Must(t, ch.Open(t, "embedded:"+t.TempDir()).Ping())
}
