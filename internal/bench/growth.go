package main

import (
	"database/sql"
	"fmt"
	"slices"
)

// growthCases set one large call against ten that are a tenth of its size.
func (l *lab) growthCases() (cases []contest) {
	grow := func(name, protocol string, rows int, sized func(db *sql.DB, rows int) work) contest {
		return contest{"Growth: " + name + " (" + protocol + ")", "ten calls of a tenth", 0.9, func() (work, work, error) {
			db, tenth := l.ours(protocol), l.rows(rows/10)
			return sized(db, 10*tenth), times(10, sized(db, tenth)), l.createSinks()
		}}
	}
	generated := func(rows int) string { return fmt.Sprintf("SELECT %s FROM numbers(%d)", mixed.columns, rows) }
	for _, p := range protocols {
		cases = append(cases,
			grow("Scan", p, 5_000_000, func(db *sql.DB, rows int) work {
				return func() (int, error) { return scanAll(db, generated(rows), mixed.dest()) }
			}),
			grow("batch", p, 3_000_000, func(db *sql.DB, rows int) work {
				return func() (int, error) { return batchInto(db, "sink", mixedRows(rows)) }
			}))
	}
	return append(cases,
		grow("Select", native, 5_000_000, func(db *sql.DB, rows int) work { return selectMixed(db, generated(rows)) }),
		grow("QueryArrow", native, 5_000_000, func(db *sql.DB, rows int) work {
			return func() (int, error) { return readArrow(db, generated(rows)) }
		}),
		grow("Insert", native, 5_000_000, func(db *sql.DB, rows int) work { return insertMixed(db, mixedRows(rows)) }),
		grow("sqlx NamedExec", native, 100_000, func(db *sql.DB, rows int) work {
			all := slices.Collect(mixedRows(rows))
			return func() (int, error) { return namedExec(db, all) }
		}),
		grow("IN list", native, 500_000, func(db *sql.DB, rows int) work {
			keys := make([]int, rows)
			for i := range keys {
				keys[i] = i
			}
			return func() (found int, err error) {
				err = db.QueryRow("SELECT count() FROM numbers(?) WHERE number IN (?)", rows, keys).Scan(&found)
				return found, err
			}
		}))
}
