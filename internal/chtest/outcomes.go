package chtest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"
)

// SameOutcomes checks that a library over db reports a truncated result, a late
// server error and a cancellation as database/sql does. read runs a query, whose
// one column is n, to its end.
func SameOutcomes(t *testing.T, db *sql.DB, read func(ctx context.Context, query string) error) {
	t.Helper()
	for _, c := range []struct {
		query, mentions string
		timeout         time.Duration
	}{
		{"SELECT number AS n FROM numbers(1000) SETTINGS max_block_size = 10, max_result_rows = 20, result_overflow_mode = 'break'", "truncated", time.Minute},
		{"SELECT number + throwIf(number = 900, 'too late') AS n FROM numbers(1000) SETTINGS max_block_size = 100", "too late", time.Minute},
		{"SELECT sum(sleepEachRow(0.01)) AS n FROM numbers(6000) SETTINGS max_block_size = 1", "deadline exceeded", 20 * time.Millisecond},
	} {
		call := func(read func(context.Context, string) error) error {
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			return read(ctx, c.query)
		}
		want, got := call(func(ctx context.Context, query string) error { return drain(ctx, db, query) }), call(read)
		Fails(t, want, nil, c.mentions)
		if errors.Is(want, context.DeadlineExceeded) { // how far the request got is a matter of timing
			Fails(t, got, context.DeadlineExceeded)
		} else {
			Equal(t, chain(got), chain(want))
		}
	}
}

func drain(ctx context.Context, db *sql.DB, query string) error {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
	}
	return rows.Err()
}

// chain spells out the types in an error's tree, and the start of each innermost message.
func chain(err error) string {
	text := fmt.Sprintf("%T", err)
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case nil:
	case interface{ Unwrap() error }:
		text += " > " + chain(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			text += " (" + chain(inner) + ")"
		}
	default:
		text += fmt.Sprintf(" %.40q", err.Error())
	}
	return text
}
