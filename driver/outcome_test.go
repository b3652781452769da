package driver_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// tappedConn shows each write to a test, which may fail it. As a wrapper, it
// also hides the socket from the driver.
type tappedConn struct {
	net.Conn
	tap func(data []byte) error
}

func (c tappedConn) Write(data []byte) (int, error) {
	if err := c.tap(data); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

func withTap(tap func(data []byte) error) func(*driver.Config) {
	return func(c *driver.Config) {
		c.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			return tappedConn{conn, tap}, nil
		}
	}
}

// loseAnswerTo returns a rig on which the answer is lost to the first request that holds text.
func loseAnswerTo(t *testing.T, e ch.Engine, text string) (r *rig) {
	var struck atomic.Bool
	r = newRig(t, e, withTap(func(data []byte) error {
		if bytes.Contains(data, []byte(text)) && !struck.Swap(true) {
			r.proxy.SetPlan(faultproxy.Plan{Response: faultproxy.Fault{Action: faultproxy.Close}, Once: true})
		}
		return nil
	}))
	r.createNumbers(t)
	return r
}

func TestUnreachableServerIsNotSent(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.createNumbers(t)
		held := r.hold(t)
		r.proxy.Refuse()
		r.proxy.CloseConns()
		for _, db := range []ch.DB{r, held} {
			wantOutcome(t, execError(t.Context(), db, "INSERT INTO t VALUES (1)"), engine.ErrNotSent, r.proxy.Addr())
			wantOutcome(t, execError(t.Context(), db, "INSERT INTO t VALUES (?)", 1), engine.ErrNotSent)
			wantOutcome(t, execError(t.Context(), db, "SELECT 1; SELECT 2"), engine.ErrNotSent)
		}
		ch.Must(t, r.proxy.Accept())
		ch.Exec(t, held, "INSERT INTO t VALUES (1)")
		ch.Equal(t, r.stored(t), 1)
	})
}

func TestWriteThatMovedNoByteIsRepeated(t *testing.T) {
	var failed atomic.Bool
	r := newRig(t, ch.NewEngine(t, ch.Native), withTap(func(data []byte) error {
		if bytes.Contains(data, []byte("INSERT")) && !failed.Swap(true) {
			return syscall.EPIPE
		}
		return nil
	}))
	r.createNumbers(t)
	ch.Exec(t, r, "INSERT INTO t VALUES (?)", 1)
	ch.Equal(t, failed.Load(), true)
	ch.Equal(t, r.stored(t), 1)
}

func TestLostAnswer(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		fresh := func(t *testing.T, text string) *rig { return loseAnswerTo(t, ch.NewEngine(t, e.Name), text) }
		t.Run("select", func(t *testing.T) {
			r := fresh(t, "424242")
			err := r.QueryRowContext(driver.WithRunID(t.Context(), "lost-select"), "SELECT 424242").Scan(new(int))
			wantOutcome(t, err, engine.ErrOutcomeUnknown, "lost-select")
			ch.Fails(t, err, runstream.ErrIncomplete)
			ch.Equal(t, r.proxy.Count("424242"), 1)
		})
		t.Run("insert", func(t *testing.T) {
			r := fresh(t, "INSERT")
			// On native, the first answer is the table's header, and the cut would stop the insert.
			err := execError(t.Context(), r, "INSERT INTO t VALUES (1)")
			wantOutcome(t, err, engine.ErrOutcomeUnknown)
			ch.Equal(t, errors.Is(err, runstream.ErrIncomplete), false)
			ch.Must(t, r.Close())
			ch.Equal(t, r.proxy.Count("INSERT"), 1)
		})
		t.Run("rows of an insert", func(t *testing.T) {
			const n = 0x4141414141414141
			r := fresh(t, "AAAAAAAA")
			wantOutcome(t, execError(t.Context(), r, "INSERT INTO t VALUES (?)", uint64(n)), engine.ErrOutcomeUnknown)
			ch.Eventually(t, "the row is stored", func() bool { return r.stored(t) > 0 })
			ch.Must(t, r.Close())
			ch.Equal(t, r.stored(t), 1)
			ch.Equal(t, r.proxy.Count("INSERT"), 1)
		})
		t.Run("look-up before an insert", func(t *testing.T) {
			r := fresh(t, "DESCRIBE")
			wantOutcome(t, execError(t.Context(), r, "INSERT INTO t VALUES (?)", 1), engine.ErrNotSent)
			ch.Equal(t, r.proxy.Count("INSERT"), 0)
		})
		t.Run("script", func(t *testing.T) {
			r := fresh(t, "(2)")
			err := execError(t.Context(), r, "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
			wantOutcome(t, err, engine.ErrOutcomeUnknown, "statement 2 of 3", "after 1 statement ran")
			ch.Equal(t, r.proxy.Count("INSERT"), 2)
		})
	})
}

