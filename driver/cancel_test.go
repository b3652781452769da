package driver_test

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

func wantCancelled(t *testing.T, err, outcome error) {
	t.Helper()
	wantOutcome(t, err, outcome)
	ch.Fails(t, err, context.Canceled)
}

// cancelWhileRunning cancels a statement once the server runs it, and waits until it is gone.
func (r *rig) cancelWhileRunning(t *testing.T, db ch.DB, query, mark string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := execInBackground(ctx, t, db, query)
	r.awaitRunning(t, mark, 1)
	cancel()
	wantCancelled(t, wait(), engine.ErrOutcomeUnknown)
	r.awaitRunning(t, mark, 0)
}

// muteListener accepts connections and never answers. It tells of each first byte.
func muteListener(t *testing.T) (address string, spokenTo <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ch.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	spoken := make(chan struct{}, 16)
	go func() {
		for range cap(spoken) {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { conn.Close() })
			_, _ = conn.Read(make([]byte, 1))
			spoken <- struct{}{}
		}
	}()
	return listener.Addr().String(), spoken
}

func TestCancelWhileConnecting(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		address, spokenTo := muteListener(t)
		reached := make(chan struct{}, 1)
		stuck := func(ctx context.Context) error {
			reached <- struct{}{}
			<-ctx.Done()
			return ctx.Err()
		}
		for name, phase := range map[string]func(*driver.Config){
			"credentials": func(c *driver.Config) {
				c.Credentials = func(ctx context.Context) (string, string, error) { return "", "", stuck(ctx) }
			},
			"dial": func(c *driver.Config) {
				c.Dial = func(ctx context.Context, _ string) (net.Conn, error) { return nil, stuck(ctx) }
			},
			"TLS":       func(c *driver.Config) { c.Hosts, c.TLS = []string{address}, &tls.Config{} },
			"handshake": func(c *driver.Config) { c.Hosts = []string{address} },
		} {
			t.Run(name, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				wait := execInBackground(ctx, t, newRig(t, e, phase), "SELECT 1")
				select {
				case <-reached:
				case <-spokenTo:
				}
				cancel()
				wantCancelled(t, wait(), engine.ErrNotSent)
			})
		}
	})
}

func TestCancelStopsTheRun(t *testing.T) {
	t.Parallel()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.createNumbers(t)
		query, mark := longQuery()
		r.cancelWhileRunning(t, r, query, mark)
		r.cancelWhileRunning(t, r, "INSERT INTO t "+query, mark)
		query, mark = tricklingQuery()
		r.cancelWhileRunning(t, r, query, mark)

		ch.Equal(t, ch.Get[int](t, r, query), 0) // closes early
		r.awaitRunning(t, mark, 0)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		rows, err := r.QueryContext(ctx, query)
		ch.Must(t, err)
		defer rows.Close()
		for n := 0; rows.Next(); n++ {
			if n == 100_000 {
				cancel()
			}
		}
		ch.Fails(t, rows.Err(), context.Canceled)
		r.awaitRunning(t, mark, 0)
		ch.Equal(t, r.stored(t), 0)
	})
}

func TestCancelWhileWaitingForThePool(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.createNumbers(t)
		r.SetMaxOpenConns(1)
		held := r.hold(t)
		ctx, cancel := context.WithCancel(t.Context())
		wait := execInBackground(ctx, t, r, "INSERT INTO t VALUES (1)")
		ch.Eventually(t, "the call waits", func() bool { return r.Stats().WaitCount > 0 })
		cancel()
		ch.Fails(t, wait(), context.Canceled)
		ch.Must(t, held.Close())
		ch.Equal(t, r.stored(t), 0)
	})
}

