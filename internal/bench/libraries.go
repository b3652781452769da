package main

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"
)

func (l *lab) libraryCases() (cases []contest) {
	loadMixed := func() error { return l.load(mixed) }
	some := fmt.Sprint(mixed.query(), " LIMIT ", l.rows(500_000))
	thousand := slices.Collect(mixedRows(1000))
	for _, p := range protocols {
		cases = append(cases,
			l.versus("sqlx Select", p, 2, loadMixed, func(db *sql.DB) (int, error) {
				var rows []mixedRow
				err := sqlx.NewDb(db, "").Select(&rows, some)
				return len(rows), err
			}),
			l.versus("sqlx NamedExec of 1,000 rows", p, 2, l.createSinks, func(db *sql.DB) (int, error) {
				n, err := repeat(l.rows(20), func(int) error {
					_, err := sqlx.NewDb(db, "").NamedExec("INSERT INTO sink (id, count, score, name, kind, at, extra) "+
						"VALUES (:id, :count, :score, :name, :kind, :at, :extra)", thousand)
					return err
				})
				return n * len(thousand), err
			}),
		)
	}
	return cases
}
