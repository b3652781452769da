//go:build go1.27

package driver_test

import (
	"testing"
	"uuid"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestStandardUUIDIsAnArgument(t *testing.T) {
	id := uuid.UUID{0: 1, 15: 2}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		ch.Exec(t, db, "CREATE TABLE t (u UUID) ENGINE = Memory")
		ch.Exec(t, db, "INSERT INTO t VALUES (?)", id)
		ch.Equal(t, ch.Get[string](t, db, "SELECT u FROM t WHERE u = ? AND u IN (?)", id, []uuid.UUID{id}), id.String())
	})
}
