package main

import (
	"database/sql"
	"errors"
	"fmt"
	"time"
)

func (l *lab) createKeyed() error {
	return l.create("CREATE TABLE keyed ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 256 AS SELECT " + mixed.columns + " FROM numbers(100000)")
}

func queries(query string, args func(i int) []any, dest ...any) func(*sql.DB) (int, error) {
	return func(db *sql.DB) (int, error) {
		return repeat(func(i int) error {
			_, err := scanAll(db, query, dest, args(i)...)
			return err
		})
	}
}

func noArguments(int) []any { return nil }

var selectOne = queries("SELECT 1", noArguments, new(uint8))

// calls makes a round of short work, and counts calls in place of rows.
func calls(do work) work {
	return func() (int, error) {
		return repeat(func(int) error {
			_, err := do()
			return err
		})
	}
}

// smallCases count calls, not rows.
func (l *lab) smallCases() (cases []contest) {
	for _, p := range protocols {
		cases = append(cases,
			l.versus("SELECT 1", p, 1, l.createKeyed, selectOne),
			l.versus("Key look-up", p, 1, l.createKeyed, queries("SELECT * FROM keyed WHERE id = ? AND at > ?",
				func(i int) []any { return []any{i * 4999, time.Unix(1, 0).UTC()} }, mixed.dest()...)),
			l.versus("Key look-up, no row", p, 1, l.createKeyed, queries("SELECT * FROM keyed WHERE id = ?",
				func(i int) []any { return []any{1e6 + i} }, mixed.dest()...)),
			l.versus("Scan of 1,000 rows", p, 1, l.createKeyed, queries("SELECT * FROM keyed WHERE id < 1000", noArguments, mixed.dest()...)),
		)
	}
	for size, name := range []string{"1 row", "1,000 rows"} {
		size = max(1, 1000*size)
		query, rows := fmt.Sprint("SELECT * FROM keyed WHERE id < ", size), mixedRows(size)
		cases = append(cases,
			contest{"Select of " + name + " (native)", "clickhouse-go's Conn.Query", 1, func() (work, work, error) {
				theirs, err := l.ownAPI(query)
				return calls(selectMixed(l.ours(native), query)), calls(theirs), errors.Join(err, l.createKeyed())
			}},
			contest{"QueryArrow of " + name + " (native)", "ch-go's Results.Auto", 1, func() (work, work, error) {
				theirs, err := l.autoColumns(query)
				return calls(func() (int, error) { return readArrow(l.ours(native), query) }), calls(theirs), errors.Join(err, l.createKeyed())
			}},
			contest{"Insert of " + name + " (native)", "clickhouse-go's batch", 1, func() (work, work, error) {
				return calls(insertMixed(l.ours(native), rows)), calls(func() (int, error) { return batchInto(l.theirs(native), "sink", rows) }), l.createSinks()
			}},
		)
	}
	return cases
}
