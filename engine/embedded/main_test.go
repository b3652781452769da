package embedded_test

import (
	"bytes"
	"database/sql"
	"os"
	"os/exec"
	"testing"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// childVar holds the argument of a test that runs in a process of its own.
const childVar = "ARROWHOUSE_EMBEDDED_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVar) != "" {
		os.Exit(m.Run()) // with the library that the parent chose
	}
	ch.Main(m)
}

// child returns a command that runs this test again, with argument in childVar.
func child(t *testing.T, argument string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	ch.Must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), childVar+"="+argument, "TMPDIR="+t.TempDir())
	return cmd
}

func passes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// session returns one connection to a scratch database.
func session(t *testing.T, pairs ...string) *sql.Conn {
	t.Helper()
	conn, err := ch.Open(t, ch.WithKeys("embedded:", pairs...)).Conn(t.Context())
	ch.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func deliver(t *testing.T, e engine.DeliveryI, req engine.Request) (string, error) {
	t.Helper()
	stream, _, err := e.Deliver(t.Context(), req)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var frames runstream.Collector[[]byte]
	for frame, more := stream.Next(); more; frame, more = stream.Next() {
		ch.Must(t, frames.Push(frame))
	}
	return string(bytes.Join(frames.Data(), nil)), frames.Err()
}
