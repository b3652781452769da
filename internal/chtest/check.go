package chtest

import (
	"context"
	"database/sql"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

// DB is a *sql.DB, *sql.Conn or *sql.Tx.
type DB interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Exec runs a statement that must succeed.
func Exec(tb testing.TB, db DB, query string, args ...any) sql.Result {
	tb.Helper()
	result, err := db.ExecContext(context.Background(), query, args...)
	if err != nil {
		tb.Fatalf("%.200s: %v", query, err)
	}
	return result
}

// Get returns the first value of a query that must succeed.
func Get[T any](tb testing.TB, db DB, query string, args ...any) T {
	tb.Helper()
	var value T
	if err := db.QueryRowContext(context.Background(), query, args...).Scan(&value); err != nil {
		tb.Fatalf("%.200s: %v", query, err)
	}
	return value
}

// Must stops the test at an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal checks that two values are deeply equal.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Errorf("got %#v, want %#v", got, want)
	}
}

// Fails checks that err matches target, unless that is nil, and mentions each of words.
func Fails(tb testing.TB, err, target error, words ...string) {
	tb.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		tb.Errorf("got the error %v, want one that matches %v and mentions %q", err, target, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			tb.Errorf("the error does not mention %q: %v", word, err)
		}
	}
}

// Eventually waits for a condition, generously.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(15 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
