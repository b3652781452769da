// Package chtest runs real ClickHouse servers for tests and benchmarks.
//
// A server is a child process: the running program, started again, which this package's init
// function turns into ClickHouse's TCP and HTTP handlers from libchdb. The library is installed on
// first use. Servers listen on 127.0.0.1, and they and their files go when the program does,
// however it ends.
//
// They differ from clickhouse-server in a few ways. A refused native login aborts the process, so
// test that on a server from [New]. So does a reset native connection, which [Server.NativeAddr]
// guards against. There is no TLS, Keeper, query cache or asynchronous insert.
//
// To run the tests that use [Shared] against a ClickHouse of your own, set both
// ARROWHOUSE_TEST_NATIVE_DSN and ARROWHOUSE_TEST_HTTP_DSN.
package chtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/install"
)

var library = sync.OnceValues(func() (string, error) { return install.Ensure(context.Background()) })

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Main is the body of a TestMain. It installs the library, runs the tests, stops the shared server
// and exits.
func Main(m *testing.M) {
	if _, err := library(); err != nil {
		fmt.Fprintln(os.Stderr, "chtest:", err)
		os.Exit(1)
	}
	code := m.Run()
	if shared.server != nil {
		shared.server.Stop()
	}
	os.Exit(code)
}

// Library returns the path of libchdb, installing it if need be.
func Library(tb testing.TB) string {
	tb.Helper()
	path, err := library()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Shared returns the server that all tests of this binary share, starting it on first use. It may
// be the user's own: a test that stops the server, or needs the users of this package, calls [New].
func Shared(tb testing.TB) *Server {
	tb.Helper()
	shared.once.Do(func() {
		if nativeDSN, httpDSN := os.Getenv(nativeDSNVar), os.Getenv(httpDSNVar); nativeDSN != "" || httpDSN != "" {
			shared.server, shared.err = external(nativeDSN, httpDSN)
		} else {
			shared.server, shared.err = Start()
		}
	})
	if shared.err != nil {
		tb.Fatal(shared.err)
	}
	if err := shared.server.crash(); err != nil {
		tb.Fatalf("an earlier test brought the shared server down: %v", err)
	}
	return shared.server
}

// New starts a server for this test alone and stops it when the test ends.
func New(tb testing.TB, options ...Option) *Server {
	tb.Helper()
	s, err := Start(options...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.crash(); err != nil {
			tb.Log(err)
		}
		s.Stop()
	})
	return s
}
