package main

import (
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	ch.Must(t, run(t.Context(), &out))
	ch.Equal(t, out.String(), "any\nengine\nfits\n")
}
