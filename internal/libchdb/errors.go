package libchdb

import "errors"

var (
	// ErrConnect is all that the library reports when it refuses a connection.
	ErrConnect = errors.New("libchdb refused the connection")
	// ErrClosed reports the use of a closed connection, stream or insert. The engine was not called.
	ErrClosed = errors.New("libchdb handle is closed")
	// ErrBusy reports a statement started while a stream or insert was open. The engine was not called.
	ErrBusy = errors.New("libchdb connection has an open stream or insert")
)

// Error is a failure reported by the engine.
type Error struct {
	// Message is the engine's text, unchanged. Exceptions begin with "Code: N. DB::Exception: ".
	Message string
}

func (e *Error) Error() string { return e.Message }
