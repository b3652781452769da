// Package runstream defines how the result of a run travels: as numbered
// frames that end in exactly one terminal. A stream that stops without its
// terminal is incomplete, whatever it carried before.
package runstream

import (
	"errors"
	"fmt"
)

var (
	// ErrIncomplete means that a stream ended without its terminal.
	ErrIncomplete = errors.New("result is incomplete")
	// ErrTruncated means that a limit cut the result short.
	ErrTruncated = errors.New("result is truncated")
	// ErrMalformed means that a producer broke a rule of the stream.
	ErrMalformed = errors.New("malformed stream")
)

// KindE says what a frame holds. The zero value is invalid.
type KindE uint8

// The kinds of frame.
const (
	KindData KindE = iota + 1
	KindProgress
	KindTerminal
)

// StateE says how a run ended. The zero value is invalid, so that a forgotten
// field never reads as success.
type StateE uint8

// The ways in which a run ends.
const (
	StateComplete StateE = iota + 1
	StateTruncated
	StateFailed
)

// Frame is one step of a run. Kind selects the field that is set.
type Frame[T any] struct {
	Seq      uint64 // starts at 1 and strictly rises
	Kind     KindE
	Data     T
	Progress Progress
	Terminal Terminal
}

// Progress holds advisory totals for a run so far. Zero means not reported.
type Progress struct {
	ReadRows        uint64
	ReadBytes       uint64
	TotalRowsToRead uint64
	ElapsedNs       uint64
	MemoryUsage     uint64
}

// Terminal is the verdict on a run.
type Terminal struct {
	State StateE
	Limit string // what cut a truncated run
	Cause error  // why a failed run failed
}

// Complete is the terminal of a run that delivered everything.
func Complete() Terminal { return Terminal{State: StateComplete} }

// Truncated is the terminal of a run that limit cut short.
func Truncated(limit string) Terminal { return Terminal{State: StateTruncated, Limit: limit} }

// Failed is the terminal of a run that cause ended.
func Failed(cause error) Terminal { return Terminal{State: StateFailed, Cause: cause} }

// Err is nil for a complete run and for no other.
func (t Terminal) Err() error {
	switch {
	case t.State == StateComplete && t.Cause == nil:
		return nil
	case t.State == StateTruncated:
		return fmt.Errorf("%w by %s", ErrTruncated, t.Limit)
	case t.Cause != nil:
		return t.Cause
	case t.State == StateFailed:
		return errors.New("the run failed and the engine gave no cause")
	}
	return fmt.Errorf("%w: terminal state %d", ErrMalformed, t.State)
}
