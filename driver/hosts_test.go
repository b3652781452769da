package driver_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

// twoHosts is a rig whose proxy is the first host, and the proxy that is the second.
func twoHosts(t *testing.T, e ch.Engine, strategy engine.StrategyE) (*rig, *faultproxy.Proxy) {
	second := faultproxy.New(t, serverAddress(e))
	second.Record()
	r := newRig(t, e, func(c *driver.Config) { c.Hosts, c.Strategy = append(c.Hosts, second.Addr()), strategy })
	r.SetMaxIdleConns(0)
	return r, second
}

func TestStrategies(t *testing.T) {
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		for strategy, want := range map[engine.StrategyE]int{engine.StrategyInOrder: 0, engine.StrategyRoundRobin: 2} {
			r, second := twoHosts(t, e, strategy)
			for range 4 {
				ch.Must(t, r.Ping())
			}
			ch.Equal(t, second.Stats().Accepted, want)
		}
		r, second := twoHosts(t, e, engine.StrategyRandom)
		ch.Eventually(t, "both hosts were chosen", func() bool {
			ch.Must(t, r.Ping())
			return r.proxy.Stats().Accepted > 0 && second.Stats().Accepted > 0
		})
	})
}

func TestFailover(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		t.Parallel()
		r, second := twoHosts(t, e, engine.StrategyInOrder)
		r.createNumbers(t)
		held := r.hold(t)
		ch.Must(t, held.PingContext(t.Context()))
		r.proxy.Refuse()
		r.proxy.CloseConns()
		ch.Exec(t, held, "INSERT INTO t VALUES (1)")
		ch.Must(t, r.proxy.Accept())
		ch.Exec(t, r, "INSERT INTO t VALUES (2)") // the first host is still skipped
		ch.Equal(t, second.Count("INSERT"), 2)
		ch.Equal(t, r.stored(t), 2)

		r, second = twoHosts(t, e, engine.StrategyInOrder)
		held = r.hold(t)
		r.proxy.SetPlan(faultproxy.Plan{Response: faultproxy.Fault{Action: faultproxy.Close, After: 50_000}, Once: true})
		wantOutcome(t, execError(t.Context(), held, "SELECT number FROM numbers(100000)"), engine.ErrOutcomeUnknown)
		ch.Equal(t, second.Stats().Accepted, 0)

		r, second = twoHosts(t, e, engine.StrategyInOrder)
		silence := faultproxy.Plan{Response: faultproxy.Fault{Action: faultproxy.Discard}}
		r.proxy.SetPlan(silence)
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		ch.Must(t, r.PingContext(ctx))

		second.SetPlan(silence)
		ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		err := r.PingContext(ctx)
		wantOutcome(t, err, engine.ErrNotSent)
		ch.Fails(t, err, context.DeadlineExceeded)
	})
}

func TestShardDiesDuringADistributedQuery(t *testing.T) {
	t.Parallel()
	const local = "CREATE TABLE t ENGINE = MergeTree ORDER BY n SETTINGS index_granularity = 1 AS SELECT number AS n FROM numbers(1000)"
	near, far := ch.New(t), ch.New(t)
	near.Query(t, local)
	far.Query(t, local)
	shards := ""
	for _, server := range []*ch.Server{near, far} {
		host, port, _ := net.SplitHostPort(server.NativeAddr)
		shards += fmt.Sprintf("<shard><replica><host>%s</host><port>%s</port></replica></shard>", host, port)
	}
	front := ch.New(t, ch.WithConfig("<remote_servers><both>"+shards+"</both></remote_servers>"))
	front.Query(t, "CREATE TABLE spread (n UInt64) ENGINE = Distributed(both, default, t)")
	for _, name := range []string{ch.Native, ch.HTTP} {
		db := engineOn(front, name).Open(t)
		ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM spread"), 2000)
		wait := execInBackground(t.Context(), t, db, "SELECT n + sleepEachRow(0.02) FROM spread SETTINGS max_block_size = 1")
		(&rig{direct: ch.Open(t, far.HTTPDSN())}).awaitRunning(t, "sleepEachRow", 1)
		far.Kill()
		if err := wait(); serverCode(err) == 0 {
			t.Errorf("%s: got %v, want the server's error", name, err)
		}
		ch.Must(t, far.Restart())
	}
}
