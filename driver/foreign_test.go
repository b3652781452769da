package driver_test

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

type byteFrame = runstream.Frame[[]byte]

// cannedEngine answers every request with the same frames. Then it ends, or
// stalls until the run's context does.
type cannedEngine struct {
	frames []byteFrame
	stalls bool
	closes atomic.Int32
}

type cannedStream struct {
	*cannedEngine
	ctx  context.Context
	next int
}

func (e *cannedEngine) Deliver(ctx context.Context, _ engine.Request) (engine.StreamI, engine.Result, error) {
	return &cannedStream{cannedEngine: e, ctx: ctx}, engine.Result{}, nil
}

func (s *cannedStream) Next() (byteFrame, bool) {
	if s.next++; s.next <= len(s.frames) {
		return s.frames[s.next-1], true
	}
	if s.stalls {
		<-s.ctx.Done()
	}
	return byteFrame{}, false
}

func (s *cannedStream) Err() error   { return io.EOF }
func (s *cannedStream) Close() error { s.closes.Add(1); return nil }

type killableEngine struct {
	cannedEngine
	kills   atomic.Int32
	refusal error
}

func (e *killableEngine) Kill(context.Context, string) error {
	e.kills.Add(1)
	return e.refusal
}

// serverArrow returns ClickHouse's own ArrowStream in frames that cut it anywhere.
func serverArrow(t *testing.T, query string, end ...runstream.Terminal) (frames []byteFrame) {
	t.Helper()
	data := ch.Shared(t).Query(t, query+" SETTINGS max_block_size = 2 FORMAT ArrowStream")
	for piece := range slices.Chunk([]byte(data), 37) {
		frames = append(frames, byteFrame{Seq: uint64(len(frames) + 1), Kind: runstream.KindData, Data: piece})
	}
	for _, terminal := range end {
		frames = append(frames, byteFrame{Seq: uint64(len(frames) + 1), Kind: runstream.KindTerminal, Terminal: terminal})
	}
	return frames
}

const fiveRows = "SELECT number, toString(number) FROM numbers(5)"

func overEngine(t *testing.T, e engine.DeliveryI, onKillError func(string, error)) *sql.DB {
	t.Helper()
	db := sql.OpenDB(driver.ConnectorFor(e, onKillError))
	t.Cleanup(func() { db.Close() })
	return db
}

func TestEngineWithOnlyDeliver(t *testing.T) {
	db := overEngine(t, &cannedEngine{frames: serverArrow(t, fiveRows, runstream.Complete())}, nil)
	ch.Must(t, db.Ping())
	rows, err := db.Query("SELECT ?", 1)
	ch.Must(t, err)
	defer rows.Close()
	sum, joined := 0, ""
	for rows.Next() {
		var n int
		var s string
		ch.Must(t, rows.Scan(&n, &s))
		sum, joined = sum+n, joined+s
	}
	ch.Must(t, rows.Err())
	ch.Equal(t, sum, 10)
	ch.Equal(t, joined, "01234")

	db = overEngine(t, &cannedEngine{frames: serverArrow(t, "SELECT 1 AS n WHERE 0", runstream.Complete())}, nil)
	empty, err := db.Query("SELECT")
	ch.Must(t, err)
	defer empty.Close()
	names, err := empty.Columns()
	ch.Must(t, errors.Join(err, empty.Err()))
	ch.Equal(t, names, []string{"n"})
}

func TestStreamsThatBreakTheRules(t *testing.T) {
	whole := serverArrow(t, fiveRows, runstream.Complete())
	last := len(whole) - 1
	for name, c := range map[string]struct {
		frames []byteFrame
		want   error
	}{
		"no frames":         {nil, runstream.ErrIncomplete},
		"no terminal":       {whole[:last], runstream.ErrIncomplete},
		"cut in a batch":    {whole[:last-2], runstream.ErrIncomplete},
		"repeated frame":    {slices.Insert(slices.Clone(whole), last, whole[last-1]), runstream.ErrMalformed},
		"second terminal":   {serverArrow(t, fiveRows, runstream.Complete(), runstream.Complete()), runstream.ErrMalformed},
		"forgotten state":   {serverArrow(t, fiveRows, runstream.Terminal{}), runstream.ErrMalformed},
		"truncated":         {serverArrow(t, fiveRows, runstream.Truncated("a cap")), runstream.ErrTruncated},
		"failed by its EOF": {serverArrow(t, fiveRows, runstream.Failed(io.EOF)), nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := &cannedEngine{frames: c.frames}
			db := overEngine(t, e, nil)
			_, err := rowsBeforeEnd(t.Context(), db, "SELECT")
			ch.Fails(t, err, c.want)
			ch.Equal(t, errors.Is(err, io.EOF), false)
			_, err = db.Exec("SELECT")
			ch.Fails(t, err, c.want)
			ch.Equal(t, e.closes.Load(), 2)
		})
	}
	for cut := 1; cut < last-1; cut++ {
		db := overEngine(t, &cannedEngine{frames: append(slices.Clone(whole[:cut]), whole[last])}, nil)
		if n, err := rowsBeforeEnd(t.Context(), db, "SELECT"); err == nil && cut*37%8 != 0 { // messages end at multiples of 8
			t.Errorf("an Arrow stream cut inside a message, after %d frames, gave %d rows and no error", cut, n)
		}
	}
}

func TestForeignEngineIsKilledOnce(t *testing.T) {
	unfinished := serverArrow(t, fiveRows)
	for name, leave := range map[string]func(*sql.Rows, context.CancelFunc){
		"cancel": func(rows *sql.Rows, cancel context.CancelFunc) {
			cancel()
			for rows.Next() {
			}
			ch.Fails(t, rows.Err(), context.Canceled)
		},
		"close": func(rows *sql.Rows, _ context.CancelFunc) { ch.Must(t, rows.Close()) },
	} {
		e := &killableEngine{cannedEngine: cannedEngine{frames: unfinished, stalls: true}, refusal: errors.New("refused")}
		var heard error
		db := overEngine(t, e, func(runID string, err error) { heard = engine.InRun(runID, err) })
		ctx, cancel := context.WithCancel(driver.WithRunID(t.Context(), name))
		rows, err := db.QueryContext(ctx, "SELECT")
		ch.Must(t, err)
		leave(rows, cancel)
		rows.Close()
		cancel()
		ch.Must(t, db.Close())
		ch.Equal(t, e.kills.Load(), 1)
		ch.Fails(t, heard, e.refusal, name)
	}

	e := &killableEngine{cannedEngine: cannedEngine{frames: serverArrow(t, fiveRows, runstream.Complete())}}
	db := overEngine(t, e, nil)
	_, err := rowsBeforeEnd(t.Context(), db, "SELECT")
	ch.Must(t, errors.Join(err, db.Close()))
	ch.Equal(t, e.kills.Load(), 0)
}

func TestEarlyCloseReportsWhatItSees(t *testing.T) {
	cause := errors.New("disk full")
	for want, frames := range map[error][]byteFrame{
		nil:                     serverArrow(t, fiveRows, runstream.Complete()),
		cause:                   serverArrow(t, fiveRows, runstream.Failed(cause)),
		runstream.ErrTruncated:  serverArrow(t, fiveRows, runstream.Truncated("a cap")),
		runstream.ErrIncomplete: serverArrow(t, fiveRows),
	} {
		db := overEngine(t, &cannedEngine{frames: frames}, nil)
		ch.Eventually(t, "Close sees the end within its moment", func() bool {
			return errors.Is(db.QueryRow("SELECT").Scan(new(int), new(string)), want)
		})
	}
}
