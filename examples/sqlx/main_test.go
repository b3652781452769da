package main

import (
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	ch.Must(t, run(t.Context(), &out, ch.NewEngine(t, ch.Embedded).DSN))
	ch.Equal(t, out.String(), "[{1 Emma [novel]} {3 Ulysses [novel long]}]\n")
}