func TestNotSentDescribesTheWholeCall(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e, withTap(func([]byte) error { return nil }))
		r.createNumbers(t)
		goDown := func() {
			r.proxy.Refuse()
			r.proxy.CloseConns()
		}
		downAfterFirst := driver.WithSummary(t.Context(), func(engine.Summary) { goDown() })

		err := execError(downAfterFirst, r, "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
		wantOutcome(t, err, nil, "statement 2 of 2", "after 1 statement ran")
		ch.Equal(t, r.stored(t), 1)

		ch.Must(t, r.proxy.Accept())
		tx, err := beginNumbers(downAfterFirst, r.DB, 0, 10, "t", "t")
		ch.Must(t, err)
		wantOutcome(t, tx.Commit(), nil, "batch 2 of 2", "after 1 insert ran")
		ch.Equal(t, r.stored(t), 11)

		ch.Must(t, r.proxy.Accept())
		tx, err = beginNumbers(t.Context(), r.DB, 0, 10, "t", "t")
		ch.Must(t, err)
		goDown()
		wantOutcome(t, tx.Commit(), engine.ErrNotSent, "batch 1 of 2")
		ch.Equal(t, r.stored(t), 11)
	})
}

// The driver trusts a socket that shows no sign of death for at most this long.
const trustedIdle = time.Second

func TestDeadIdleConnectionCostsNothing(t *testing.T) {
	t.Parallel()
	deaths := map[string]func(*rig){
		"closed":  func(r *rig) { r.proxy.CloseConns() },
		"reset":   func(r *rig) { r.proxy.ResetConns() },
		"dropped": func(r *rig) { r.proxy.BlackHole(); time.Sleep(trustedIdle) },
	}
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		t.Parallel()
		for name, die := range deaths {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				e := ch.NewEngine(t, e.Name)
				plain, stateful, wrapped := newRig(t, e), newRig(t, e), newRig(t, e, withTap(func([]byte) error { return nil }))
				plain.createNumbers(t)
				var waits []func() error
				for _, r := range []*rig{plain, stateful, wrapped} {
					if ch.Must(t, r.Ping()); r == stateful {
						ch.Exec(t, r, "SET max_threads = 1")
					}
					waits = append(waits, inBackground(t, func() error {
						die(r)
						return execError(t.Context(), r, "INSERT INTO t VALUES (1)")
					}))
				}
				for i, r := range []*rig{plain, stateful, wrapped} {
					ch.Must(t, waits[i]())
					ch.Equal(t, r.proxy.Count("INSERT"), 1)
				}
				ch.Equal(t, plain.stored(t), 3)
			})
		}
	})
}

func TestRestart(t *testing.T) {
	t.Parallel()
	server := ch.New(t)
	server.Query(t, "CREATE TABLE t (n UInt64) ENGINE = MergeTree ORDER BY n")
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		e = engineOn(server, e.Name)
		server.Query(t, "TRUNCATE TABLE t")
		plain, pooled, r := e.Open(t), e.Open(t), newRig(t, e)
		held, stateless := r.hold(t), r.hold(t)
		ch.Must(t, plain.Ping())
		ch.Exec(t, pooled, "SET max_block_size = 777")
		ch.Exec(t, held, "SET max_block_size = 777")
		ch.Must(t, server.Restart())

		for _, db := range []ch.DB{plain, pooled, stateless} {
			ch.Exec(t, db, "INSERT INTO t VALUES (?)", 1)
		}
		for range 2 {
			ch.Fails(t, execError(t.Context(), held, "INSERT INTO t VALUES (1)"), engine.ErrSessionLost)
		}
		ch.Equal(t, r.stored(t), 3)
	})
}

func TestHeldSessionOutlivesItsSocketOnlyOnHTTP(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		held := r.hold(t)
		ch.Exec(t, held, "SET max_block_size = 777")
		r.proxy.ResetConns()
		var size int
		err := held.QueryRowContext(t.Context(), "SELECT getSetting('max_block_size')").Scan(&size)
		if e.Name == ch.HTTP {
			ch.Must(t, err)
			ch.Equal(t, size, 777)
			return
		}
		wantOutcome(t, err, engine.ErrNotSent)
		ch.Fails(t, err, engine.ErrSessionLost)
		ch.Must(t, held.Close())
		ch.Must(t, r.Ping())
	})
}

func TestReadTimeoutIsSilence(t *testing.T) {
	t.Parallel()
	const limit = 700 * time.Millisecond
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		t.Parallel()
		r := newRig(t, e, func(c *driver.Config) { c.ReadTimeout = limit })
		r.createNumbers(t)
		slowServer := execInBackground(t.Context(), t, r, "SELECT number + sleep(0.05) FROM numbers(20 * 65536) SETTINGS max_threads = 1")
		slowSource := inBackground(t, func() error {
			_, err := driver.Insert(t.Context(), r.DB, "t", func(yield func(struct{ N int }) bool) {
				for n := 0; n < 300_000 && yield(struct{ N int }{n}); n++ {
					if n == 290_000 {
						time.Sleep(limit + limit/2)
					}
				}
			})
			return err
		})
		rows, err := r.Query("SELECT number FROM numbers(1000000)")
		ch.Must(t, err)
		defer rows.Close()
		time.Sleep(limit + limit/2)
		for rows.Next() {
		}
		ch.Must(t, errors.Join(rows.Err(), slowServer(), slowSource()))

		held := r.hold(t)
		ch.Must(t, held.PingContext(t.Context()))
		r.proxy.SetPlan(faultproxy.Plan{Response: faultproxy.Fault{Action: faultproxy.Stall, After: 100_000}, Once: true})
		err = execInBackground(t.Context(), t, held, "SELECT number FROM numbers(100000)")()
		wantOutcome(t, err, engine.ErrOutcomeUnknown, "read_timeout")
		ch.Equal(t, errors.Is(err, context.DeadlineExceeded), false)
		r.proxy.SetPlan(faultproxy.Plan{})
	})
}
