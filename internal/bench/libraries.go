package main

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
	stock "gorm.io/driver/clickhouse"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/arrowhouse-go/arrowhouse/driver/gormdialect"
)

func (l *lab) sqlxCases() (cases []contest) {
	loadMixed := func() error { return l.load(mixed) }
	some := fmt.Sprint(mixed.query(), " LIMIT ", l.rows(500_000))
	selectSome := func(db *sql.DB) (int, error) {
		var rows []mixedRow
		err := sqlx.NewDb(db, "").Select(&rows, some)
		return len(rows), err
	}
	thousand := slices.Collect(mixedRows(1000))
	for _, p := range protocols {
		cases = append(cases,
			l.versus("sqlx Select", p, 2, loadMixed, selectSome),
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
	return append(cases, contest{name: "Floor: sqlx Select (native)", peer: "a driver that does nothing", prepare: func() (work, work, error) {
		idle := sql.OpenDB(idleDriver{l.rows(500_000), []string{"id", "count", "score", "name", "kind", "at", "extra"}})
		return func() (int, error) { return selectSome(l.ours(native)) }, func() (int, error) { return selectSome(idle) }, loadMixed()
	}})
}

// gormRow is mixedRow as a model.
type gormRow struct {
	ID    uint64 `gorm:"autoIncrement:false"`
	Count int32
	Score float64
	Name  string
	Kind  string
	At    time.Time
	Extra sql.NullInt64
}

func (l *lab) gormCases() (cases []contest) {
	versus := func(name, protocol string, do func(*gorm.DB) (int, error)) contest {
		return contest{name + " (" + protocol + ")", "its stock dialect", 1.5, func() (work, work, error) {
			ours, ourErr := gorm.Open(gormdialect.New(gormdialect.Config{Conn: l.ours(protocol)}), &gorm.Config{Logger: logger.Discard})
			theirs, theirErr := gorm.Open(stock.New(stock.Config{Conn: l.theirs(protocol)}), &gorm.Config{Logger: logger.Discard})
			return func() (int, error) { return do(ours) }, func() (int, error) { return do(theirs) },
				errors.Join(ourErr, theirErr, l.load(mixed), l.createSinks())
		}}
	}
	var models []gormRow
	for row := range mixedRows(1000) {
		row.ID++ // zero would mean that the key is missing
		models = append(models, gormRow(row))
	}
	for _, p := range protocols {
		cases = append(cases,
			versus("GORM Find", p, func(db *gorm.DB) (int, error) {
				var found []gormRow
				err := db.Table(mixed.table).Limit(l.rows(200_000)).Find(&found).Error
				return len(found), err
			}),
			versus("GORM CreateInBatches of 1,000", p, func(db *gorm.DB) (int, error) {
				// One batch a call, because the stock dialect fails on a second in the same transaction.
				n, err := repeat(l.rows(100), func(int) error { return db.Table("sink").CreateInBatches(models, len(models)).Error })
				return n * len(models), err
			}),
		)
	}
	return cases
}
