package chtest

import (
	"crypto/rand"
	"database/sql"
	"strings"
	"testing"
)

// The names of the engines.
const (
	Native   = "native"
	HTTP     = "http"
	Embedded = "embedded"
)

// Engine is one way to reach ClickHouse, with an empty database for one test.
type Engine struct {
	Name string
	DSN  string
	// Server is nil for the embedded engine.
	Server *Server
}

// EachEngine runs test as a subtest for each of the named engines, or for all
// three. The test binary must import driver/embedded.
func EachEngine(t *testing.T, test func(t *testing.T, e Engine), names ...string) {
	t.Helper()
	if len(names) == 0 {
		names = []string{Native, HTTP, Embedded}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, NewEngine(t, name)) })
	}
}

// NewEngine returns the named engine. On the shared server it creates a
// database that lasts as long as the test. On the embedded engine, each
// [Engine.Open] has a scratch database of its own.
func NewEngine(tb testing.TB, name string) Engine {
	tb.Helper()
	if name == Embedded {
		Library(tb)
		return Engine{Name: name, DSN: "embedded:"}
	}
	server, database := Shared(tb), "test_"+strings.ToLower(rand.Text())
	server.Query(tb, "CREATE DATABASE "+database)
	tb.Cleanup(func() { server.Query(tb, "DROP DATABASE "+database) })
	dsn := server.NativeDSN()
	if name == HTTP {
		dsn = server.HTTPDSN()
	}
	return Engine{Name: name, DSN: WithKeys(dsn, "database="+database), Server: server}
}

// WithKeys adds "key=value" pairs to a DSN.
func WithKeys(dsn string, pairs ...string) string {
	for _, pair := range pairs {
		separator := "?"
		if strings.Contains(dsn, "?") {
			separator = "&"
		}
		dsn += separator + pair
	}
	return dsn
}

// Open returns a pool on the engine, with further "key=value" pairs in its DSN.
func (e Engine) Open(tb testing.TB, pairs ...string) *sql.DB {
	tb.Helper()
	return Open(tb, WithKeys(e.DSN, pairs...))
}

// Open returns a pool that is closed when the test ends.
func Open(tb testing.TB, dsn string) *sql.DB {
	tb.Helper()
	db, err := sql.Open("arrowhouse", dsn)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { db.Close() })
	return db
}
