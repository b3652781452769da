package main

import (
	"database/sql"
	"fmt"
	"io"
	"slices"

	_ "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/arrowhouse-go/arrowhouse/driver"
	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

const (
	incumbent    = "clickhouse-go"
	stockDialect = "its stock dialect"
	chdbGo       = "chdb-go, in a child process"
	native       = "native"
	http         = "HTTP"
)

// lab holds the server, the tables that cases share, and the pools of the current case.
type lab struct {
	server  *chtest.Server
	scale   float64
	pools   map[string]*sql.DB
	created map[string]bool
	closers []io.Closer
}

func newLab(server *chtest.Server, scale float64) *lab {
	return &lab{server: server, scale: scale, pools: map[string]*sql.DB{}, created: map[string]bool{}}
}

// closePools runs between cases, since the buffers of one would slow the
// collector's pace for the next.
func (l *lab) closePools() {
	for _, closer := range l.closers {
		closer.Close()
	}
	l.closers = nil
	clear(l.pools)
}

func (l *lab) cases() []contest {
	return slices.Concat(l.scanCases(), l.smallCases(), l.writeCases(), l.sqlxCases(), l.gormCases(), l.helperCases(), l.embeddedCases(),
		l.floorCases(), l.growthCases(), l.familyCases())
}

func (l *lab) rows(n int) int { return max(int(float64(n)*l.scale), 1) }

// dsn is the same for both drivers. Neither compresses on loopback unless told to.
func (l *lab) dsn(protocol string, keys ...string) string {
	if protocol == http {
		return chtest.WithKeys("http://default@"+l.server.HTTPAddr+"/default", keys...)
	}
	return chtest.WithKeys("clickhouse://default@"+l.server.DirectNativeAddr+"/default", keys...)
}

func (l *lab) pool(driverName, dsn string) *sql.DB {
	key := driverName + " " + dsn
	if l.pools[key] == nil {
		db, err := sql.Open(driverName, dsn)
		if err != nil {
			panic(err) // the DSNs are our own
		}
		db.SetMaxIdleConns(16)
		l.pools[key], l.closers = db, append(l.closers, db)
	}
	return l.pools[key]
}

func (l *lab) ours(protocol string, keys ...string) *sql.DB {
	return l.pool(driver.Name, l.dsn(protocol, keys...))
}

func (l *lab) theirs(protocol string, keys ...string) *sql.DB {
	return l.pool("clickhouse", l.dsn(protocol, keys...))
}

// create runs a statement once.
func (l *lab) create(statement string) error {
	if l.created[statement] {
		return nil
	}
	l.created[statement] = true
	_, err := l.ours(native).Exec(statement)
	return err
}

// shape is a table in memory, and the variables that its rows scan into.
type shape struct {
	table   string
	rows    int
	columns string
	dest    func() []any
}

func (s shape) query() string { return "SELECT * FROM " + s.table }

func (s shape) definition(rows int) string {
	return fmt.Sprintf("CREATE TABLE %s ENGINE = Memory AS SELECT %s FROM numbers(%d)", s.table, s.columns, rows)
}

func (l *lab) load(s shape) error { return l.create(s.definition(l.rows(s.rows))) }

func (l *lab) loadMixed() error { return l.load(mixed) }

// versus is a case in which both drivers do the same through database/sql.
func (l *lab) versus(name, protocol string, goal float64, setup func() error, do func(*sql.DB) (int, error), keys ...string) contest {
	return contest{name: name + " (" + protocol + ")", peer: incumbent, goal: goal, prepare: func() (work, work, error) {
		ours, theirs := l.ours(protocol, keys...), l.theirs(protocol, keys...)
		return func() (int, error) { return do(ours) }, func() (int, error) { return do(theirs) }, setup()
	}}
}

// callsARound is few, so that the two rounds of a pair meet the same machine.
const callsARound = 20

// repeat makes a round of short calls, and counts them.
func repeat(do func(i int) error) (int, error) {
	for i := range callsARound {
		if err := do(i); err != nil {
			return i, err
		}
	}
	return callsARound, nil
}

// times makes one round of n.
func times(n int, do work) work {
	return func() (total int, err error) {
		for i := 0; i < n && err == nil; i++ {
			var rows int
			rows, err = do()
			total += rows
		}
		return total, err
	}
}
