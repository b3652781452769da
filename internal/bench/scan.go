package main

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"
)

var protocols = []string{native, http}

func scanAll(db *sql.DB, query string, dest []any, args ...any) (n int, err error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); n++ {
		if err := rows.Scan(dest...); err != nil {
			return n, err
		}
	}
	return n, rows.Err()
}

func (s shape) scan(db *sql.DB) (int, error) { return scanAll(db, s.query(), s.dest()) }

func (l *lab) scanCase(name, protocol string, goal float64, s shape, keys ...string) contest {
	return l.versus(name, protocol, goal, func() error { return l.load(s) }, s.scan, keys...)
}

func (l *lab) scanCases() (cases []contest) {
	smallBlocks := mixed
	smallBlocks.table, smallBlocks.rows = "small_blocks", 500_000
	for _, p := range protocols {
		cases = append(cases,
			l.scanCase("Scan mixed", p, 3, mixed),
			l.scanCase("Scan 40 numeric columns", p, 3, wide),
			l.scanCase("Scan log rows", p, 2.5, logs),
			l.scanCase("Scan one column", p, 1.15, oneColumn),
			l.scanCase("Scan mixed, LZ4", p, 1, mixed, "compress=lz4"),
			l.versus("Scan mixed, blocks of 100", p, 1,
				func() error {
					return l.create(smallBlocks.definition(l.rows(smallBlocks.rows)) + " SETTINGS max_block_size = 100, min_insert_block_size_rows = 100")
				},
				smallBlocks.scan),
			l.versus("Scan mixed, 16 readers", p, 1, func() error { return l.load(mixed) }, l.scanConcurrently),
		)
	}
	floor := func(name string, goal float64, s shape) contest {
		return contest{name: name + " (native)", peer: "a driver that does nothing", goal: goal, prepare: func() (work, work, error) {
			idle := sql.OpenDB(idleDriver{rows: l.rows(s.rows), columns: make([]string, len(s.dest()))})
			return func() (int, error) { return s.scan(l.ours(native)) }, func() (int, error) { return s.scan(idle) }, l.load(s)
		}}
	}
	return append(cases, floor("Floor: one column", 0.9, oneColumn), floor("Floor: mixed", 0, mixed),
		contest{name: "Protocols: mixed (HTTP)", peer: "our native engine", goal: 0.9, prepare: func() (work, work, error) {
			return func() (int, error) { return mixed.scan(l.ours(http)) }, func() (int, error) { return mixed.scan(l.ours(native)) }, l.load(mixed)
		}})
}

func (l *lab) scanConcurrently(db *sql.DB) (total int, err error) {
	const readers = 16
	var counts [readers]int
	var errs [readers]error
	var group sync.WaitGroup
	for i := range readers {
		group.Go(func() {
			counts[i], errs[i] = scanAll(db, fmt.Sprint(mixed.query(), " LIMIT ", l.rows(mixed.rows)/readers), mixed.dest())
		})
	}
	group.Wait()
	for _, n := range counts {
		total += n
	}
	return total, errors.Join(errs[:]...)
}

// smallCases count calls, not rows.
func (l *lab) smallCases() (cases []contest) {
	keyed := func() error {
		return l.create("CREATE TABLE keyed ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 256 AS SELECT " + mixed.columns + " FROM numbers(100000)")
	}
	calls := func(n int, query string, args func(i int) []any, dest []any) func(*sql.DB) (int, error) {
		return func(db *sql.DB) (int, error) {
			return repeat(l.rows(n), func(i int) error {
				_, err := scanAll(db, query, dest, args(i)...)
				return err
			})
		}
	}
	none := func(int) []any { return nil }
	for _, p := range protocols {
		cases = append(cases,
			l.versus("SELECT 1", p, 1, keyed, calls(500, "SELECT 1", none, []any{new(uint8)})),
			l.versus("Key look-up", p, 1, keyed, calls(200, "SELECT * FROM keyed WHERE id = ? AND at > ?",
				func(i int) []any { return []any{i * 499, time.Unix(1, 0).UTC()} }, mixed.dest())),
			l.versus("Key look-up, no row", p, 1, keyed, calls(200, "SELECT * FROM keyed WHERE id = ?", func(i int) []any { return []any{1e6 + i} }, mixed.dest())),
			l.versus("1,000 rows", p, 1, keyed, calls(100, "SELECT * FROM keyed WHERE id < 1000", none, mixed.dest())),
		)
	}
	return cases
}

func (l *lab) familyCases() (cases []contest) {
	for _, s := range families {
		name := "Type " + s.table
		s.table = "family_" + s.table
		var keys []string
		if name == "Type Dynamic" || name == "Type JSON" {
			keys = []string{"output_format_native_use_flattened_dynamic_and_json_serialization=1"} // clickhouse-go asks for it
		}
		cases = append(cases, contest{name: name + " (native)", peer: incumbent, goal: 1, prepare: func() (work, work, error) {
			return func() (int, error) { return s.scan(l.ours(native)) }, func() (int, error) { return s.scan(l.theirs(native, keys...)) }, l.load(s)
		}})
	}
	return cases
}
