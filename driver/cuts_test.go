package driver_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

// sweepRows makes a few short blocks, so that many offsets are at or near the edge of one.
const sweepRows = 12

// sweepCall is a call to be cut. It marks its statement with id, and returns its error and what it read.
type sweepCall func(ctx context.Context, r *rig, id int) (rows int, err error)

func sweepSelect(ctx context.Context, r *rig, id int) (n int, err error) {
	rows, err := r.QueryContext(ctx, fmt.Sprintf("SELECT number /* sweep %d. */ FROM numbers(%d) SETTINGS max_block_size = 3, max_threads = 1", id, sweepRows))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); n++ {
		var got int
		if err := rows.Scan(&got); err != nil {
			return n, err
		}
		if got != n {
			return n, fmt.Errorf("row %d is %d", n, got)
		}
	}
	return n, rows.Err()
}

func sweepText(ctx context.Context, r *rig, id int) (int, error) {
	text := fmt.Sprintf("INSERT INTO t /* sweep %d. */ VALUES", id)
	for range sweepRows {
		text += fmt.Sprintf(" (%d)", id)
	}
	return sweepRows, execError(ctx, r, text)
}

func sweepBlocks(ctx context.Context, r *rig, id int) (int, error) {
	text, args := fmt.Sprintf("INSERT INTO /* sweep %d. */ t VALUES", id), []any{}
	for range sweepRows {
		text, args = text+" (?)", append(args, id)
	}
	return sweepRows, execError(ctx, r, text, args...)
}

func TestCutsAndStalls(t *testing.T) {
	t.Parallel()
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		compressions := []string{"none", "lz4", "zstd"}
		if e.Name == ch.HTTP {
			compressions = append(compressions, "gzip")
		}
		for _, compression := range compressions {
			t.Run(compression, func(t *testing.T) {
				t.Parallel()
				// A stall that outlasts a kill is reported, and rightly so.
				r := newRig(t, ch.NewEngine(t, e.Name), func(c *driver.Config) { c.Compression, c.OnKillError = compression, func(string, error) {} })
				ch.Exec(t, r, "CREATE TABLE t (n UInt64) ENGINE = Memory")
				s := cutter{t: t, rig: r, random: rand.New(rand.NewPCG(5, uint64(len(compression))))}
				for _, call := range []sweepCall{sweepSelect, sweepText, sweepBlocks} {
					s.run(call)
				}
				ch.Must(t, r.Close())
				s.checkTable()
				t.Logf("%d calls, of which %d failed", len(s.errs), s.failed)
				if s.failed < len(s.errs)/10 {
					t.Error("too few faults struck")
				}
			})
		}
	})
}

type cutter struct {
	t      *testing.T
	rig    *rig
	random *rand.Rand
	errs   []error // by id
	failed int
	before faultproxy.Stats // as the last call began
}

// run measures a call, and then repeats it with faults at offsets within its bytes.
func (s *cutter) run(call sweepCall) {
	for range 2 { // a first insert also looks the table up, so it is longer than the others
		ch.Must(s.t, s.try(call, faultproxy.Plan{}))
	}
	before, after := s.before, s.rig.proxy.Stats()
	sizes := [2]int64{after.RequestBytes - before.RequestBytes, after.ResponseBytes - before.ResponseBytes}
	tries := 4
	if fullFaultRun {
		tries = 96
	}
	for i := range tries {
		size := sizes[i%2]
		fault := faultproxy.Fault{Action: faultproxy.Close + faultproxy.Action(s.random.IntN(3)), After: s.random.Int64N(size)}
		if i%4 >= 2 { // rows and end marks come last
			fault.After = max(size-1-s.random.Int64N(160), 0)
		}
		plan := faultproxy.Plan{Request: fault, Once: true}
		if i%2 == 1 {
			plan = faultproxy.Plan{Response: fault, Once: true}
		}
		if s.try(call, plan) != nil {
			s.failed++
		}
	}
}

func (s *cutter) try(call sweepCall, plan faultproxy.Plan) error {
	t, proxy, id := s.t, s.rig.proxy, len(s.errs)
	ch.Must(t, s.rig.Ping())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if plan.Request.Action == faultproxy.Stall || plan.Response.Action == faultproxy.Stall {
		defer time.AfterFunc(60*time.Millisecond, cancel).Stop()
	}
	s.before = proxy.Stats()
	proxy.Record()
	proxy.SetPlan(plan)
	var rows int
	err := inBackground(t, func() (err error) {
		rows, err = call(ctx, s.rig, id)
		return err
	})()
	proxy.SetPlan(faultproxy.Plan{})
	s.errs = append(s.errs, err)

	// A cut request may be refused by the server, and a bare context error is database/sql's.
	honest := errors.Is(err, engine.ErrNotSent) || errors.Is(err, engine.ErrOutcomeUnknown) || errors.Is(err, context.Canceled)
	sends := proxy.Count(fmt.Sprintf("sweep %d.", id))
	switch {
	case err == nil && rows != sweepRows:
		t.Errorf("%+v: %d rows and no error", plan, rows)
	case err != nil && !honest:
		t.Errorf("%+v: the error names no outcome: %v", plan, err)
	case sends > 1, sends > 0 && errors.Is(err, engine.ErrNotSent):
		t.Errorf("%+v: sent %d times, with the error %v", plan, sends, err)
	}
	return err
}

func (s *cutter) checkTable() {
	inserts := len(s.errs) / 3 // the first third are reads
	counts := ch.Get[map[uint64]uint64](s.t, s.rig.direct, "SELECT sumMap(map(n, toUInt64(1))) FROM t")
	for id := inserts; id < len(s.errs); id++ {
		stored, err := counts[uint64(id)], s.errs[id]
		if stored != 0 && stored != sweepRows || err == nil && stored == 0 || errors.Is(err, engine.ErrNotSent) && stored != 0 {
			s.t.Errorf("insert %d stored %d of %d rows, with the error %v", id, stored, sweepRows, err)
		}
	}
}
