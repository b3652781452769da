package compat

import (
	"testing"
	"time"

	"gorm.io/driver/clickhouse"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestStockGORMDialect(t *testing.T) {
	type Reading struct {
		ID    uint64
		Name  string
		Value float64
		Valid bool
		At    time.Time
	}
	at := time.Date(2024, 5, 6, 7, 8, 9, 123e6, time.UTC)
	want := []Reading{{1, "it's", 0.1, true, at}, {2, "b", -2, false, at}, {3, "c", 3, true, at}, {4, "d", 4, true, at}}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, err := gorm.Open(clickhouse.New(clickhouse.Config{Conn: e.Open(t)}), &gorm.Config{Logger: logger.Discard})
		ch.Must(t, err)
		ch.Must(t, db.AutoMigrate(&Reading{}))
		ch.Must(t, db.Create(&want[0]).Error)
		ch.Must(t, db.CreateInBatches(want[1:], 2).Error)
		var got []Reading
		ch.Must(t, db.Where("at = ?", at).Order("id").Find(&got).Error)
		for i := range got {
			got[i].At = got[i].At.UTC()
		}
		ch.Equal(t, got, want)
	})
}
