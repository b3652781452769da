package driver_test

import (
	"database/sql"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// addBatch prepares query in tx, adds the rows and closes the statement.
func addBatch(tx *sql.Tx, query string, rows ...[]any) error {
	stmt, err := tx.Prepare(query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for _, row := range rows {
		if _, err := stmt.Exec(row...); err != nil {
			return err
		}
	}
	return nil
}

func beginTx(t *testing.T, db *sql.DB) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), nil)
	ch.Must(t, err)
	return tx
}

func TestInsertForms(t *testing.T) {
	cases := []struct {
		query string
		args  []any
		want  string
	}{
		{"INSERT INTO t VALUES (?, upper(?))", argList("x", "y"), "x,Y"},
		{"INSERT INTO t VALUES ($2, $1)", argList("x", "y"), "y,x"},
		{"INSERT INTO t", argList("x", nil), "x,unset"},
		{"INSERT INTO t VALUES (lower(?), ?)", argList("X", nil), "x,unset"},
		{"INSERT INTO t VALUES (?, DEFAULT)", argList("x"), "x,unset"},
		{"INSERT INTO t (values, e) VALUES (@v, {e:String})", argList(sql.Named("v", "x"), sql.Named("e", "!")), "x,unset!"},
		{"\uFEFF/* a */ insert into table `t` (\"values\")\r\nvalues (?), -- one?\r\n/* two */ (?); -- end", argList("x", "y"), "x,unset y,unset"},
		{"INSERT INTO t (values) VALUES /* a */ (lower(?)), -- one\n(? /* b */), -- end", argList("X", "y"), "x,unset y,unset"},
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, `CREATE TABLE t (values String, e String EPHEMERAL, format LowCardinality(String) DEFAULT 'unset' || e,
			m String MATERIALIZED values, a String ALIAS format) ENGINE = Memory`)
		writer := db
		if e.Server != nil {
			writer = e.Open(t, "username="+ch.UserWriter, "compress=lz4")
		}
		for _, c := range cases {
			check := func(err error, want string) {
				t.Helper()
				got := ch.Get[string](t, db, "SELECT arrayStringConcat(arraySort(groupUniqArray(m || ',' || a)), ' ') FROM t")
				if ch.Exec(t, db, "TRUNCATE t"); err != nil || got != want {
					t.Errorf("%q stored %q, %.300v; want %q", c.query, got, err, want)
				}
			}
			_, err := writer.Exec(c.query, c.args...)
			check(err, c.want)
			tx := beginTx(t, writer)
			check(addBatch(tx, c.query, c.args, c.args), "")
			check(tx.Commit(), c.want)
		}
	})
}

func TestOneColumnTakesManyGoTypes(t *testing.T) {
	type (
		level  uint8
		vector []float32
	)
	rows := [][]any{
		{level(1), []float32{0.5, 2}},
		{new(2), vector{1}},
		{sql.NullInt64{Int64: 3, Valid: true}, []float64{0.25}},
		{sql.Null[*level]{V: new(level(4)), Valid: true}, &[]float32{3}},
		{sql.Null[decimal.Decimal]{V: decimal.New(5, 0), Valid: true}, []any{1, "1.5"}},
		{new(any("6")), []float32(nil)},
		{(*int)(nil), [1]int{7}},
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (n Nullable(UInt8), v Array(Float32)) ENGINE = Memory")
		tx, err := db.Begin()
		ch.Must(t, err)
		ch.Must(t, addBatch(tx, "INSERT INTO t", rows...))
		ch.Must(t, tx.Commit())
		ch.Equal(t, ch.Get[string](t, db, "SELECT toString(groupArray((n, v))) FROM t"),
			"[(1,[0.5,2]),(2,[1]),(3,[0.25]),(4,[3]),(5,[1,1.5]),(6,[]),(NULL,[7])]")
		_, err = db.Exec("INSERT INTO t", new(256), nil)
		ch.Fails(t, err, engine.ErrRejected, "256 does not fit", `column "n"`)
	})
}

func TestManyTuples(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (a UInt8, b UInt8) ENGINE = Memory")
		for _, c := range []struct {
			values string
			args   []any
			want   string // the rows, or after ! part of the error
		}{
			{"(?,?),(?,?),(?,?)", []any{1, 2, 3, 4, 5, 6}, "[(1,2),(3,4),(5,6)]"},
			{"( ?, ? ) ,\r\n( ?, ? );\r\n", []any{1, 2, 3, 4}, "[(1,2),(3,4)]"},
			{"(?, ?), (?,?),(?,?)", []any{1, 2, 3, 4, 5, 6}, "[(1,2),(3,4),(5,6)]"},
			{"(7,?+1),(?,?),(?,?)", []any{1, 3, 4, 5, 6}, "[(3,4),(5,6),(7,2)]"},
			{"(?,?) -- (?,?),(?,?)", []any{1, 2}, "[(1,2)]"},
			{"(?,?) -- (?,?),(?,?)", []any{1, 2, 3, 4}, "!argument 3 has no placeholder"},
			{"(?,?),(?,?),(?,?)", []any{1, 2, 3, 4}, "!placeholder 5 has no argument"},
			{"(?,?),(?,?)", []any{1, 2, 3, sql.Named("b", 4)}, "!placeholder 4 has no argument"},
			{"(?,?),(?,?),(?,?)", []any{1, 2, 3, 4, 5, 300}, `!row 3, column "b"`},
			{"(?),(?)", []any{1, 2}, "!2 columns and 1 values"},
		} {
			result, err := db.Exec("INSERT INTO t VALUES "+c.values, c.args...)
			if reason, refused := strings.CutPrefix(c.want, "!"); refused {
				ch.Fails(t, err, engine.ErrRejected, reason)
				c.want = "[]"
			} else {
				ch.Must(t, err)
				stored, err := result.RowsAffected()
				ch.Must(t, err)
				ch.Equal(t, int(stored), strings.Count(c.want, "("))
			}
			ch.Equal(t, ch.Get[string](t, db, "SELECT toString(arraySort(groupArray((a, b)))) FROM t"), c.want)
			ch.Exec(t, db, "TRUNCATE TABLE t")
		}
	})
}

