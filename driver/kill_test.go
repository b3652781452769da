package driver_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func (r *rig) killWhileRunning(t *testing.T, watcher *rig) {
	t.Helper()
	query, mark := longQuery()
	wait := execInBackground(driver.WithRunID(t.Context(), mark), t, r, query)
	watcher.awaitRunning(t, mark, 1)
	ch.Must(t, driver.Kill(t.Context(), r.DB, mark))
	if err := wait(); serverCode(err) != 394 {
		t.Errorf("the killed run ended with %v", err)
	}
	watcher.awaitRunning(t, mark, 0)
}

func TestKillOnAFullPool(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		r.SetMaxOpenConns(1)
		r.killWhileRunning(t, &rig{direct: e.Open(t)})
	})
}

func TestKillOfARunThatIsNotBeingRead(t *testing.T) {
	t.Parallel()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		for _, count := range []string{"10", "1000000000"} { // one that is over on the server, and one that is stuck
			id := "unread-" + e.Name + count
			rows, err := r.QueryContext(driver.WithRunID(t.Context(), id), "SELECT number FROM numbers("+count+")")
			ch.Must(t, err)
			defer rows.Close()
			ch.Must(t, driver.Kill(t.Context(), r.DB, id))
		}
		ch.Must(t, r.Close()) // waits for both kills, which must not blame the server
	})
}

func TestKillNeverHitsALaterRun(t *testing.T) {
	t.Parallel()
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		r := newRig(t, e)
		held := r.hold(t)
		query, mark := longQuery()
		named := driver.WithRunID(t.Context(), mark)
		for i := range 6 {
			if i == 3 { // from now on the runs also share their link
				ch.Exec(t, held, "SET max_threads = 1")
			}
			ctx, cancel := context.WithTimeout(named, time.Duration(1+i%3*4)*time.Millisecond)
			ch.Fails(t, execError(ctx, held, query), nil)
			cancel()
			ch.Eventually(t, "the id is free", func() bool {
				err := execError(named, held, "SELECT sleep(0.06)")
				if err != nil && !errors.Is(err, engine.ErrRejected) {
					t.Fatalf("the later run failed: %v", err)
				}
				return err == nil
			})
		}
	})
}

func TestKillByUser(t *testing.T) {
	t.Parallel()
	server := ch.New(t)
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		for _, user := range []string{ch.UserReader, ch.UserPlain, ch.UserPlainReader} {
			t.Run(user, func(t *testing.T) {
				r := newRig(t, engineOn(server, e.Name), asUser(user))
				query, mark := longQuery()
				if e.Name == ch.Native || user != ch.UserPlainReader {
					r.cancelWhileRunning(t, r, query, mark)
					r.killWhileRunning(t, r)
					return
				}
				ctx, cancel := context.WithCancel(t.Context())
				wait := execInBackground(ctx, t, r, query)
				r.awaitRunning(t, mark, 1)
				cancel()
				wantCancelled(t, wait(), engine.ErrOutcomeUnknown)
				ch.Must(t, r.Close())
				ch.Fails(t, r.takeKillErrors(), nil, "grant SELECT ON system.processes")
				server.Query(t, "KILL QUERY WHERE user = '"+user+"'")
			})
		}
	})
}

func TestKillAmongServers(t *testing.T) {
	t.Parallel()
	first, second := ch.New(t), ch.New(t)
	// balanced sends the connection with the given number, from 0, to first if toFirst says so.
	balanced := func(name string, toFirst func(int32) bool) func(*driver.Config) {
		var dials atomic.Int32
		return func(c *driver.Config) {
			c.Dial = func(ctx context.Context, _ string) (net.Conn, error) {
				server := second
				if toFirst(dials.Add(1) - 1) {
					server = first
				}
				return new(net.Dialer).DialContext(ctx, "tcp", serverAddress(engineOn(server, name)))
			}
		}
	}
	for _, name := range []string{ch.Native, ch.HTTP} {
		e := engineOn(first, name)
		t.Run(name+" reaches the run's host", func(t *testing.T) {
			r := newRig(t, e, func(c *driver.Config) {
				c.Hosts, c.Strategy = append([]string{serverAddress(engineOn(second, name))}, c.Hosts...), engine.StrategyRoundRobin
			})
			r.hold(t) // takes the other host's turn
			r.killWhileRunning(t, r)
			query, mark := longQuery()
			r.cancelWhileRunning(t, r, query, mark)
		})
		t.Run(name+" kills for another pool", func(t *testing.T) {
			r := newRig(t, e, func(c *driver.Config) { c.Hosts = append([]string{serverAddress(engineOn(second, name))}, c.Hosts...) })
			query, mark := longQuery()
			wait := execInBackground(driver.WithRunID(t.Context(), mark), t, r.direct, query)
			r.awaitRunning(t, mark, 1)
			ch.Must(t, driver.Kill(t.Context(), r.DB, mark))
			ch.Equal(t, serverCode(wait()), 394)
		})
		t.Run(name+" tries a balancer again", func(t *testing.T) {
			r := newRig(t, e, balanced(name, func(n int32) bool { return n%3 == 0 }))
			query, mark := longQuery()
			r.cancelWhileRunning(t, r, query, mark)
		})
	}
	t.Run("a balancer that always misses is reported", func(t *testing.T) {
		r := newRig(t, engineOn(first, ch.HTTP), balanced(ch.HTTP, func(n int32) bool { return n == 0 }))
		query, mark := longQuery()
		ctx, cancel := context.WithCancel(t.Context())
		wait := execInBackground(ctx, t, r, query)
		r.awaitRunning(t, mark, 1)
		cancel()
		wantCancelled(t, wait(), engine.ErrOutcomeUnknown)
		ch.Must(t, inBackground(t, r.Close)())
		ch.Fails(t, r.takeKillErrors(), nil, "load balancer")
	})
}
