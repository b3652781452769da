package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	nethttp "net/http"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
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
	cases := []contest{
		scan("one column", 0.9, oneColumn),
		scan("mixed", 0, mixed),
		{"Best case: sqlx Select (native)", incumbent, 0, func() (work, work, error) {
			size := l.rows(500_000)
			idle := sql.OpenDB(idleDriver{size, []string{"id", "count", "score", "name", "kind", "at", "extra"}})
			return func() (int, error) { return sqlxSelect(idle, size) }, func() (int, error) { return sqlxSelect(l.theirs(native), size) }, l.loadMixed()
		}},
		{"Best case: SELECT 1 (HTTP)", incumbent, 0, func() (work, work, error) {
			return calls(l.postSelectOne), func() (int, error) { return selectOne(l.theirs(http)) }, nil
		}},
	}
	for _, p := range protocols {
		cases = append(cases,
			contest{"Best case: batch into Null (" + p + ")", incumbent, 0, func() (work, work, error) {
				size := l.rows(1_000_000)
				idle, rows := sql.OpenDB(idleDriver{}), mixedRows(size)
				best, err := l.thenSending(p, size, func() (int, error) { return batchInto(idle, "sink", rows) })
				return best, func() (int, error) { return batchInto(l.theirs(p), "sink", rows) }, err
			}},
			contest{"Best case: GORM CreateInBatches of 1,000 (" + p + ")", stockDialect, 0, func() (work, work, error) {
				best, err := l.thenSending(p, 1000, gormCreate(ourGORM(sql.OpenDB(idleDriver{})), 1000))
				return times(callsARound, best), times(callsARound, gormCreate(theirGORM(l.theirs(p)), 1000)), err
			}})
	}
	return cases
}

// thenSending follows idle work with an insert of as many rows, which are already encoded.
func (l *lab) thenSending(protocol string, rows int, idle work) (work, error) {
	config, err := driver.ParseDSN(l.dsn(protocol))
	if err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	insert := &replayer{DeliveryI: connector.Engine()}
	db := sql.OpenDB(driver.ConnectorFor(insert, nil))
	l.closers = append(l.closers, db, connector)
	if err = l.createSinks(); err == nil {
		_, err = batchInto(db, "sink", mixedRows(rows))
	}
	return func() (int, error) {
		n, err := idle()
		return n, errors.Join(err, insert.replay())
	}, err
}

// replayer is an engine that keeps the insert that passes through it.
type replayer struct {
	engine.DeliveryI
	kept engine.Request
}

func (r *replayer) Deliver(ctx context.Context, req engine.Request) (engine.StreamI, engine.Result, error) {
	if req.Body == nil {
		return r.DeliveryI.Deliver(ctx, req)
	}
	var blocks []engine.Block
	for b, err := range req.Body.Blocks {
		if err != nil {
			return nil, engine.Result{}, err
		}
		b.Columns = slices.Clone(b.Columns)
		for i, c := range b.Columns {
			b.Columns[i].Data = bytes.Clone(c.Data)
		}
		blocks = append(blocks, b)
	}
	r.kept = engine.Request{SQL: req.SQL, Body: &engine.Body{Blocks: func(yield func(engine.Block, error) bool) {
		for i := 0; i < len(blocks) && yield(blocks[i], nil); i++ {
		}
	}}}
	return r.DeliveryI.Deliver(ctx, r.kept)
}

func (r *replayer) replay() error {
	stream, _, err := r.DeliveryI.Deliver(ctx, r.kept)
	if err != nil {
		return err
	}
	defer stream.Close()
	for more := true; more; {
		_, more = stream.Next()
	}
	return stream.Err()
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
