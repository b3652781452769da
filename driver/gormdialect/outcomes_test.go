package gormdialect_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"gorm.io/gorm"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestOutcomesReachTheCaller(t *testing.T) {
	type row struct{ N uint64 }
	eachEngine(t, nil, func(t *testing.T, db *gorm.DB) {
		pool, err := db.DB()
		ch.Must(t, err)
		for name, read := range map[string]func(db *gorm.DB) error{
			"Find":     func(db *gorm.DB) error { return db.Find(&[]row{}).Error },
			"maps":     func(db *gorm.DB) error { return db.Find(&[]map[string]any{}).Error },
			"Scan":     func(db *gorm.DB) error { return db.Scan(&[]row{}).Error },
			"prepared": func(db *gorm.DB) error { return db.Session(&gorm.Session{PrepareStmt: true}).Find(&[]row{}).Error },
		} {
			t.Run(name, func(t *testing.T) {
				ch.SameOutcomes(t, pool, func(ctx context.Context, query string) error { return read(db.WithContext(ctx).Raw(query)) })
			})
		}
	})
}

func TestAFailedWriteKeepsItsCause(t *testing.T) {
	eachEngine(t, []any{&Visit{}}, func(t *testing.T, db *gorm.DB) {
		err := db.Create(&Visit{ID: 1, At: time.Now(), Amount: -1}).Error
		ch.Fails(t, err, driver.ErrNotRolledBack)
		if _, ok := errors.AsType[*engine.ServerError](err); !ok {
			t.Errorf("no server error in %v", err)
		}
	})
}
