package enginetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// Statements with a known course.
const (
	manyRows   = 300_000
	manyBlocks = "SELECT number FROM numbers(300000) SETTINGS max_block_size = 20000"
	// lateFailure has sent more than any buffer holds when it fails.
	lateFailure = "SELECT number, throwIf(number = 600000) FROM numbers(700000)"
	endless     = "SELECT number FROM system.numbers"
	// silent sends nothing for minutes.
	silent = "SELECT sum(sleepEachRow(0.01)) FROM numbers(30000) SETTINGS max_block_size = 1"
	// quiet is how long a callback must stay away.
	quiet = 250 * time.Millisecond
)

// probe is the check of one rule. Like a test, it ends at its first failure.
type probe struct {
	*suite
	ctx     context.Context
	target  engine.DeliveryI // the engine, or a session of it
	verdict *error
}

func (p *probe) require(holds bool, format string, args ...any) {
	if holds {
		return
	}
	if *p.verdict == nil { // a deferred clean-up may fail too
		*p.verdict = fmt.Errorf(format, args...)
	}
	runtime.Goexit()
}

func (p *probe) requireSupport(supported bool, what string) {
	p.require(supported, "%w: %s", errors.ErrUnsupported, what)
}

// role skips the rule unless value has the role T.
func role[T any](p *probe, value any) T {
	found, ok := value.(T)
	p.requireSupport(ok, strings.TrimPrefix(fmt.Sprintf("%T", &found), "*"))
	return found
}

func (p *probe) on(target engine.DeliveryI) *probe {
	other := *p
	other.target = target
	return &other
}

func (p *probe) cancellable() (*probe, context.CancelFunc) {
	other := *p
	var cancel context.CancelFunc
	other.ctx, cancel = context.WithCancel(p.ctx)
	return &other, cancel
}

func (p *probe) await(what string, holds func() bool) {
	for ; !holds(); time.Sleep(5 * time.Millisecond) {
		p.require(p.ctx.Err() == nil, "gave up waiting until %s", what)
	}
}

func statement(sql string) engine.Request { return engine.Request{SQL: sql} }

// deliver returns no stream for a request that is rejected.
func (p *probe) deliver(req engine.Request) (engine.StreamI, engine.Result) {
	if req.Format == "" {
		req.Format = engine.FormatArrowStream
	}
	stream, result, err := p.target.Deliver(p.ctx, req)
	if err != nil {
		p.require(errors.Is(err, engine.ErrRejected), "%s: Deliver may fail only with ErrRejected, and returned: %v", req.SQL, err)
		return nil, result
	}
	p.require(stream != nil, "%s: Deliver returned neither a stream nor an error", req.SQL)
	return stream, result
}

func (p *probe) start(req engine.Request) engine.StreamI {
	stream, _ := p.deliver(req)
	p.require(stream != nil, "%s: the request is rejected, but must end in a terminal", req.SQL)
	return stream
}

// outcome is all that a request led to.
type outcome struct {
	sql      string
	rejected bool
	result   engine.Result
	data     []byte
	terminal runstream.Terminal
}

// try reads a request to its end, unless it is rejected.
func (p *probe) try(req engine.Request) outcome {
	stream, result := p.deliver(req)
	if stream == nil {
		return outcome{sql: req.SQL, rejected: true}
	}
	defer stream.Close()
	frames, terminal := collect(p, stream.Next)
	return outcome{sql: req.SQL, result: result, data: bytes.Join(frames, nil), terminal: terminal}
}

func collect[T any](p *probe, next func() (runstream.Frame[T], bool)) ([]T, runstream.Terminal) {
	var frames runstream.Collector[T]
	for frame, more := next(); more; frame, more = next() {
		err := frames.Push(frame)
		p.require(err == nil, "%v", err)
	}
	terminal, ended := frames.Terminal()
	p.require(ended, "the stream ended without a terminal")
	_, more := next()
	p.require(!more, "the stream went on after it had ended")
	return frames.Data(), terminal
}

