package driver_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// silentQuery reads for ever, at little cost, and sends no row.
const silentQuery = "SELECT sum(sleepEachRow(0.01)) FROM system.numbers SETTINGS max_block_size = 1"

func TestWatchAndKillOnAFullPool(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, id := e.Open(t), runid.Mint()
		db.SetMaxOpenConns(1)
		var watched, own atomic.Uint64
		stop, err := driver.Watch(t.Context(), db, id, func(p runstream.Progress) { watched.Store(p.ReadRows) })
		ch.Must(t, err)
		defer stop()

		ended := make(chan error)
		go func() {
			ctx := driver.WithProgress(driver.WithRunID(t.Context(), id), func(p runstream.Progress) { own.Store(p.ReadRows) })
			ended <- db.QueryRowContext(ctx, silentQuery).Scan(new(int))
		}()
		for _, counter := range []*atomic.Uint64{&watched, &own} {
			ch.Eventually(t, "progress ticks", func() bool { return counter.Load() > 0 })
			first := counter.Load()
			ch.Eventually(t, "progress ticks again", func() bool { return counter.Load() > first })
		}
		ch.Must(t, driver.Kill(t.Context(), db, id))
		ch.Equal(t, serverCode(<-ended), 394)

		ch.Must(t, driver.Kill(t.Context(), db, "never-ran"))
		ch.Fails(t, driver.Kill(t.Context(), db, "x' OR 1 --"), engine.ErrRejected)
		_, err = driver.Watch(t.Context(), db, "", func(runstream.Progress) {})
		ch.Fails(t, err, engine.ErrRejected)
	})
}

func TestOnePollServesAllWatchedRuns(t *testing.T) {
	server := ch.Shared(t)
	proxy := faultproxy.New(t, server.NativeAddr)
	runner := ch.Open(t, server.HTTPDSN())
	watcher := ch.Open(t, strings.Replace(server.NativeDSN(), server.NativeAddr, proxy.Addr(), 1))
	proxy.Record()

	ctx, cancel := context.WithCancel(t.Context())
	var runs sync.WaitGroup
	var ticks [4]atomic.Int64
	var stops []func()
	for i := range ticks {
		id := fmt.Sprint(runid.Mint(), "-", i)
		runs.Go(func() { _, _ = runner.ExecContext(driver.WithRunID(ctx, id), silentQuery) })
		stop, err := driver.Watch(ctx, watcher, id, func(runstream.Progress) { ticks[i].Add(1) })
		ch.Must(t, err)
		stops = append(stops, stop)
	}
	total := func() (sum int64) {
		for i := range ticks {
			sum += ticks[i].Load()
		}
		return sum
	}
	ch.Eventually(t, "ticks outnumber polls", func() bool { return total() > 3*int64(proxy.Count("system.processes")) })
	for _, stop := range stops {
		stop()
	}
	final := total()
	time.Sleep(300 * time.Millisecond)
	ch.Equal(t, total(), final)
	cancel()
	runs.Wait()
}

func TestOptionsAccumulate(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		field := arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int32}
		var summary engine.Summary
		base := driver.WithSettings(t.Context(), map[string]string{"max_block_size": "11", "max_threads": "3"})
		ctx := driver.WithSettings(base, map[string]string{"max_threads": "1"})
		ctx = driver.WithInput(ctx, "a", batchFromJSON(t, `[{"n": 1}]`, field), batchFromJSON(t, `[{"n": 2}]`, field))
		ctx = driver.WithInput(ctx, "b", batchFromJSON(t, `[]`, field))
		ctx = driver.WithSummary(driver.WithCacheable(ctx), func(s engine.Summary) { summary = s })

		var got string
		ch.Must(t, db.QueryRowContext(ctx, `SELECT toString((getSetting('max_block_size'), getSetting('max_threads'),
			(SELECT sum(n) FROM a), (SELECT count() FROM b), sum(number))) FROM numbers(100)`).Scan(&got))
		ch.Equal(t, got, "(11,1,3,0,4950)")
		ch.Equal(t, summary.ReadRows >= 100 && summary.ResultRows == 1, true)
		ch.Must(t, db.QueryRowContext(base, "SELECT toString(getSetting('max_threads'))").Scan(&got))
		ch.Equal(t, got, "3")

		_, err := db.ExecContext(driver.WithInput(base, "none"), "SELECT 1")
		ch.Fails(t, err, engine.ErrRejected, "none")
		if _, err := db.ExecContext(driver.WithConfined(base), "SELECT 1"); e.Name == ch.Embedded {
			ch.Must(t, err)
		} else {
			ch.Fails(t, err, engine.ErrRejected, "confined")
			_, err = e.Open(t, "confined=true").ExecContext(driver.WithConfined(base), "SELECT 1")
			ch.Must(t, err)
		}
	})
}
