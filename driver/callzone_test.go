package driver_test

import (
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestWallClockTextFollowsTheZoneOfItsCall(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (at DateTime) ENGINE = Memory")
		ctx := driver.WithSettings(t.Context(), map[string]string{"session_timezone": "Asia/Tokyo"})
		ch.Must(t, execError(ctx, db, "INSERT INTO t VALUES (?)", "2024-01-01 09:00:00"))
		ch.Equal(t, ch.Get[time.Time](t, db, "SELECT at FROM t").Unix(), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	})
}