// A KILL that comes before the server has registered the query misses it.
func TestCancelBeforeTheRunRegisters(t *testing.T) {
	t.Parallel()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.createNumbers(t)
		watcher := &rig{direct: e.Open(t)}
		query, mark := longQuery()
		slowToParse := "INSERT INTO t " + query + " WHERE number NOT IN (" + strings.Repeat("1,", 40_000) + "1)"
		for i := range 4 {
			ch.Must(t, r.Ping())
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i+1)*time.Millisecond)
			ch.Fails(t, execError(ctx, r, slowToParse), context.DeadlineExceeded)
			cancel()
		}
		ch.Must(t, r.Close())
		watcher.awaitRunning(t, mark, 0)
	})
}

func TestCancelOnAStalledNetwork(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.createNumbers(t)
		cancelAtStall := func(plan faultproxy.Plan, call func(context.Context) error) {
			t.Helper()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			before := r.proxy.Stats()
			r.proxy.SetPlan(plan)
			wait := inBackground(t, func() error { return call(ctx) })
			ch.Eventually(t, "the stall begins", func() bool {
				now := r.proxy.Stats()
				return now.RequestBytes-before.RequestBytes >= plan.Request.After && now.ResponseBytes-before.ResponseBytes >= plan.Response.After
			})
			cancel()
			wantCancelled(t, wait(), engine.ErrOutcomeUnknown)
			r.proxy.SetPlan(faultproxy.Plan{})
		}
		stall := faultproxy.Fault{Action: faultproxy.Stall, After: 100_000}

		query, mark := tricklingQuery()
		cancelAtStall(faultproxy.Plan{Response: stall, Once: true}, func(ctx context.Context) error { return execError(ctx, r, query) })
		r.awaitRunning(t, mark, 0)

		ch.Exec(t, r, "CREATE TABLE wide (s String) ENGINE = MergeTree ORDER BY ()")
		cancelAtStall(faultproxy.Plan{Request: stall, Once: true}, func(ctx context.Context) error {
			tx, err := r.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			stmt, err := tx.Prepare("INSERT INTO wide VALUES (?)")
			for i, row := 0, strings.Repeat("x", 1<<10); i < 40<<10 && err == nil; i++ { // more than sockets hold
				_, err = stmt.Exec(row)
			}
			return errors.Join(err, tx.Commit())
		})
		ch.Must(t, r.Close())
		r.awaitRunning(t, "INSERT INTO wide", 0)
		ch.Equal(t, ch.Get[int](t, r.direct, "SELECT count() FROM wide"), 0)
	})
}

// endlessUpload inserts rows into t, and calls stop once some blocks have gone out.
func endlessUpload(ctx context.Context, e engine.DeliveryI, stop func() error) error {
	block := engine.Block{Rows: 8192, Columns: []engine.BlockColumn{{Name: "n", Type: "UInt64", Data: make([]byte, 8*8192)}}}
	stream, _, err := e.Deliver(ctx, engine.Request{SQL: "INSERT INTO t", Body: &engine.Body{Blocks: func(yield func(engine.Block, error) bool) {
		for range 16 {
			if !yield(block, nil) {
				return
			}
		}
		if err := stop(); err != nil {
			yield(engine.Block{}, err)
		}
	}}})
	if err != nil {
		return err
	}
	defer stream.Close()
	for more := true; more; {
		_, more = stream.Next()
	}
	return stream.Err()
}

func TestBrokenOffUploadStoresNothing(t *testing.T) {
	t.Parallel()
	errSource := errors.New("the source failed")
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		t.Parallel()
		for _, compression := range []string{"none", "lz4", "zstd"} {
			config, err := driver.ParseDSN(e.DSN)
			ch.Must(t, err)
			config.Compression = compression
			connector, err := driver.NewConnector(config)
			ch.Must(t, err)
			db := sql.OpenDB(connector)
			t.Cleanup(func() { db.Close() })
			ch.Exec(t, db, "CREATE TABLE IF NOT EXISTS t (n UInt64) ENGINE = MergeTree ORDER BY n")

			ch.Fails(t, endlessUpload(t.Context(), connector.Engine(), func() error { return errSource }), errSource)

			// The source ends as if it were whole, right after the cancel.
			ctx, cancel := context.WithCancel(t.Context())
			err = endlessUpload(ctx, connector.Engine(), func() error { cancel(); return nil })
			wantCancelled(t, err, engine.ErrOutcomeUnknown)
			time.Sleep(100 * time.Millisecond) // for the rows to show, if they were stored
			ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 0)
		}
	})
}

