package main

import (
	"path/filepath"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestRun(t *testing.T) {
	e, path := ch.NewEngine(t, ch.Embedded), filepath.Join(t.TempDir(), "squares.parquet")
	ch.Must(t, run(t.Context(), e.DSN, path))
	ch.Equal(t, ch.Get[int](t, e.Open(t), "SELECT countIf(square = toString(n * n)) FROM file(?)", path), 100_000)
}