func (p *probe) ends(o outcome, want runstream.StateE) outcome {
	p.require(!o.rejected, "%s: the request is rejected, but must end in a terminal", o.sql)
	names := map[runstream.StateE]string{
		runstream.StateComplete: "complete", runstream.StateTruncated: "truncated", runstream.StateFailed: "failed",
	}
	p.require(o.terminal.State == want, "%s: the run must end as %s, and is %s (%v)", o.sql, names[want], names[o.terminal.State], o.terminal.Err())
	p.require((o.terminal.Cause != nil) == (want == runstream.StateFailed), "%s: a terminal has a cause if and only if it is failed", o.sql)
	p.require(o.terminal.Limit != "" || want != runstream.StateTruncated, "%s: the truncated terminal names no limit", o.sql)
	return o
}

func (p *probe) completes(req engine.Request) outcome {
	return p.ends(p.try(req), runstream.StateComplete)
}

func (p *probe) fails(req engine.Request) outcome { return p.ends(p.try(req), runstream.StateFailed) }

func (p *probe) rejects(what string, req engine.Request) {
	p.require(p.try(req).rejected, "%s must be rejected", what)
}

// gives checks the first column of a complete run.
func (p *probe) gives(o outcome, want ...string) {
	got := p.values(p.ends(o, runstream.StateComplete))
	p.require(slices.Equal(got, want), "%s: got %.200q, want %.200q", o.sql, got[:min(len(got), 9)], want)
}

// read decodes the data as one Arrow IPC stream.
func (p *probe) read(o outcome, each func(arrow.RecordBatch)) *arrow.Schema {
	data := bytes.NewReader(o.data)
	reader, err := ipc.NewReader(data)
	p.require(err == nil, "%s: the frames do not join into an Arrow stream: %v", o.sql, err)
	defer reader.Release()
	for reader.Next() {
		each(reader.RecordBatch())
	}
	p.require(reader.Err() == nil, "%s: the frames do not join into an Arrow stream: %v", o.sql, reader.Err())
	p.require(data.Len() == 0, "%s: %d bytes follow the end of the Arrow stream", o.sql, data.Len())
	return reader.Schema()
}

func (p *probe) values(o outcome) (values []string) {
	p.read(o, func(batch arrow.RecordBatch) {
		for i := range int(batch.NumRows()) {
			values = append(values, text(batch.Column(0), i))
		}
	})
	return values
}

func (p *probe) count(o outcome) (rows int64) {
	p.read(o, func(batch arrow.RecordBatch) { rows += batch.NumRows() })
	return rows
}

func text(column arrow.Array, i int) string {
	switch c := column.(type) {
	case *array.Dictionary:
		return text(c.Dictionary(), c.GetValueIndex(i))
	case interface{ Value(int) []byte }:
		return string(c.Value(i))
	}
	return strings.Clone(column.ValueStr(i))
}

// table creates a table with the column n, and returns a function that drops it.
func (p *probe) table() (name string, drop func()) {
	name = "`" + runid.Mint() + "`"
	p.completes(statement("CREATE TABLE " + name + " (n UInt8) ENGINE = Memory"))
	return name, func() { p.completes(statement("DROP TABLE " + name)) }
}

func (p *probe) holds(table string, want ...string) {
	p.gives(p.try(statement("SELECT n FROM "+table+" ORDER BY n")), want...)
}

// background reads a run on another goroutine, since Deliver may wait for the
// first rows. wait returns its outcome.
func (p *probe) background(req engine.Request) (over func() bool, wait func() outcome) {
	other, done := *p, make(chan struct{})
	other.verdict = new(error)
	var o outcome
	go func() {
		defer close(done)
		o = other.try(req)
	}()
	over = func() bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	}
	return over, func() outcome {
		<-done
		p.require(*other.verdict == nil, "%v", *other.verdict)
		return o
	}
}
