package core

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

const arrowContentType = "application/vnd.apache.arrow.stream"

var errClosedEarly = errors.New("the stream was closed before its terminal")

// stream is the consumer's side of an execution.
type stream struct {
	execution *execution // nil if the run never found a link
	run       *Run
	seq       uint64
	terminal  runstream.Terminal // set once it is known, and before it is delivered
	ended     bool

	onProgress  func(runstream.Progress)
	unsubscribe func()

	encoder *ipc.Writer
	encoded bytes.Buffer
	closing sync.Once
}

var _ interface {
	engine.BatchStreamI
	engine.ReportI
} = (*stream)(nil)

func failedStream(run *Run, cause error) *stream {
	return &stream{run: run, terminal: runstream.Failed(engine.InRun(run.ID, cause))}
}

func newStream(x *execution, onProgress func(runstream.Progress), unsubscribe func()) (*stream, engine.Result) {
	x.mu.Lock()
	result := x.result
	x.mu.Unlock()
	if x.run.Output == "" {
		result.ContentType = arrowContentType
	}
	return &stream{execution: x, run: x.run, onProgress: onProgress, unsubscribe: unsubscribe}, result
}

// advance returns the next event, and false after the terminal.
func (s *stream) advance() (event, bool) {
	if s.ended {
		return event{}, false
	}
	ev := event{kind: runstream.KindTerminal, terminal: s.terminal}
	if s.terminal.State == 0 {
		ev = s.execution.next()
	}
	switch {
	case ev.kind == runstream.KindProgress && s.onProgress != nil:
		s.onProgress(ev.progress)
	case ev.kind == runstream.KindTerminal:
		s.terminal, s.ended = ev.terminal, true
		s.stopReporting()
	}
	return ev, true
}

// stopReporting ends the polling, and gives the callback the final counters.
func (s *stream) stopReporting() {
	if s.unsubscribe != nil {
		s.unsubscribe()
	}
	if final := progressOf(s.Summary()); s.onProgress != nil && s.ended && final != (runstream.Progress{}) {
		s.onProgress(final)
	}
	s.unsubscribe, s.onProgress = nil, nil
}

func frameOf[T any](s *stream, ev event, data T) runstream.Frame[T] {
	s.seq++
	return runstream.Frame[T]{Seq: s.seq, Kind: ev.kind, Data: data, Progress: ev.progress, Terminal: ev.terminal}
}

// NextBatch implements [engine.BatchStreamI].
func (s *stream) NextBatch() (runstream.Frame[arrow.RecordBatch], bool) {
	if s.run.Output != "" && s.terminal.State == 0 {
		s.fail(errors.New("a stream in the format " + s.run.Output + " has no Arrow batches"))
	}
	ev, ok := s.advance()
	if !ok {
		return runstream.Frame[arrow.RecordBatch]{}, false
	}
	return frameOf(s, ev, ev.batch), true
}

// Next implements [engine.StreamI]. Only here do batches become IPC bytes.
func (s *stream) Next() (runstream.Frame[[]byte], bool) {
	for {
		ev, ok := s.advance()
		switch {
		case !ok:
			return runstream.Frame[[]byte]{}, false
		case ev.kind == runstream.KindTerminal && s.encoder != nil && ev.terminal.State != runstream.StateFailed:
			// The end marker comes first. A failed stream gets none.
			err := s.encoder.Close()
			if s.encoder, s.ended = nil, false; err != nil {
				s.fail(err)
				continue
			}
		case ev.batch == nil:
			return frameOf(s, ev, ev.bytes), true
		case ev.batch.Schema().HasMetadata():
			continue // totals and extremes would read as further rows
		default:
			if s.encoder == nil {
				s.encoder = ipc.NewWriter(&s.encoded, ipc.WithSchema(ev.batch.Schema()))
			}
			if err := s.encoder.Write(ev.batch); err != nil {
				s.fail(fmt.Errorf("encoding Arrow: %w", err))
				continue
			}
		}
		data := bytes.Clone(s.encoded.Bytes())
		s.encoded.Reset()
		return frameOf(s, event{kind: runstream.KindData}, data), true
	}
}

// fail ends the stream for a reason of the consumer's side.
func (s *stream) fail(cause error) {
	s.execution.abandon(cause, true)
	s.terminal = runstream.Failed(engine.InRun(s.run.ID, outcomeUnknown(s.run, cause)))
}

// Err implements [engine.StreamI].
func (s *stream) Err() error {
	if !s.ended {
		return nil
	}
	return s.terminal.Cause
}

// Close implements [engine.StreamI]. It kills a run that is not over.
func (s *stream) Close() error {
	s.closing.Do(func() {
		if s.execution != nil {
			s.execution.abandon(errClosedEarly, true)
		}
		s.stopReporting()
		s.ended = true
	})
	return nil
}

// Summary implements [engine.ReportI].
func (s *stream) Summary() engine.Summary {
	if s.execution == nil {
		return engine.Summary{}
	}
	s.execution.mu.Lock()
	defer s.execution.mu.Unlock()
	return s.execution.summary
}

// Omitted implements [engine.ReportI].
func (s *stream) Omitted() string {
	if s.execution == nil || s.execution.session.engine.transport.Packets || !s.run.Reads() {
		return ""
	}
	return s.run.omitted()
}
