package driver_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

const soakBatch = 20

func driverGoroutines() (n int) {
	stacks := make([]byte, 8<<20)
	for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
		for _, part := range []string{"arrowhouse/engine", "arrowhouse/conn", "arrowhouse/internal/killer", "http.(*persistConn)"} {
			if strings.Contains(stack, part) {
				n++
				break
			}
		}
	}
	return n
}

// openFiles lists the process's sockets and unlinked files, which is all that the
// driver opens, where the system tells. libchdb keeps other files for good.
func openFiles() (targets []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		target, _ := os.Readlink("/proc/self/fd/" + entry.Name())
		if strings.HasPrefix(target, "socket:") || strings.HasSuffix(target, "(deleted)") {
			targets = append(targets, target)
		}
	}
	return targets
}

// soakRead reads up to limit rows of a query that only this call can have made.
func soakRead(ctx context.Context, r *rig, first, count, limit int) error {
	rows, err := r.QueryContext(ctx, "SELECT number AS soaked FROM numbers(?, ?)", first, count)
	if err != nil {
		return err
	}
	defer rows.Close()
	n := 0
	for ; n < limit && rows.Next(); n++ {
		var got int
		if err := rows.Scan(&got); err != nil {
			return err
		}
		if got < first || got >= first+count {
			return fmt.Errorf("the query for %d got the row %d", first, got)
		}
	}
	if rows.Err() == nil && n != min(count, limit) {
		return fmt.Errorf("%d of %d rows and no error", n, count)
	}
	return errors.Join(rows.Err(), rows.Close())
}

func TestSoak(t *testing.T) {
	steps := 3
	if fullFaultRun {
		steps = 20
	}
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		watcher := &rig{direct: e.Open(t)}
		ch.Must(t, watcher.direct.Ping())
		// On a loaded machine a kill can outlast its bound. What counts is that no query is left.
		r := newRig(t, e, func(c *driver.Config) { c.OnKillError = func(_ string, err error) { t.Log(err) } })
		r.SetMaxIdleConns(64)
		ch.Exec(t, r.direct, "CREATE TABLE t (n UInt64) ENGINE = Memory")
		goroutines, files := driverGoroutines(), openFiles()

		var acknowledged sync.Map
		var workers sync.WaitGroup
		for worker := range 64 {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(5, uint64(worker)))
				for step := range steps {
					first, kind := (worker*steps+step)<<32, random.IntN(6)
					ctx, cancel := context.WithCancel(t.Context())
					if kind >= 3 {
						time.AfterFunc(time.Duration(random.IntN(100_000))*time.Microsecond, cancel)
					}
					var err error
					switch kind {
					case 0, 3:
						err = soakRead(ctx, r, first, 10_000, 10_001)
					case 1, 4:
						tx, failure := beginNumbers(ctx, r.DB, first, soakBatch, "t")
						if err = failure; err == nil {
							if err = tx.Commit(); err == nil {
								acknowledged.Store(first, true)
							}
						}
					case 2:
						err = soakRead(ctx, r, first, 1_000_000, 5)
					case 5:
						err = execError(ctx, r, "SELECT sum(number + sleep(0.05)) AS soaked FROM numbers(40000000)")
					}
					if err != nil && (ctx.Err() == nil || strings.Contains(err.Error(), "got the row")) {
						t.Errorf("kind %d: %v", kind, err)
					}
					cancel()
				}
			})
		}
		workers.Wait()

		ch.Equal(t, ch.Get[int](t, r.direct, "SELECT count() - uniqExact(n) FROM t"), 0)
		counts := ch.Get[map[uint64]uint64](t, r.direct, "SELECT sumMap(map(intDiv(n, 1024) * 1024, toUInt64(1))) FROM t")
		for first := range acknowledged.Range {
			ch.Equal(t, counts[uint64(first.(int))], soakBatch)
		}
		ch.Must(t, r.Close())
		watcher.awaitRunning(t, "soaked", 0)
		ch.Eventually(t, "the driver's goroutines end", func() bool { return driverGoroutines() <= goroutines })
		defer func() {
			if t.Failed() {
				t.Logf("open files: %q", slices.DeleteFunc(openFiles(), func(name string) bool { return slices.Contains(files, name) }))
			}
		}()
		ch.Eventually(t, "its sockets and files close", func() bool { return len(openFiles()) <= len(files) })
	})
}
