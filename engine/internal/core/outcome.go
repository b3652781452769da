package core

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func notSent(cause error) error { return fmt.Errorf("%w: %w", engine.ErrNotSent, hideEOF(cause)) }

func outcomeUnknown(run *Run, cause error) error {
	if run.Reads() {
		return fmt.Errorf("%w, %w: %w", engine.ErrOutcomeUnknown, runstream.ErrIncomplete, hideEOF(cause))
	}
	return fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, hideEOF(cause))
}

// hideEOF keeps a closed socket from reading as the end of the rows.
func hideEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w (%s)", io.ErrUnexpectedEOF, err.Error())
	}
	return err
}

func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return ctx.Err()
}

func timeoutError(what string, limit time.Duration) error {
	return fmt.Errorf("%s took more than %v: %w", what, limit.Round(time.Millisecond), os.ErrDeadlineExceeded)
}

// ReadTimeoutError is the error for a server that stayed silent too long.
func ReadTimeoutError(limit time.Duration) error {
	return timeoutError("the server's silence (read_timeout)", limit)
}
