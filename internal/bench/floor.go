package main

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"io"
	nethttp "net/http"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

// floorCases show how much of a case no driver can save.
func (l *lab) floorCases() []contest {
	scan := func(name string, goal float64, s shape) contest {
		return contest{"Floor: " + name + " (native)", "a driver that does nothing", goal, func() (work, work, error) {
			idle := sql.OpenDB(idleDriver{rows: l.rows(s.rows), columns: make([]string, len(s.dest()))})
			return func() (int, error) { return s.scan(l.ours(native)) }, func() (int, error) { return s.scan(idle) }, l.load(s)
		}}
	}
	// In a best case, what stands in for us does only the work that cannot be avoided.
	return []contest{
		scan("one column", 0.9, oneColumn),
		scan("mixed", 0, mixed),
		{"Best case: sqlx Select (native)", incumbent, 0, func() (work, work, error) {
			size := l.rows(500_000)
			idle := sql.OpenDB(idleDriver{size, []string{"id", "count", "score", "name", "kind", "at", "extra"}})
			return func() (int, error) { return sqlxSelect(idle, size) }, func() (int, error) { return sqlxSelect(l.theirs(native), size) }, l.loadMixed()
		}},
		{"Best case: batch into Null (HTTP)", incumbent, 0, func() (work, work, error) {
			size := l.rows(1_000_000)
			idle, rows := sql.OpenDB(idleDriver{}), mixedRows(size)
			best, err := l.thenSending(size, func() (int, error) { return batchInto(idle, "sink", rows) })
			return best, func() (int, error) { return batchInto(l.theirs(http), "sink", rows) }, err
		}},
		{"Best case: GORM CreateInBatches of 1,000 (HTTP)", stockDialect, 0, func() (work, work, error) {
			best, err := l.thenSending(1000, gormCreate(ourGORM(sql.OpenDB(idleDriver{})), 1000))
			return times(callsARound, best), times(callsARound, gormCreate(theirGORM(l.theirs(http)), 1000)), err
		}},
		{"Best case: SELECT 1 (HTTP)", incumbent, 0, func() (work, work, error) {
			return calls(l.postSelectOne), func() (int, error) { return selectOne(l.theirs(http)) }, nil
		}},
	}
}

// thenSending follows idle work with an insert of as many rows, which are already encoded.
func (l *lab) thenSending(rows int, idle work) (work, error) {
	if err := errors.Join(l.loadMixed(), l.createSinks()); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	_, err := driver.Export(ctx, l.ours(http), &encoded, "Native", fmt.Sprint(mixed.query(), " LIMIT ", rows))
	return func() (int, error) {
		n, err := idle()
		if err == nil {
			_, err = driver.Import(ctx, l.ours(http), "sink", "Native", bytes.NewReader(encoded.Bytes()))
		}
		return n, err
	}, err
}

// postSelectOne uses net/http alone, and decodes nothing.
func (l *lab) postSelectOne() (int, error) {
	resp, err := nethttp.Post("http://"+l.server.HTTPAddr+"/?default_format=Native", "", strings.NewReader("SELECT 1"))
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(io.Discard, resp.Body); resp.StatusCode != nethttp.StatusOK {
		err = errors.New(resp.Status)
	}
	return 1, err
}
