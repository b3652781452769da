package chtest

import (
	"fmt"
	"io"
	"os"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
)

const (
	// childVar marks a process as a server. Its arguments are then those of clickhouse-local.
	childVar = "ARROWHOUSE_CHTEST_CHILD"
	// lifelineFD is a pipe from the parent that carries nothing and ends when the parent does.
	lifelineFD = 3
)

// An init function lets any program that imports this package be its own server, with nothing to
// build and no hook in main.
func init() {
	if os.Getenv(childVar) == "" {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		os.Exit(1)
	}()
	if _, err := libchdb.Cmdline(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(1)
}
