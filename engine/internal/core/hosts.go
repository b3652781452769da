package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// deadFor is how long a host that failed is tried last.
const deadFor = 10 * time.Second

// hosts orders the addresses for each new connection.
type hosts struct {
	addresses []string
	strategy  engine.StrategyE

	mu       sync.Mutex
	turn     int
	failedAt map[string]time.Time
}

func newHosts(config engine.ServerConfig) *hosts {
	return &hosts{addresses: slices.Clone(config.Hosts), strategy: config.Strategy, failedAt: map[string]time.Time{}}
}

func (h *hosts) order() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var live, dead []string
	for _, address := range h.addresses {
		if time.Since(h.failedAt[address]) < deadFor {
			dead = append(dead, address)
		} else {
			live = append(live, address)
		}
	}
	first := 0
	switch {
	case len(live) == 0:
	case h.strategy == engine.StrategyRoundRobin:
		first = h.turn % len(live)
		h.turn++
	case h.strategy == engine.StrategyRandom:
		first = rand.N(len(live))
	}
	return slices.Concat(live[first:], live[:first], dead)
}

func (h *hosts) mark(address string, failed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if delete(h.failedAt, address); failed {
		h.failedAt[address] = time.Now()
	}
}

// connect tries the hosts in turn. Each gets an equal share of the time that
// is left, so a silent one cannot use up the caller's deadline.
func (e *Engine) connect(ctx context.Context) (*channel, error) {
	e.mu.Lock()
	closed := e.closed
	e.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	var failures []error
	order := e.hosts.order()
	for i, host := range order {
		timeout := DialTimeout(&e.server)
		if deadline, ok := ctx.Deadline(); ok && i < len(order)-1 {
			timeout = min(timeout, time.Until(deadline)/time.Duration(len(order)-i))
		}
		c, err := e.dial(ctx, host, timeout)
		if err != nil && hasEnded(ctx) {
			return nil, errors.Join(append(failures, contextError(ctx))...)
		}
		_, answered := errors.AsType[*engine.ServerError](err)
		if e.hosts.mark(host, err != nil && !answered); err == nil {
			return c, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (e *Engine) dial(ctx context.Context, host string, timeout time.Duration) (*channel, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e.countLinks(1)
	start := time.Now()
	link, err := e.transport.Dial(limited, host)
	if err == nil {
		return &channel{Link: link, engine: e, host: host, roundTrip: time.Since(start), idleSince: time.Now()}, nil
	}
	e.countLinks(-1)
	if hasEnded(limited) && !hasEnded(ctx) {
		err = timeoutError("connecting", timeout) // not the caller's deadline, so it must not match that
	}
	if host != "" {
		err = fmt.Errorf("%s: %w", host, err)
	}
	return nil, err
}

// hasEnded also sees a deadline that a socket has noticed before its context.
func hasEnded(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}
