package gormdialect_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/driver/gormdialect"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestMain(m *testing.M) { ch.Main(m) }

// eachEngine runs test on each engine, with the tables of models.
func eachEngine(t *testing.T, models []any, test func(t *testing.T, db *gorm.DB)) {
	t.Helper()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, err := gorm.Open(gormdialect.Open(e.DSN), &gorm.Config{Logger: logger.Discard})
		ch.Must(t, err)
		pool, err := db.DB()
		ch.Must(t, err)
		defer pool.Close()
		ch.Must(t, db.AutoMigrate(models...))
		test(t, db)
	})
}

// affected checks that a call succeeded, and its count of rows.
func affected(t *testing.T, result *gorm.DB, want int64) {
	t.Helper()
	ch.Must(t, result.Error)
	ch.Equal(t, result.RowsAffected, want)
}

func count(t *testing.T, db *gorm.DB, model any) (n int64) {
	t.Helper()
	ch.Must(t, db.Model(model).Count(&n).Error)
	return n
}

// recorder is a logger that keeps the statements other than queries.
type recorder struct {
	logger.Interface
	statements []string
}

func (r *recorder) Trace(_ context.Context, _ time.Time, explain func() (string, int64), _ error) {
	if statement, _ := explain(); !strings.HasPrefix(statement, "SELECT") {
		r.statements = append(r.statements, statement)
	}
}

// changes returns the statements that work runs, other than queries.
func changes(t *testing.T, db *gorm.DB, work func(db *gorm.DB) error) []string {
	t.Helper()
	r := &recorder{Interface: logger.Discard}
	ch.Must(t, work(db.Session(&gorm.Session{Logger: r})))
	return r.statements
}
