package compat

import (
	"database/sql"
	"errors"
	"testing"
	"testing/fstest"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database/clickhouse"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/pressly/goose/v3"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestMain(m *testing.M) { ch.Main(m) }

// The third migration fails in its second statement.
var migrations = []struct{ name, up, down string }{
	{"1_create", "-- it's the first\nCREATE TABLE notes (text String) ENGINE = MergeTree ORDER BY text;\r\nINSERT INTO notes VALUES ('a;b?');\n", "DROP TABLE notes;\n"},
	{"2_extend", "ALTER TABLE notes ADD COLUMN n UInt8 DEFAULT 7;\nINSERT INTO notes (text) VALUES ('c');\n", "DELETE FROM notes WHERE text = 'c';\nALTER TABLE notes DROP COLUMN n;\n"},
	{"3_broken", "SELECT 1;\nSELECT * FROM missing;\nINSERT INTO notes (text) VALUES ('never');\n", "SELECT 1;\n"},
}

func notes(t *testing.T, db *sql.DB) string {
	t.Helper()
	return ch.Get[string](t, db, "SELECT toString(arraySort(groupArray(tuple(*)))) FROM notes")
}

func TestGoose(t *testing.T) {
	files := fstest.MapFS{}
	for _, m := range migrations {
		files[m.name+".sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + m.up + "-- +goose Down\n" + m.down)}
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, ctx := e.Open(t), t.Context()
		provider, err := goose.NewProvider(goose.DialectClickHouse, db, files)
		ch.Must(t, err)
		at := func(want int64) {
			t.Helper()
			version, err := provider.GetDBVersion(ctx)
			ch.Must(t, err)
			ch.Equal(t, version, want)
		}
		_, err = provider.Up(ctx)
		if failure, ok := errors.AsType[*engine.ServerError](err); !ok || failure.Name != "UNKNOWN_TABLE" {
			t.Fatalf("Up gave %v", err)
		}
		at(2)
		ch.Equal(t, notes(t, db), "[('a;b?',7),('c',7)]")
		_, err = provider.Down(ctx)
		ch.Must(t, err)
		at(1)
		ch.Equal(t, notes(t, db), "[('a;b?')]")

		// The package-level functions run other statements than a Provider.
		goose.SetBaseFS(files)
		goose.SetLogger(goose.NopLogger())
		ch.Must(t, goose.SetDialect("clickhouse"))
		ch.Must(t, goose.Reset(db, "."))
		at(0)
		ch.Equal(t, ch.Get[bool](t, db, "EXISTS notes"), false)
		ch.Exec(t, db, "DROP TABLE goose_db_version")
		ch.Fails(t, goose.Up(db, "."), nil, "3_broken", "UNKNOWN_TABLE")
		at(2)
	})
}

func TestGolangMigrate(t *testing.T) {
	files := fstest.MapFS{}
	for _, m := range migrations {
		files[m.name+".up.sql"] = &fstest.MapFile{Data: []byte(m.up)}
		files[m.name+".down.sql"] = &fstest.MapFile{Data: []byte(m.down)}
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		source, err := iofs.New(files, ".")
		ch.Must(t, err)
		target, err := clickhouse.WithInstance(db, &clickhouse.Config{})
		ch.Must(t, err)
		m, err := migrate.NewWithInstance("iofs", source, "clickhouse", target)
		ch.Must(t, err)
		at := func(want uint, wantDirty bool) {
			t.Helper()
			version, dirty, err := m.Version()
			ch.Must(t, err)
			ch.Equal(t, version, want)
			ch.Equal(t, dirty, wantDirty)
		}
		ch.Must(t, m.Steps(2))
		at(2, false)
		ch.Fails(t, m.Up(), nil, "statement 2 of 3", "UNKNOWN_TABLE")
		at(3, true)
		ch.Equal(t, notes(t, db), "[('a;b?',7),('c',7)]")
		ch.Must(t, m.Force(2))
		ch.Must(t, m.Steps(-1))
		at(1, false)
		ch.Equal(t, notes(t, db), "[('a;b?')]")
		ch.Must(t, m.Down())
		_, _, err = m.Version()
		ch.Fails(t, err, migrate.ErrNilVersion)
		ch.Equal(t, ch.Get[bool](t, db, "EXISTS notes"), false)
	})
}