func TestMisfitStoresNothing(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (a UInt8, b UInt64, c DateTime) ENGINE = Memory")
		good := argList(true, "2", "2020-01-02 03:04:05")
		for column, bad := range map[string][]any{`"a"`: {300, 1, 1}, `"b"`: {1, -1, 1}, `"c"`: {1, 1, time.Unix(-315521755, 0)}} {
			_, err := db.Exec("INSERT INTO t VALUES (?, ?, ?), (?, ?, ?)", append(good, bad...)...)
			ch.Fails(t, err, engine.ErrRejected, "row 2", column)
			tx := beginTx(t, db)
			ch.Fails(t, addBatch(tx, "INSERT INTO t", good, bad), engine.ErrRejected, "row 2", column)
			ch.Fails(t, tx.Commit(), nil, "row 2")
		}
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 0)
	})
}

func TestTransactionsAndScripts(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		stored := func() string {
			return ch.Get[string](t, db, "SELECT toString(groupArray(x)) FROM (SELECT n.a[1] x FROM t ORDER BY _block_number)")
		}
		ch.Exec(t, db, "CREATE TABLE t (n Nested(a UInt8)) ENGINE = MergeTree ORDER BY () SETTINGS non_replicated_deduplication_window = 9")
		prepared, err := db.PrepareContext(driver.WithSettings(t.Context(), map[string]string{"insert_deduplication_token": "k"}), "INSERT INTO t")
		ch.Must(t, err)
		defer prepared.Close()
		for range 2 { // the second round is a retry, which the tokens drop
			tx, reused := beginTx(t, db), []int{1}
			_, err = tx.Stmt(prepared).Exec(reused)
			ch.Must(t, err)
			for reused[0] = 2; reused[0] <= 3; reused[0]++ {
				ch.Must(t, addBatch(tx, "INSERT INTO t (n.a) SETTINGS insert_deduplication_token = 'k' VALUES (?)", argList(reused)))
			}
			ch.Must(t, tx.Commit())
			ch.Equal(t, stored(), "[1,2,3]")
		}

		tx := beginTx(t, db)
		ch.Must(t, addBatch(tx, "INSERT INTO t", argList([]int{4})))
		ch.Equal(t, ch.Get[int](t, tx, "SELECT count() FROM t"), 4)
		ch.Fails(t, tx.Rollback(), conn.ErrNotRolledBack)

		_, err = db.Exec("INSERT INTO t VALUES ([5]); -- ;\nINSERT INTO t VALUES ([6]); SELECT nonsense; DROP TABLE t")
		ch.Fails(t, err, nil, "statement 3 of 4")
		ch.Equal(t, stored(), "[1,2,3,4,5,6]")
		n, err := ch.Exec(t, db, "INSERT INTO t SELECT [number] FROM numbers(5)").RowsAffected()
		ch.Must(t, err)
		ch.Equal(t, n, 5)
		_, err = ch.Exec(t, db, "ALTER TABLE t DELETE WHERE 0").RowsAffected()
		ch.Fails(t, err, nil, "mutation")

		_, err = db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
		ch.Fails(t, err, engine.ErrRejected, "isolation")
		tx, err = db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
		ch.Must(t, err)
		_, err = tx.Exec("DROP TABLE t")
		ch.Fails(t, err, engine.ErrRejected, "read-only")
		ch.Must(t, tx.Rollback())
	})
}

func TestLargeBatchSpills(t *testing.T) {
	rows, text := 40_000, strings.Repeat("x", 1000)
	if os.Getenv("ARROWHOUSE_TEST_FULL") != "" {
		rows = 1_000_000
	}
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	db := ch.NewEngine(t, ch.Embedded).Open(t)
	ch.Exec(t, db, "CREATE TABLE t (n UInt64, s String) ENGINE = Memory")
	fill := func(tx *sql.Tx, rows int) error {
		return addBatch(tx, "INSERT INTO t", listOf(rows, func(i int) []any { return argList(i, text) })...)
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	before, tx := liveHeap(), beginTx(t, db)
	ch.Must(t, fill(tx, rows))
	held := liveHeap() - before
	if t.Logf("%d rows hold %d MiB", rows, held>>20); held > 32<<20 {
		t.Error("the batch did not spill")
	}
	ch.Must(t, tx.Rollback())
	files, err := os.ReadDir(dir)
	ch.Must(t, err)
	ch.Equal(t, len(files), 0)

	tx = beginTx(t, db)
	ch.Must(t, fill(tx, 30_000))
	ch.Must(t, tx.Commit())
	ch.Equal(t, ch.Get[string](t, db, "SELECT toString((uniqExact(n), sum(length(s)))) FROM t"), "(30000,30000000)")

	t.Setenv("TMPDIR", dir+"/missing")
	tx = beginTx(t, db)
	ch.Fails(t, fill(tx, 30_000), nil, "spilling")
	ch.Must(t, tx.Rollback())
	tx, err = db.BeginTx(driver.WithConfined(t.Context()), nil)
	ch.Must(t, err)
	ch.Must(t, fill(tx, 30_000))
	ch.Must(t, tx.Rollback())
}
