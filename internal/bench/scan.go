package main

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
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
			l.scanCase("Scan arrays, maps and decimals", p, 1, nestedValues),
			l.scanCase("Scan mixed, LZ4", p, 1, mixed, "compress=lz4"),
			l.versus("Scan mixed, blocks of 100", p, 1,
				func() error {
					return l.create(smallBlocks.definition(l.rows(smallBlocks.rows)) + " SETTINGS max_block_size = 100, min_insert_block_size_rows = 100")
				},
				smallBlocks.scan),
			l.versus("Scan mixed, 16 readers", p, 1, l.loadMixed, l.scanConcurrently),
		)
	}
	return append(cases,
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
