package driver_test

import (
	"database/sql"
	"errors"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

func TestRepeatedInsertFollowsTheTable(t *testing.T) {
	ways := map[string]func(db *sql.DB, args ...any) error{
		"Exec": func(db *sql.DB, args ...any) error {
			_, err := db.Exec("INSERT INTO t", args...)
			return err
		},
		"batch": func(db *sql.DB, args ...any) error {
			tx, err := db.Begin()
			if err != nil {
				return err
			}
			defer func() { _ = tx.Rollback() }()
			insert, err := tx.Prepare("INSERT INTO t")
			if err == nil {
				_, err = insert.Exec(args...)
			}
			if err != nil {
				return err
			}
			return tx.Commit()
		},
	}
	const usual = "`a\\`\\tb` Int16 COMMENT 'DEFAULT', at DateTime('UTC'), e Enum8('it''s' = 1) DEFAULT 1, m UInt8 MATERIALIZED 1"
	at := time.Unix(1, 500e6)
	changes := []struct {
		columns string
		args    []any
		want    string // the row, or after ! part of the error
	}{
		{usual, []any{300, at, nil}, "(300,'1970-01-01 00:00:01','it\\'s')"},
		{"a Int8, at DateTime, e String", []any{300, at, "it's"}, "!out of range"},
		{"a Int32, at DateTime('UTC'), e String", []any{70000, at, "x"}, "(70000,'1970-01-01 00:00:01','x')"},
		{strings.Replace(usual, "DateTime(", "DateTime64(1, ", 1), []any{1, at, "it's"}, "(1,'1970-01-01 00:00:01.5','it\\'s')"},
		{strings.Replace(usual, "Int16", "Int16 DEFAULT 9", 1), []any{nil, at, "it's"}, "(9,'1970-01-01 00:00:01','it\\'s')"},
		{strings.Replace(usual, "at Date", "renamed Date", 1) + ", x UInt8 EPHEMERAL", []any{3, at, "it's"}, "(3,'1970-01-01 00:00:01','it\\'s')"},
		{"n UInt8", []any{5}, "(5)"},
	}
	for name, insert := range ways {
		t.Run(name, func(t *testing.T) {
			e := ch.NewEngine(t, ch.Native)
			proxy := faultproxy.New(t, e.Server.NativeAddr)
			other, db := e.Open(t), ch.Open(t, strings.Replace(e.DSN, e.Server.NativeAddr, proxy.Addr(), 1))
			for _, change := range changes {
				ch.Exec(t, other, "DROP TABLE IF EXISTS t; CREATE TABLE t ("+usual+") ENGINE = Memory")
				ch.Must(t, insert(db, 1, at, "it's"))
				proxy.Record()
				ch.Must(t, insert(db, 2, at, "it's"))
				ch.Equal(t, proxy.Count("DESCRIBE"), 0)
				ch.Equal(t, ch.Get[int](t, other, "SELECT count() FROM t"), 2)

				ch.Exec(t, other, "DROP TABLE t; CREATE TABLE t ("+change.columns+") ENGINE = Memory")
				err, want := insert(db, change.args...), "["+change.want+"]"
				if reason, refused := strings.CutPrefix(change.want, "!"); refused {
					ch.Fails(t, err, engine.ErrRejected, "row 1", reason)
					want = "[]"
				} else {
					ch.Must(t, err)
				}
				ch.Equal(t, ch.Get[string](t, other, "SELECT toString(groupArray(tuple(*))) FROM t"), want)
			}
			ch.Exec(t, other, "DROP TABLE t")
			ch.Equal(t, serverCode(insert(db, 5)), 60)
		})
	}
}

// stamp is a row whose time loses its fraction if the table is presumed wrongly.
type stamp struct {
	N  int
	At time.Time
}

func TestLongRepeatedInsertFollowsTheTable(t *testing.T) {
	stamps := func(n int) iter.Seq[stamp] {
		next := 0 // so that the rows can be ranged over only once
		return func(yield func(stamp) bool) {
			for ; next < n && yield(stamp{next, time.Unix(1, 500e6)}); next++ {
			}
		}
	}
	ways := map[string]func(db *sql.DB, n int) error{
		"Insert": func(db *sql.DB, n int) error {
			stored, err := driver.Insert(t.Context(), db, "t", stamps(n))
			if err == nil && stored != int64(n) {
				t.Errorf("Insert counted %d rows of %d", stored, n)
			}
			return err
		},
		"batch": func(db *sql.DB, n int) error {
			tx, err := db.Begin()
			ch.Must(t, err)
			var rows [][]any
			for r := range stamps(n) {
				rows = append(rows, []any{r.N, r.At})
			}
			return errors.Join(addBatch(tx, "INSERT INTO t", rows...), tx.Commit())
		},
	}
	for name, insert := range ways {
		t.Run(name, func(t *testing.T) {
			e := ch.NewEngine(t, ch.Native)
			proxy := faultproxy.New(t, e.Server.NativeAddr)
			other, db := e.Open(t), ch.Open(t, strings.Replace(e.DSN, e.Server.NativeAddr, proxy.Addr(), 1))
			replaceAfterUse := func(columns string) {
				ch.Exec(t, other, "DROP TABLE IF EXISTS t; CREATE TABLE t (n UInt16, at DateTime) ENGINE = Memory")
				ch.Must(t, insert(db, 1))
				proxy.Record()
				ch.Must(t, insert(db, 1000))
				ch.Equal(t, proxy.Count("DESCRIBE"), 0)
				ch.Equal(t, ch.Get[int](t, other, "SELECT count() FROM t"), 1001)
				ch.Exec(t, other, "DROP TABLE t; CREATE TABLE t ("+columns+") ENGINE = Memory")
			}
			// The sizes lie on both sides of what is kept, and of what a UInt16 holds.
			for _, n := range []int{3, 1000, 32768, 32769, 70000} {
				replaceAfterUse("n UInt32, at DateTime64(1)")
				ch.Must(t, insert(db, n))
				ch.Equal(t, ch.Get[[]uint64](t, other, "SELECT [count(), uniqExact(n), countIf(toUnixTimestamp64Milli(at) = 1500)] FROM t"), slices.Repeat([]uint64{uint64(n)}, 3))
			}
			replaceAfterUse("n UInt8, at DateTime")
			ch.Fails(t, insert(db, 300), engine.ErrRejected, "row 257", "out of range")
			ch.Equal(t, ch.Get[int](t, other, "SELECT count() FROM t"), 0)
		})
	}
}

func TestRepeatedInsertKeepsNoReusedSlice(t *testing.T) {
	type row struct{ A []int }
	db := ch.NewEngine(t, ch.Native).Open(t)
	db.SetMaxOpenConns(1)
	for _, element := range []string{"UInt8", "UInt16"} {
		ch.Exec(t, db, "DROP TABLE IF EXISTS t; CREATE TABLE t (a Array("+element+")) ENGINE = Memory")
		reused := []int{0}
		_, err := driver.Insert(t.Context(), db, "t", func(yield func(row) bool) {
			for reused[0] = 1; reused[0] <= 3 && yield(row{reused}); reused[0]++ {
			}
		})
		ch.Must(t, err)
		ch.Equal(t, ch.Get[int](t, db, "SELECT sum(a[1]) FROM t"), 6)
	}
}

func TestRepeatedInsertIntoATableNamedLikeAKeyword(t *testing.T) {
	db := ch.NewEngine(t, ch.Native).Open(t)
	db.SetMaxOpenConns(1)
	for _, name := range []string{"values", "format", "settings", "select", "input"} {
		ch.Exec(t, db, "CREATE TABLE `"+name+"` (n UInt8) ENGINE = Memory")
		for n := range 3 {
			ch.Exec(t, db, "INSERT INTO "+name+" (n) VALUES (?)", n)
		}
		ch.Equal(t, ch.Get[int](t, db, "SELECT sum(n) FROM `"+name+"`"), 3)
	}
}
