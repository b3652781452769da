package driver_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

// What the tests of faults, cancellation, hosts and TLS share.

var fullFaultRun = os.Getenv("ARROWHOUSE_TEST_FULL") != ""

// rig is a pool that reaches its server through a fault proxy, and that fails
// the test if its kill hook reports anything that the test does not take.
type rig struct {
	*sql.DB
	proxy *faultproxy.Proxy // nil on the embedded engine
	// direct bypasses the proxy, as a user who may do everything.
	direct *sql.DB

	mu         sync.Mutex
	killErrors []error
}

func eachRemote(t *testing.T, test func(t *testing.T, e ch.Engine)) {
	t.Helper()
	ch.EachEngine(t, test, ch.Native, ch.HTTP)
}

// engineOn is the named engine of a server that the test has started.
func engineOn(server *ch.Server, name string) ch.Engine {
	if name == ch.HTTP {
		return ch.Engine{Name: name, DSN: server.HTTPDSN(), Server: server}
	}
	return ch.Engine{Name: name, DSN: server.NativeDSN(), Server: server}
}

func serverAddress(e ch.Engine) string {
	if e.Name == ch.HTTP {
		return e.Server.HTTPAddr
	}
	return e.Server.NativeAddr
}

func newRig(t *testing.T, e ch.Engine, changes ...func(*driver.Config)) *rig {
	t.Helper()
	r := &rig{}
	config, err := driver.ParseDSN(e.DSN)
	ch.Must(t, err)
	if e.Server != nil {
		r.proxy, r.direct = faultproxy.New(t, serverAddress(e)), e.Open(t)
		r.proxy.Record()
		config.Hosts = []string{r.proxy.Addr()}
	}
	config.OnKillError = func(_ string, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.killErrors = append(r.killErrors, err)
	}
	for _, change := range changes {
		change(&config)
	}
	connector, err := driver.NewConnector(config)
	ch.Must(t, err)
	if r.DB = sql.OpenDB(connector); r.direct == nil {
		r.direct = r.DB
	}
	t.Cleanup(func() {
		r.Close()
		if err := r.takeKillErrors(); err != nil {
			t.Errorf("the kill hook was called: %v", err)
		}
	})
	return r
}

func asUser(name string) func(*driver.Config) {
	return func(c *driver.Config) { c.User = name }
}

func (r *rig) takeKillErrors() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := errors.Join(r.killErrors...)
	r.killErrors = nil
	return err
}

// hold takes a connection until the test ends.
func (r *rig) hold(t *testing.T) *sql.Conn {
	t.Helper()
	held, err := r.Conn(t.Context())
	ch.Must(t, err)
	t.Cleanup(func() { held.Close() })
	return held
}

func (r *rig) createNumbers(t *testing.T) {
	t.Helper()
	ch.Exec(t, r.direct, "CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n")
}

func (r *rig) stored(t *testing.T) int {
	t.Helper()
	return ch.Get[int](t, r.direct, "SELECT count() FROM t")
}

// running counts the server's queries whose text holds mark.
func (r *rig) running(t *testing.T, mark string) int {
	t.Helper()
	return ch.Get[int](t, r.direct, "SELECT count() FROM system.processes WHERE position(query, {mark:String}) AND query NOT LIKE '%processes%'",
		sql.Named("mark", mark))
}

func (r *rig) awaitRunning(t *testing.T, mark string, want int) {
	t.Helper()
	ch.Eventually(t, fmt.Sprintf("%d queries run", want), func() bool { return r.running(t, mark) == want })
}

// longQuery computes for half a minute before it sends its one row.
func longQuery() (query, mark string) {
	mark = "m" + rand.Text()
	return "SELECT sum(number + sleep(0.01)) AS " + mark + " FROM numbers(200000000)", mark
}

// tricklingQuery sends a block at a time for half a minute.
func tricklingQuery() (query, mark string) {
	mark = "m" + rand.Text()
	return "SELECT number + sleep(0.01) AS " + mark + " FROM numbers(200000000)", mark
}

// inBackground starts call, and returns what waits for its error.
func inBackground(t *testing.T, call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error {
		t.Helper()
		select {
		case err := <-done:
			return err
		case <-time.After(15 * time.Second):
			t.Fatal("the call hangs")
			return nil
		}
	}
}

func execInBackground(ctx context.Context, t *testing.T, db ch.DB, query string) (wait func() error) {
	return inBackground(t, func() error { return execError(ctx, db, query) })
}

func execError(ctx context.Context, db ch.DB, query string, args ...any) error {
	_, err := db.ExecContext(ctx, query, args...)
	return err
}

// wantOutcome checks that err matches want and no other outcome, or none for a nil want.
func wantOutcome(t *testing.T, err, want error, words ...string) {
	t.Helper()
	ch.Fails(t, err, want, words...)
	for _, other := range []error{engine.ErrNotSent, engine.ErrOutcomeUnknown, engine.ErrRejected} {
		if !errors.Is(want, other) && errors.Is(err, other) {
			t.Errorf("the error also matches %q: %v", other, err)
		}
	}
}

// beginNumbers starts a transaction with a batch of count numbers for each table.
func beginNumbers(ctx context.Context, db *sql.DB, first, count int, tables ...string) (*sql.Tx, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		stmt, err := tx.PrepareContext(ctx, "INSERT INTO "+table+" VALUES (?)")
		for n := first; n < first+count && err == nil; n++ {
			_, err = stmt.ExecContext(ctx, n)
		}
		if err != nil {
			_ = tx.Rollback()
			return nil, err
		}
	}
	return tx, nil
}
