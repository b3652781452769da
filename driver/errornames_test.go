package driver_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// The native protocol sends no names. A failure prints what the engines' table lacks.
func TestNativeNamesEveryErrorCode(t *testing.T) {
	db := ch.Open(t, ch.WithKeys(ch.New(t).NativeDSN(), "allow_custom_error_code_in_throwif=1"))
	type named struct {
		Code int32
		Name string
	}
	var missing []string
	// The server answers two codes by hanging up, or as if the client had cancelled.
	// Those that begin with PY_ exist only in chDB.
	const all = "SELECT toInt32(number) AS code, errorCodeToName(code) AS name FROM numbers(1, 1100) " +
		"WHERE name != '' AND code NOT IN (99, 735) AND NOT startsWith(name, 'PY_')"
	for want, err := range driver.Select[named](t.Context(), db, all) {
		ch.Must(t, err)
		_, err = db.Exec("SELECT throwIf(1, 'planned', toInt32(?))", want.Code)
		if got, _ := errors.AsType[*engine.ServerError](err); got == nil || got.Name != want.Name {
			missing = append(missing, fmt.Sprint(want.Code, " ", want.Name))
		}
	}
	ch.Equal(t, strings.Join(missing, "\n"), "")
}
