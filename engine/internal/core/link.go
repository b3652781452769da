// Package core is everything about an engine that is not its transport:
// sessions, failover, outcomes, limits, killing, progress and Arrow frames.
// A transport supplies a [Link], which moves one request at a time.
package core

import (
	"context"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

// Link is one connection to ClickHouse. Only Cancel, Abort and Key may be
// called while another method runs.
type Link interface {
	// Start sends the request, after [Run.BeginSend] has allowed it.
	Start(run *Run) error
	// Next returns the next piece of the result, and io.EOF at a clean end.
	//
	// io.EOF or an *engine.ServerError from Start or Next is a verdict: the run
	// is over. After any other error, or none, Drain is due.
	Next() (Piece, error)
	// Drain discards the rest of the run, and reports whether it saw it end.
	Drain() bool

	// Cancel does what the connection itself can to stop the run, and reports
	// whether that is enough. It is repeated until the run ends.
	Cancel() bool
	// Abort breaks the connection, if that can unblock its other methods.
	Abort()
	// Key is the value that [Transport.KeyColumn] has for a run on this link.
	Key(runID string) string

	// Broken reports that the link can take no further run.
	Broken() bool
	// Doubtful reports, without waiting, any sign that the idle link has died.
	Doubtful() bool
	// Ping proves with a round trip that it has not.
	Ping(ctx context.Context) error
	// Profile returns the limits that the server imposes on the user, if known.
	Profile() map[string]string
	Close()
}

// Interrupter is a link that a caller may read without a goroutine in between,
// because a blocked Start or Next can be made to fail. Drain still works then.
type Interrupter interface {
	Interrupt()
}

// Settler is a link with work to do once no kill of its last run can follow.
type Settler interface {
	Settle()
}

// Piece is one step of a result. With nothing set, it says that the run's
// counters have moved.
type Piece struct {
	Block *block.Block
	// Section is set on a Block of totals or extremes.
	Section string
	// Bytes is output in the run's own format. It belongs to the receiver.
	Bytes []byte
}

// Transport describes one way to reach ClickHouse.
type Transport struct {
	Name string
	Dial func(ctx context.Context, host string) (Link, error)
	// Close runs once all links are closed.
	Close func()
	// KeyColumn is the expression on system.processes that tells runs apart.
	KeyColumn string
	// InProcess says that this engine's runs are the only ones there are.
	InProcess bool
	// Packets says that the transport carries progress, totals, the columns of
	// an empty result and the server's signal of a break, and only Native data.
	Packets bool
}