func TestSessionSurvivesCancel(t *testing.T) {
	t.Parallel()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		held := r.hold(t)
		ch.Exec(t, held, "SET max_threads = 3; CREATE TEMPORARY TABLE kept ENGINE = Memory AS SELECT 7 AS n")
		check := func() {
			t.Helper()
			ch.Equal(t, ch.Get[int](t, held, "SELECT n + getSetting('max_threads') FROM kept"), 10)
		}
		query, mark := longQuery()
		for _, prefix := range []string{"", "INSERT INTO kept ", "CREATE TEMPORARY TABLE other ENGINE = Memory AS "} {
			r.cancelWhileRunning(t, held, prefix+query, mark)
			check()
		}
		query, _ = tricklingQuery()
		ch.Equal(t, ch.Get[int](t, held, query), 0)
		check()
		for i := range 40 { // cancels that race with the end of the run
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*50*time.Microsecond)
			if err := execError(ctx, held, []string{"SELECT 1", "SET max_threads = 3"}[i%2]); err != nil {
				ch.Fails(t, err, context.DeadlineExceeded)
			}
			cancel()
			check()
		}
	})
}

func TestCancelWhileTheSessionIsProbed(t *testing.T) {
	r := newRig(t, ch.NewEngine(t, ch.Native), withTap(func([]byte) error { return nil })) // a wrapped socket is always probed
	held := r.hold(t)
	ch.Exec(t, held, "SET max_threads = 3")
	r.proxy.SetPlan(faultproxy.Plan{Response: faultproxy.Fault{Action: faultproxy.Stall}})
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	wantOutcome(t, execError(ctx, held, "SELECT 1"), engine.ErrNotSent)
	r.proxy.SetPlan(faultproxy.Plan{})
	ch.Equal(t, ch.Get[int](t, held, "SELECT getSetting('max_threads')"), 3)
}

func TestCancelLatency(t *testing.T) {
	if !fullFaultRun {
		t.Skip("a measurement; set ARROWHOUSE_TEST_FULL=1 and pass -v")
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		for _, early := range []bool{false, true} {
			var returned, gone []time.Duration
			for i := range 30 {
				query, mark := longQuery()
				ch.Must(t, r.Ping())
				ctx, cancel := context.WithCancel(driver.WithRunID(t.Context(), mark))
				wait := execInBackground(ctx, t, r, query)
				if early {
					time.Sleep(time.Duration(i+1) * 30 * time.Microsecond)
				} else {
					r.awaitRunning(t, mark, 1)
					time.Sleep(time.Duration(i) * 3 * time.Millisecond)
				}
				start := time.Now()
				cancel()
				ch.Fails(t, wait(), context.Canceled)
				returned = append(returned, time.Since(start))
				// The id is refused until the kill is over, so a run that is yet to register cannot pass for gone.
				ch.Eventually(t, "the run is gone", func() bool {
					return r.running(t, mark) == 0 && execError(driver.WithRunID(t.Context(), mark), r, "SELECT 1") == nil && r.running(t, mark) == 0
				})
				gone = append(gone, time.Since(start))
			}
			slices.Sort(returned)
			slices.Sort(gone)
			t.Logf("in the first millisecond: %-5v returned: median %v, max %v; gone: median %v, max %v", early, returned[15], returned[29], gone[15], gone[29])
			if returned[15] > 200*time.Millisecond || gone[15] > 2500*time.Millisecond {
				t.Error("that is more than ten times the goal")
			}
		}
	})
}
