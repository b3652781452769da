package main

import (
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	ch.Must(t, run(t.Context(), &out, ch.NewEngine(t, ch.Embedded).DSN))
	ch.Equal(t, out.String(), "[\"page 90210\" \"page 7\" \"page 4242\"]\n")
}
