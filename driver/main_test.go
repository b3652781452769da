package driver_test

import (
	"errors"
	"testing"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestMain(m *testing.M) { ch.Main(m) }

// serverCode is the code of the server's error in err, or 0.
func serverCode(err error) int {
	if failure, ok := errors.AsType[*engine.ServerError](err); ok {
		return failure.Code
	}
	return 0
}
