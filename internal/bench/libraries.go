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

func sqlxSelect(db *sql.DB, limit int) (int, error) {
	var rows []mixedRow
	err := sqlx.NewDb(db, "").Select(&rows, fmt.Sprint(mixed.query(), " LIMIT ", limit))
	return len(rows), err
}

func namedExec(db *sql.DB, rows []mixedRow) (int, error) {
	_, err := sqlx.NewDb(db, "").NamedExec("INSERT INTO sink (id, count, score, name, kind, at, extra) "+
		"VALUES (:id, :count, :score, :name, :kind, :at, :extra)", rows)
	return len(rows), err
}

func (l *lab) sqlxCases() (cases []contest) {
	thousand := slices.Collect(mixedRows(1000))
	for _, p := range protocols {
		cases = append(cases,
			l.versus("sqlx Select", p, 2, l.loadMixed, func(db *sql.DB) (int, error) { return sqlxSelect(db, l.rows(500_000)) }),
			l.versus("sqlx NamedExec of 1,000 rows", p, 2, l.createSinks, func(db *sql.DB) (int, error) {
				return times(callsARound, func() (int, error) { return namedExec(db, thousand) })()
			}),
		)
	}
	return cases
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

// ourGORM and theirGORM panic, since only a dead server fails them.
func ourGORM(db *sql.DB) *gorm.DB   { return openGORM(gormdialect.New(gormdialect.Config{Conn: db})) }
func theirGORM(db *sql.DB) *gorm.DB { return openGORM(stock.New(stock.Config{Conn: db})) }

func openGORM(dialect gorm.Dialector) *gorm.DB {
	db, err := gorm.Open(dialect, &gorm.Config{Logger: logger.Discard})
	if err != nil {
		panic(err)
	}
	return db
}

func gormFind(db *gorm.DB, limit int) work {
	return func() (int, error) {
		var found []gormRow
		err := db.Table(mixed.table).Limit(limit).Find(&found).Error
		return len(found), err
	}
}

// gormCreate sends one batch, because the stock dialect fails on a second in the same transaction.
func gormCreate(db *gorm.DB, size int) work {
	var models []gormRow
	for row := range mixedRows(size) {
		row.ID++ // zero would mean that the key is missing
		models = append(models, gormRow(row))
	}
	return func() (int, error) { return size, db.Table("sink").CreateInBatches(models, size).Error }
}

func (l *lab) gormCases() (cases []contest) {
	versus := func(name, protocol string, goal float64, do func(*gorm.DB) work) contest {
		return contest{name + " (" + protocol + ")", stockDialect, goal, func() (work, work, error) {
			return do(ourGORM(l.ours(protocol))), do(theirGORM(l.theirs(protocol))), errors.Join(l.loadMixed(), l.createSinks())
		}}
	}
	for _, p := range protocols {
		cases = append(cases,
			versus("GORM Find", p, 1.5, func(db *gorm.DB) work { return gormFind(db, l.rows(200_000)) }),
			versus("GORM CreateInBatches of 1,000", p, 1.5, func(db *gorm.DB) work { return times(callsARound, gormCreate(db, 1000)) }),
			versus("GORM CreateInBatches of 50,000", p, 1.5, func(db *gorm.DB) work { return gormCreate(db, l.rows(50_000)) }),
		)
	}
	return cases
}
