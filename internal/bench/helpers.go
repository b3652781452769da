package main

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	chgo "github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

var ctx = context.Background()

func (l *lab) helperCases() (cases []contest) {
	all := mixed.query()
	for _, p := range protocols {
		cases = append(cases,
			contest{"Select mixed (" + p + ")", incumbent, 5, func() (work, work, error) {
				return selectMixed(l.ours(p), all), func() (int, error) { return mixed.scan(l.theirs(p)) }, l.loadMixed()
			}},
			contest{"Insert mixed (" + p + ")", "clickhouse-go's batch", 5, func() (work, work, error) {
				rows := mixedRows(l.rows(1_000_000))
				return insertMixed(l.ours(p), rows), func() (int, error) { return batchInto(l.theirs(p), "sink", rows) }, l.createSinks()
			}})
	}
	return append(cases,
		contest{"Select mixed, own API (native)", "clickhouse-go's Conn.Query", 2, func() (work, work, error) {
			theirs, err := l.ownAPI(all)
			return selectMixed(l.ours(native), all), theirs, errors.Join(err, l.loadMixed())
		}},
		contest{"QueryArrow mixed (native)", "ch-go's Results.Auto", 1.5, func() (work, work, error) {
			theirs, err := l.autoColumns(all)
			return func() (int, error) { return readArrow(l.ours(native), all) }, theirs, errors.Join(err, l.loadMixed())
		}})
}

func selectMixed(db *sql.DB, query string) work {
	return func() (n int, err error) {
		for _, err := range driver.Select[mixedRow](ctx, db, query) {
			if err != nil {
				return n, err
			}
			n++
		}
		return n, nil
	}
}

func insertMixed(db *sql.DB, rows iter.Seq[mixedRow]) work {
	return func() (int, error) {
		n, err := driver.Insert(ctx, db, "sink", rows)
		return int(n), err
	}
}

func readArrow(db *sql.DB, query string) (n int, err error) {
	batches, err := driver.QueryArrow(ctx, db, query)
	if err != nil {
		return 0, err
	}
	defer batches.Release()
	for batches.Next() {
		n += int(batches.RecordBatch().NumRows())
	}
	return n, batches.Err()
}

func (l *lab) ownAPI(query string) (work, error) {
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{l.server.DirectNativeAddr}})
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, conn)
	return func() (n int, err error) {
		rows, err := conn.Query(ctx, query)
		if err != nil {
			return 0, err
		}
		defer rows.Close()
		for dest := mixed.dest(); rows.Next(); n++ {
			if err := rows.Scan(dest...); err != nil {
				return n, err
			}
		}
		return n, rows.Err()
	}, nil
}

func (l *lab) autoColumns(query string) (work, error) {
	client, err := chgo.Dial(ctx, chgo.Options{Address: l.server.DirectNativeAddr})
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, client)
	return func() (n int, err error) {
		var results proto.Results
		err = client.Do(ctx, chgo.Query{Body: query, Result: results.Auto(), OnResult: func(_ context.Context, b proto.Block) error {
			n += b.Rows
			return nil
		}})
		return n, err
	}, nil
}
