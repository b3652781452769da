package driver_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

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
