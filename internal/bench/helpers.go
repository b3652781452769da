package main

import (
	"context"

	chgo "github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

var ctx = context.Background()

func (l *lab) helperCases() []contest {
	return []contest{
		{"Select mixed (native)", incumbent, 5, func() (work, work, error) {
			return l.selectMixed, func() (int, error) { return mixed.scan(l.theirs(native)) }, l.load(mixed)
		}},
		{"Select mixed, own API (native)", "clickhouse-go's Conn.Query", 2, func() (work, work, error) {
			theirs, err := l.ownAPI()
			if err != nil {
				return nil, nil, err
			}
			return l.selectMixed, theirs, l.load(mixed)
		}},
		{"QueryArrow mixed (native)", "ch-go's Results.Auto", 1.5, func() (work, work, error) {
			theirs, err := l.autoColumns()
			if err != nil {
				return nil, nil, err
			}
			return l.arrowMixed, theirs, l.load(mixed)
		}},
		{"Insert mixed (native)", "clickhouse-go's batch", 5, func() (work, work, error) {
			rows := mixedRows(l.rows(1_000_000))
			ours := func() (int, error) {
				n, err := driver.Insert(ctx, l.ours(native), "sink", rows)
				return int(n), err
			}
			return ours, func() (int, error) { return batchInto(l.theirs(native), "sink", rows) }, l.createSinks()
		}},
	}
}

func (l *lab) selectMixed() (n int, err error) {
	for _, err := range driver.Select[mixedRow](ctx, l.ours(native), mixed.query()) {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func (l *lab) arrowMixed() (n int, err error) {
	batches, err := driver.QueryArrow(ctx, l.ours(native), mixed.query())
	if err != nil {
		return 0, err
	}
	defer batches.Release()
	for batches.Next() {
		n += int(batches.RecordBatch().NumRows())
	}
	return n, batches.Err()
}

func (l *lab) ownAPI() (work, error) {
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: []string{l.server.DirectNativeAddr}})
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, conn)
	return func() (n int, err error) {
		rows, err := conn.Query(ctx, mixed.query())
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

func (l *lab) autoColumns() (work, error) {
	client, err := chgo.Dial(ctx, chgo.Options{Address: l.server.DirectNativeAddr})
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, client)
	return func() (n int, err error) {
		var results proto.Results
		err = client.Do(ctx, chgo.Query{Body: mixed.query(), Result: results.Auto(), OnResult: func(_ context.Context, b proto.Block) error {
			n += b.Rows
			return nil
		}})
		return n, err
	}, nil
}
