// Package killer stops runs in the background, so that cancelling returns at once.
package killer

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Timeout bounds one kill, and so how long closing waits for it.
const Timeout = 5 * time.Second

// Killer tracks the kills under way. The zero value is ready.
type Killer struct {
	// OnError hears of each kill that fails. Nil logs through slog.
	OnError func(runID string, err error)

	mu      sync.Mutex
	pending map[string]int
	idle    *sync.Cond
}

// Go calls kill on a new goroutine.
func (k *Killer) Go(runID string, kill func(context.Context) error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pending == nil {
		k.pending, k.idle = map[string]int{}, sync.NewCond(&k.mu)
	}
	k.pending[runID]++
	go func() {
		defer k.done(runID)
		ctx, cancel := context.WithTimeout(context.Background(), Timeout)
		defer cancel()
		if err := kill(ctx); err != nil && k.OnError != nil {
			k.OnError(runID, err)
		} else if err != nil {
			slog.Warn("arrowhouse: a run may still be going on the server", "run", runID, "error", err)
		}
	}()
}

func (k *Killer) done(runID string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pending[runID]--; k.pending[runID] == 0 {
		delete(k.pending, runID)
		k.idle.Broadcast()
	}
}

// Pending reports whether a kill of runID is under way. A new run with that id
// could be hit by it.
func (k *Killer) Pending(runID string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.pending[runID] > 0
}

// Wait returns once no kill is under way.
func (k *Killer) Wait() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.pending) > 0 {
		k.idle.Wait()
	}
}
