package main

import (
	"os"
	"strings"
	"sync"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// impatient presses Ctrl-C when it first sees output.
type impatient struct {
	once sync.Once
	text strings.Builder
}

func (w *impatient) Write(p []byte) (int, error) {
	var err error
	w.once.Do(func() {
		var self *os.Process
		if self, err = os.FindProcess(os.Getpid()); err == nil {
			err = self.Signal(os.Interrupt)
		}
	})
	w.text.Write(p)
	return len(p), err
}

func TestInterruptStopsTheQuery(t *testing.T) {
	e := ch.NewEngine(t, ch.Embedded)
	db := e.Open(t)
	ch.Must(t, db.Ping())
	var out impatient
	ch.Must(t, run(&out, e.DSN, 1e13))
	if text := out.text.String(); !strings.HasPrefix(text, "\r[") || !strings.HasSuffix(text, "%\nstopped\n") {
		t.Errorf("the output is %q", text)
	}
	ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM system.processes WHERE startsWith(query, 'SELECT sum')"), 0)
}
