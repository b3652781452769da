package core

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

const (
	pollInterval = 100 * time.Millisecond
	pollTimeout  = 2 * time.Second
)

// observer polls system.processes while anyone listens: one query for each
// host, however many runs are watched.
type observer struct {
	engine *Engine

	mu          sync.Mutex
	subscribers map[*subscriber]bool
	watches     map[string]func()
	stop        context.CancelFunc // set while the poller runs
	polling     sync.WaitGroup
	closed      bool
}

type subscriber struct {
	runID  string
	mu     sync.Mutex // held during a report, so that none follows the unsubscribing
	report func(runstream.Progress)
}

// Subscribe implements [engine.SubscriptionI].
func (e *Engine) Subscribe(runID string, report func(runstream.Progress)) (func(), error) {
	if !runid.Valid(runID) {
		return nil, engine.Rejectf("%q is not a run id", runID)
	}
	return e.observer.subscribe(runID, report), nil
}

// Watch implements [engine.ObservationI]. Progress goes to [engine.Config.OnWatch].
func (e *Engine) Watch(runID string) error {
	if e.config.OnWatch == nil {
		return errors.New("nothing would receive the progress; set OnWatch in the engine's configuration")
	}
	stop, err := e.Subscribe(runID, func(p runstream.Progress) { e.config.OnWatch(runID, p) })
	if err == nil {
		e.observer.replaceWatch(runID, stop)
	}
	return err
}

// Unwatch implements [engine.ObservationI].
func (e *Engine) Unwatch(runID string) { e.observer.replaceWatch(runID, nil) }

func (o *observer) replaceWatch(runID string, stop func()) {
	o.mu.Lock()
	previous := o.watches[runID]
	if delete(o.watches, runID); stop != nil {
		o.watches[runID] = stop
	}
	o.mu.Unlock()
	if previous != nil {
		previous()
	}
}

func (o *observer) subscribe(runID string, report func(runstream.Progress)) func() {
	s := &subscriber{runID: runID, report: report}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.subscribers[s] = true
	if o.stop == nil && !o.closed {
		var ctx context.Context
		ctx, o.stop = context.WithCancel(context.Background())
		o.polling.Go(func() { o.poll(ctx) })
	}
	return func() {
		o.mu.Lock()
		delete(o.subscribers, s)
		o.mu.Unlock()
		s.mu.Lock()
		s.report = nil
		s.mu.Unlock()
	}
}

func (o *observer) close() {
	o.mu.Lock()
	if o.closed = true; o.stop != nil {
		o.stop()
	}
	o.mu.Unlock()
	o.polling.Wait()
}

func (o *observer) poll(ctx context.Context) {
	var sides []*sideLink
	for _, host := range o.engine.hosts.addresses {
		side := &sideLink{engine: o.engine, host: host}
		defer side.close()
		sides = append(sides, side)
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		o.mu.Lock()
		subscribers := slices.Collect(maps.Keys(o.subscribers))
		if len(subscribers) == 0 {
			o.stop()
			o.stop = nil
		}
		o.mu.Unlock()
		var hosts sync.WaitGroup
		for _, side := range sides {
			hosts.Go(func() { o.pollHost(ctx, side, subscribers) })
		}
		hosts.Wait()
	}
}

// pollHost drops its errors, because progress is advisory.
func (o *observer) pollHost(ctx context.Context, side *sideLink, subscribers []*subscriber) {
	byKey := map[string][]*subscriber{}
	for _, s := range subscribers {
		if x := o.engine.lookup(s.runID); x != nil && x.channel.host == side.host {
			key := x.channel.Key(s.runID)
			byKey[key] = append(byKey[key], s)
		} else if x == nil && !o.engine.transport.InProcess {
			byKey[s.runID] = append(byKey[s.runID], s)
		}
	}
	if len(byKey) == 0 || side.blind {
		return
	}
	var keys []string
	for key := range byKey {
		keys = append(keys, sqltext.QuoteString(key))
	}
	text := "SELECT " + o.engine.transport.KeyColumn + " AS run, read_rows, read_bytes, total_rows_approx, " +
		"toUInt64(elapsed * 1e9), greatest(memory_usage, 0) FROM system.processes WHERE run IN (" + strings.Join(keys, ", ") + ")"
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	table, err := side.query(ctx, &Run{ID: runid.Mint(), Statement: sqltext.Statement{Text: text, Verb: sqltext.Select}})
	side.blind = isAccessDenied(err)
	for _, row := range table {
		var p runstream.Progress
		counters := []*uint64{&p.ReadRows, &p.ReadBytes, &p.TotalRowsToRead, &p.ElapsedNs, &p.MemoryUsage}
		for i, cell := range row[1:min(len(row), len(counters)+1)] {
			*counters[i], _ = strconv.ParseUint(cell, 10, 64)
		}
		for _, s := range byKey[row[0]] {
			s.mu.Lock()
			if s.report != nil {
				s.report(p)
			}
			s.mu.Unlock()
		}
	}
}
