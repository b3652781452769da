// Package engine is the delivery contract between the driver and whatever
// runs its statements.
//
// Every engine is a [DeliveryI]. All other roles are optional and are found
// by type assertion, on the engine or on its streams. Package enginetest
// checks an engine against the contract.
package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// DeliveryI runs statements.
type DeliveryI interface {
	// Deliver starts a run, which ctx bounds until its terminal. It returns an
	// error only to reject the request without running it, and that error
	// matches [ErrRejected]. Everything else, bad SQL and a connection that
	// never opened included, arrives as the terminal.
	Deliver(ctx context.Context, req Request) (StreamI, Result, error)
}

// StreamI is the result of one run. It serves one goroutine at a time.
type StreamI interface {
	// Next returns the next frame, whose bytes belong to the caller, or false
	// once the stream has ended. An ended stream stays ended.
	Next() (runstream.Frame[[]byte], bool)
	// Err may explain why a stream ended. It only informs: the terminal decides.
	Err() error
	// Close is always due, and safe to repeat.
	Close() error
}

// ControlI is an engine that can stop runs.
type ControlI interface {
	// Kill asks for a run to stop. Nil does not say that anything stopped;
	// only the run's terminal does.
	Kill(ctx context.Context, runID string) error
}

// SelfKillingI is an engine that kills a run by itself when the run's context
// ends or its stream is closed early. For any other [ControlI] the driver
// calls Kill.
type SelfKillingI interface {
	ControlI
	KillsAbandonedRuns()
}

// ObservationI is an engine that reports the progress of a run to someone who
// does not hold its stream. The receiver is part of the engine's configuration.
// An engine never invents a terminal for a watched run, and never unwatches by
// itself.
type ObservationI interface {
	Watch(runID string) error
	Unwatch(runID string)
}

// SubscriptionI is [ObservationI] with a receiver for each watcher.
type SubscriptionI interface {
	// Subscribe calls report with the run's progress until stop returns.
	Subscribe(runID string, report func(runstream.Progress)) (stop func(), err error)
}

// SessionOpenerI is an engine with sessions. The driver opens one for each
// connection of the pool.
type SessionOpenerI interface {
	OpenSession(ctx context.Context) (SessionI, error)
}

// SessionI runs one request at a time, and keeps the effect of SET, USE and
// temporary tables until Close. If that state is lost, every later run fails
// with [ErrSessionLost].
type SessionI interface {
	DeliveryI
	// Lost reports, without any I/O, whether the state is known to be gone.
	Lost() bool
	// Verify finds out whether the state outlived a time of idleness.
	Verify(ctx context.Context) error
	Close() error
}

// BatchStreamI is a stream that hands over Arrow batches with no IPC encoding
// in between. It serves requests for the default format. A consumer calls
// either Next or NextBatch, not both.
//
// The consumer releases each batch. A statement with columns yields at least
// one batch, which may be empty. Totals and extremes follow the main rows as
// batches whose schema has [SectionKey] in its metadata.
type BatchStreamI interface {
	StreamI
	NextBatch() (runstream.Frame[arrow.RecordBatch], bool)
}

// RecyclableI is a batch whose memory can serve again.
type RecyclableI interface {
	// Recycle takes the place of Release. The caller vouches that nothing
	// refers to the batch or its bytes any more.
	Recycle()
}

// ReportI is a stream that knows more once its terminal has been read.
type ReportI interface {
	// Summary returns the final counters.
	Summary() Summary
	// Omitted names sections of the result, such as totals, that the statement
	// asks for and the engine cannot carry. It is empty if there are none.
	Omitted() string
}

// Keys of Arrow metadata.
const (
	// TypeKey on a field holds the column's exact ClickHouse type name.
	TypeKey = "clickhouse.type"
	// SectionKey on a schema is "totals" or "extremes"; main rows lack it.
	SectionKey = "clickhouse.section"
)

// Result is what is known when delivery begins.
type Result struct {
	ContentType string
	Summary     Summary
	CacheHit    bool
}

// Summary holds the counters of a run. Zero means not reported.
type Summary struct {
	ReadRows        uint64
	ReadBytes       uint64
	WrittenRows     uint64
	WrittenBytes    uint64
	TotalRowsToRead uint64
	ResultRows      uint64
	ResultBytes     uint64
	ElapsedNs       uint64
	MemoryUsage     uint64
}
