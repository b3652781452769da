package main

import (
	"database/sql"
	"fmt"
	"iter"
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

func batchInto(db *sql.DB, table string, rows iter.Seq[mixedRow]) (n int, err error) {
	tx, err := db.Begin()
	if err != nil {
		return 0, err
	}
	insert, err := tx.Prepare("INSERT INTO " + table)
	if err != nil {
		return 0, err
	}
	for r := range rows {
		if _, err := insert.Exec(r.ID, r.Count, r.Score, r.Name, r.Kind, r.At, r.extra()); err != nil {
			return n, err
		}
		n++
	}
	return n, tx.Commit()
}

func (l *lab) writeCases() (cases []contest) {
	million, ten, one := mixedRows(l.rows(1_000_000)), mixedRows(10), mixedRows(1)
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
			l.versus("Batch of 10 rows", p, 1, l.createSinks, func(db *sql.DB) (int, error) {
				return repeat(l.rows(200), func(int) error {
					_, err := batchInto(db, "sink", ten)
					return err
				})
			}),
			l.versus("Exec of 1 row", p, 1, l.createSinks, func(db *sql.DB) (int, error) {
				return repeat(l.rows(200), func(int) (err error) {
					for r := range one {
						_, err = db.Exec("INSERT INTO sink VALUES (?, ?, ?, ?, ?, ?, ?)", r.ID, r.Count, r.Score, r.Name, r.Kind, r.At, r.extra())
					}
					return err
				})
			}),
		)
	}
	return append(cases, contest{name: "Floor: batch (native)", peer: "a driver that does nothing", prepare: func() (work, work, error) {
		idle := sql.OpenDB(idleDriver{})
		return func() (int, error) { return intoSink(l.ours(native)) }, func() (int, error) { return intoSink(idle) }, l.createSinks()
	}})
}
