package main

import (
	"database/sql"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"
)

// mixedRows yields rows like those of the table mixed, at next to no cost.
func mixedRows(n int) iter.Seq[mixedRow] {
	var names, kinds []string
	for i := range 1024 {
		names, kinds = append(names, fmt.Sprintf("%030d", i*2654435761)), append(kinds, fmt.Sprint("kind-", i%20))
	}
	return func(yield func(mixedRow) bool) {
		for i := range n {
			row := mixedRow{
				ID: uint64(i), Count: int32(i % 100000), Score: float64(i) / 7, Name: names[i%1024], Kind: kinds[i%1024],
				At: time.UnixMilli(1700000000000 + int64(i)).UTC(), Extra: sql.NullInt64{Int64: int64(i), Valid: i%5 != 0},
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (r mixedRow) extra() any {
	if !r.Extra.Valid {
		return nil
	}
	return r.Extra.Int64
}

func (l *lab) createSinks() error {
	if err := l.create("CREATE TABLE sink " + mixedColumns + " ENGINE = Null"); err != nil {
		return err
	}
	return l.create("CREATE TABLE tree " + mixedColumns + " ENGINE = MergeTree ORDER BY id SETTINGS old_parts_lifetime = 1")
}

// transact commits a batch whose rows fill adds.
func transact(db *sql.DB, table string, fill func(insert *sql.Stmt) error) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	insert, err := tx.Prepare("INSERT INTO " + table)
	if err == nil {
		err = fill(insert)
	}
	if err != nil {
		return err
	}
	return tx.Commit()
}

func batchInto(db *sql.DB, table string, rows iter.Seq[mixedRow]) (n int, err error) {
	err = transact(db, table, func(insert *sql.Stmt) error {
		for r := range rows {
			if _, err := insert.Exec(r.ID, r.Count, r.Score, r.Name, r.Kind, r.At, r.extra()); err != nil {
				return err
			}
			n++
		}
		return nil
	})
	return n, err
}

// copyCase writes a sample of a shape's rows, again and again, into a Null table like it.
func (l *lab) copyCase(name, protocol string, s shape) contest {
	var sample [][]any
	setup := func() (err error) {
		if err = l.load(s); err == nil {
			sample, err = s.sample(l.ours(native))
		}
		if err != nil {
			return err
		}
		return l.create("CREATE TABLE sink_" + s.table + " AS " + s.table + " ENGINE = Null")
	}
	return l.versus(name, protocol, 1, setup, func(db *sql.DB) (int, error) {
		rows := l.rows(200_000)
		return rows, transact(db, "sink_"+s.table, func(insert *sql.Stmt) (err error) {
			for i := 0; i < rows && err == nil; i++ {
				_, err = insert.Exec(sample[i%len(sample)]...)
			}
			return err
		})
	})
}

// sample returns the first rows, as the values that they scan into.
func (s shape) sample(db *sql.DB) (sample [][]any, err error) {
	rows, err := db.Query(s.query() + " LIMIT 1000")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		row := s.dest()
		if err := rows.Scan(row...); err != nil {
			return nil, err
		}
		for i, dest := range row {
			row[i] = reflect.ValueOf(dest).Elem().Interface()
		}
		sample = append(sample, row)
	}
	return sample, rows.Err()
}

func (l *lab) writeCases() (cases []contest) {
	million, r := mixedRows(l.rows(1_000_000)), slices.Collect(mixedRows(1))[0]
	batches := func(size int) func(*sql.DB) (int, error) {
		rows := mixedRows(size)
		return func(db *sql.DB) (int, error) {
			return calls(func() (int, error) { return batchInto(db, "sink", rows) })()
		}
	}
	intoSink := func(db *sql.DB) (int, error) { return batchInto(db, "sink", million) }
	for _, p := range protocols {
		cases = append(cases,
			l.versus("Batch into Null", p, 2, l.createSinks, intoSink),
			l.versus("Batch into MergeTree", p, 1, l.createSinks, func(db *sql.DB) (int, error) {
				if _, err := db.Exec("TRUNCATE TABLE tree"); err != nil { // or merges would run into later rounds
					return 0, err
				}
				return batchInto(db, "tree", million)
			}),
			l.copyCase("Batch of log rows", p, logs),
			l.copyCase("Batch of 40 numeric columns", p, wide),
			l.copyCase("Batch of arrays, maps and decimals", p, nestedValues),
			l.versus("Batch of 10 rows", p, 1, l.createSinks, batches(10)),
			l.versus("Batch of 1,000 rows", p, 1, l.createSinks, batches(1000)),
			l.versus("Exec of 1 row", p, 1, l.createSinks, func(db *sql.DB) (int, error) {
				return repeat(func(int) error {
					_, err := db.Exec("INSERT INTO sink VALUES (?, ?, ?, ?, ?, ?, ?)", r.ID, r.Count, r.Score, r.Name, r.Kind, r.At, r.extra())
					return err
				})
			}),
		)
	}
	return cases
}
