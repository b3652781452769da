// Package rows turns the frames of a run into driver.Rows and Go values, and
// its terminal into an error. It knows no wire format.
package rows

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// closeGrace is how long an early Close waits for the terminal before it kills
// the run. Most results end within it, and their connection stays warm.
const closeGrace = 10 * time.Millisecond

var errClosed = errors.New("the rows were closed")

// Run is a stream and the means to stop it.
type Run struct {
	ID     string
	Stream engine.StreamI
	// Context is the caller's, which may explain why the stream stopped.
	Context context.Context
	// Stop kills the run and unblocks the stream. Any goroutine may call it.
	Stop func()
	// Finish is called once, after the stream is closed. It hears whether the
	// terminal was seen, and may reword the run's error.
	Finish func(sawTerminal bool, err error) error
}

// Cursor reads the frames of one run under the rules of package runstream.
// Close may be called from any goroutine.
type Cursor struct {
	run     Run
	batches engine.BatchStreamI // nil if the stream has only bytes

	mu      sync.Mutex
	checker runstream.Checker[struct{}]
	// outcome is io.EOF after a complete run.
	outcome error
	omitted string

	decoder *ipc.Reader
	unread  []byte
	empty   bool // the decoder has yielded no batch
}

// NewCursor starts reading a run.
func NewCursor(run Run) *Cursor {
	c := &Cursor{run: run}
	c.batches, _ = run.Stream.(engine.BatchStreamI)
	return c
}

// pull returns the next payload, and false once the outcome is known.
func pull[T any](c *Cursor, next func() (runstream.Frame[T], bool)) (data T, ok bool) {
	for sawTerminal := false; c.outcome == nil; {
		frame, more := next()
		if !more {
			c.conclude(sawTerminal, c.checker.Err())
			break
		}
		if err := c.checker.Check(runstream.Frame[struct{}]{Seq: frame.Seq, Kind: frame.Kind, Terminal: frame.Terminal}); err != nil {
			c.conclude(false, err)
			break
		}
		if frame.Kind == runstream.KindData {
			return frame.Data, true
		}
		sawTerminal = frame.Kind == runstream.KindTerminal
	}
	return data, false
}

func (c *Cursor) conclude(sawTerminal bool, err error) {
	if errors.Is(err, io.EOF) { // which callers take for the end of the rows
		err = fmt.Errorf("%w (%s)", io.ErrUnexpectedEOF, err.Error())
	}
	switch {
	case !sawTerminal:
		if !errors.Is(err, runstream.ErrIncomplete) {
			err = fmt.Errorf("%w: %w", runstream.ErrIncomplete, err)
		}
		err = fmt.Errorf("%w, %w", engine.ErrOutcomeUnknown, err)
		if cause := c.run.Stream.Err(); cause != nil {
			err = fmt.Errorf("%w: %s", err, cause.Error())
		}
		fallthrough
	case err != nil:
		if ended := c.run.Context.Err(); ended != nil && !errors.Is(err, ended) && !errors.Is(err, runstream.ErrTruncated) {
			err = fmt.Errorf("%w: %w", err, ended)
		}
	}
	if report, ok := c.run.Stream.(engine.ReportI); ok {
		c.omitted = report.Omitted()
	}
	c.run.Stream.Close()
	if c.outcome = c.run.Finish(sawTerminal, engine.InRun(c.run.ID, err)); c.outcome == nil {
		c.outcome = io.EOF
	}
}

// Next returns the next batch, which the caller releases. After the last it
// returns io.EOF itself if the run was complete, and otherwise why not.
func (c *Cursor) Next() (arrow.RecordBatch, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.batches == nil {
		return c.decodeNext()
	}
	if batch, ok := pull(c, c.batches.NextBatch); ok {
		return batch, nil
	}
	return nil, c.outcome
}

// Copy writes the bytes of the whole run to w, and returns the run's error.
func (c *Cursor) Copy(w io.Writer) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var written int64
	for {
		data, ok := pull(c, c.run.Stream.Next)
		if !ok {
			return written, c.failure()
		}
		n, err := w.Write(data)
		if written += int64(n); err != nil {
			c.conclude(false, fmt.Errorf("writing the result: %w", err))
		}
	}
}

// Drain reads to the terminal, drops the rows, and returns the run's error.
func (c *Cursor) Drain() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.discard(nil)
	return c.failure()
}

// discard drops frames until the outcome is known, or until giveUp says so.
func (c *Cursor) discard(giveUp func() bool) {
	for c.outcome == nil && (giveUp == nil || !giveUp()) {
		if c.batches == nil {
			pull(c, c.run.Stream.Next)
		} else if batch, ok := pull(c, c.batches.NextBatch); ok {
			recycle(batch)
		}
	}
}

func (c *Cursor) failure() error {
	if c.outcome == io.EOF {
		return nil
	}
	return c.outcome
}

// Close reads on for a moment, and reports a bad terminal if one arrives that
// the caller has not seen. Otherwise it kills the run, which is no error.
func (c *Cursor) Close() error {
	if c.mu.TryLock() {
		over := c.outcome != nil
		if over {
			c.dropDecoder()
		}
		if c.mu.Unlock(); over {
			return nil
		}
	}
	deadline := time.Now().Add(closeGrace)
	timer := time.AfterFunc(closeGrace, c.run.Stop)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropDecoder()
	c.discard(func() bool { return time.Now().After(deadline) })
	if c.outcome == nil {
		c.conclude(false, errClosed)
	}
	err := c.failure()
	if err == nil {
		c.outcome = engine.InRun(c.run.ID, fmt.Errorf("%w: %w", runstream.ErrIncomplete, errClosed)) // rows may have been dropped
	}
	if !timer.Stop() || errors.Is(err, errClosed) || c.run.Context.Err() != nil {
		return nil
	}
	return err
}

// recycle gives up a batch that nothing refers to any more.
func recycle(batch arrow.RecordBatch) {
	if reusable, ok := batch.(engine.RecyclableI); ok {
		reusable.Recycle()
	} else {
		batch.Release()
	}
}
