package engine

import (
	"errors"
	"fmt"
)

var (
	// ErrRejected means that the request was refused before it ran. Sending it
	// again unchanged gives the same error.
	ErrRejected = errors.New("rejected")
	// ErrNotSent means that no byte of the request was written. It is safe to
	// send again.
	ErrNotSent = errors.New("not sent")
	// ErrOutcomeUnknown means that the request was sent and no verdict arrived.
	// A write may have been stored in full, in part or not at all.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrSessionLost means that the connection's settings, current database or
	// temporary tables are gone. Only a new connection helps.
	ErrSessionLost = errors.New("the session and its state are lost")
)

// ServerError is ClickHouse's own verdict that a run failed. A write that
// fails may have stored part of its rows.
type ServerError struct {
	Code    int    // such as 60
	Name    string // such as UNKNOWN_TABLE; on the native protocol, empty for a code that is newer than the driver
	Message string
}

func (e *ServerError) Error() string {
	return fmt.Sprintf("code %d (%s): %s", e.Code, e.Name, e.Message)
}

// Rejectf returns an error that matches [ErrRejected] and names what to fix.
func Rejectf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRejected, fmt.Errorf(format, args...))
}

// RunError ties an error to the run in which it happened.
type RunError struct {
	RunID string
	Err   error
}

func (e *RunError) Error() string { return "run " + e.RunID + ": " + e.Err.Error() }

func (e *RunError) Unwrap() error { return e.Err }

// InRun wraps err in a [RunError], unless it is nil or already names a run.
func InRun(runID string, err error) error {
	if err == nil {
		return nil
	}
	if _, named := errors.AsType[*RunError](err); named {
		return err
	}
	return &RunError{RunID: runID, Err: err}
}
