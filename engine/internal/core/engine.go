package core

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/killer"
)

// maxIdleLinks is how many links wait for runs that have no session.
const maxIdleLinks = 4

var errClosed = errors.New("the engine is closed")

// Engine implements every role of the contract over one transport.
type Engine struct {
	transport Transport
	config    engine.Config
	server    engine.ServerConfig
	hosts     *hosts
	killer    killer.Killer
	observer  observer

	mu     sync.Mutex
	runs   map[string]*execution // from Deliver until no kill can follow; nil before a link is found
	idle   []*channel
	links  int // open or being dialled
	closed bool
}

var _ interface {
	engine.DeliveryI
	engine.SelfKillingI
	engine.ObservationI
	engine.SubscriptionI
	engine.SessionOpenerI
} = (*Engine)(nil)

// New returns an engine. It connects to nothing yet.
func New(transport Transport, config engine.Config, server engine.ServerConfig) (*Engine, error) {
	if len(server.Hosts) == 0 {
		return nil, errors.New("no host is given")
	}
	if err := (&engine.Request{SQL: "SELECT 1", Settings: config.Settings}).Validate(); err != nil {
		return nil, err
	}
	config.Settings = maps.Clone(config.Settings)
	e := &Engine{transport: transport, config: config, server: server, hosts: newHosts(server), runs: map[string]*execution{}}
	e.killer.OnError = config.OnKillError
	e.observer = observer{engine: e, subscribers: map[*subscriber]bool{}, watches: map[string]func(){}}
	return e, nil
}

// Deliver runs a request outside any session: what it SETs, USEs or creates
// as temporary is gone when it ends.
func (e *Engine) Deliver(ctx context.Context, req engine.Request) (engine.StreamI, engine.Result, error) {
	s := &Session{engine: e, borrowed: true}
	e.mu.Lock()
	if last := len(e.idle) - 1; last >= 0 {
		s.channel, e.idle = e.idle[last], e.idle[:last]
	}
	e.mu.Unlock()
	defer s.Close() // takes effect when the run lets go of the link
	return s.Deliver(ctx, req)
}

// keepIdle takes back the link of a borrowed session, or reports that it cannot.
func (e *Engine) keepIdle(c *channel) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || len(e.idle) == maxIdleLinks {
		return false
	}
	e.idle = append(e.idle, c)
	return true
}

// OpenSession connects to one of the hosts.
func (e *Engine) OpenSession(ctx context.Context) (engine.SessionI, error) {
	c, err := e.connect(ctx)
	if err != nil {
		return nil, notSent(err)
	}
	return &Session{engine: e, channel: c}, nil
}

// KillsAbandonedRuns implements [engine.SelfKillingI].
func (*Engine) KillsAbandonedRuns() {}

// reserve claims a run id.
func (e *Engine) reserve(runID string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, taken := e.runs[runID]; taken {
		return engine.Rejectf("run id %s is still running or being killed", runID)
	}
	e.runs[runID] = nil
	return nil
}

func (e *Engine) register(runID string, x *execution) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.runs[runID] = x
}

func (e *Engine) unregister(runID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.runs, runID)
}

func (e *Engine) lookup(runID string) *execution {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.runs[runID]
}

// countLinks adds delta to the open links, and closes the transport after the last.
func (e *Engine) countLinks(delta int) {
	e.mu.Lock()
	e.links += delta
	last := e.closed && e.links == 0
	e.mu.Unlock()
	if last && e.transport.Close != nil {
		e.transport.Close()
	}
}

// Close stops watching and waits, for a bounded time, for the kills under way.
// Sessions that are still open keep working until they are closed.
func (e *Engine) Close() error {
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		return nil
	}
	idle := e.idle
	e.idle, e.closed = nil, true
	e.links++ // keeps the transport open for the kills
	runs := slices.Collect(maps.Values(e.runs))
	e.mu.Unlock()

	for _, x := range runs {
		if x != nil && x.run.Context.Err() != nil { // its watcher may not have run yet
			x.abandon(contextError(x.run.Context), true)
		}
	}
	e.observer.close()
	for _, c := range idle {
		c.close()
	}
	e.killer.Wait()
	e.countLinks(-1)
	return nil
}
