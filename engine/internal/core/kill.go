package core

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

const (
	// cancelPatience is how long a link's own cancel gets before KILL joins in.
	// The server looks for it every 100 ms.
	cancelPatience = 150 * time.Millisecond
	// registerWindow is how long a run may take to show in system.processes.
	// Until then a KILL misses, and a miss looks like success.
	registerWindow = time.Second
	firstPause     = 2 * time.Millisecond
	longestPause   = 50 * time.Millisecond
)

var errUnconfirmed = errors.New("the run was not seen to stop; " +
	"the network may be stalled, or a load balancer may have sent KILL to another server")

// Kill implements [engine.ControlI]. A run of this engine is killed on its own
// host, again and again until it is gone. Any other id goes once to every host.
func (e *Engine) Kill(ctx context.Context, runID string) error {
	if !runid.Valid(runID) {
		return engine.Rejectf("%q is not a run id", runID)
	}
	if x := e.lookup(runID); x != nil {
		return x.kill(ctx)
	}
	if e.transport.InProcess {
		return nil
	}
	failures := make(chan error, len(e.hosts.addresses))
	for _, host := range e.hosts.addresses {
		go func() {
			side := &sideLink{engine: e, host: host}
			_, err := side.kill(ctx, runID)
			side.close()
			failures <- err
		}()
	}
	var err error
	for range e.hosts.addresses {
		err = errors.Join(err, <-failures)
	}
	return err
}

// kill stops a run whose consumer is still reading, and so will see the terminal.
func (x *execution) kill(ctx context.Context) error {
	if !x.hold() {
		return nil
	}
	firstTry := make(chan error, 1)
	x.session.engine.killer.Go(x.id, func(ctx context.Context) error {
		defer x.letGo()
		return x.pursue(ctx, firstTry)
	})
	select {
	case err := <-firstTry:
		return err
	case <-ctx.Done():
		return contextError(ctx)
	}
}

// stop ends a run that nobody reads, and waits for its link to come free.
func (x *execution) stop(ctx context.Context, kill bool) error {
	defer context.AfterFunc(ctx, x.channel.Abort)() // frees a Cancel that is stuck in a write
	var err error
	if kill {
		err = x.pursue(ctx, nil)
	}
	var pause time.Duration
	if err == nil && (x.run.Resumes || x.stateful) {
		pause = registerWindow // the session's state is worth waiting for the rest of the answer
	}
	for !x.endsWithin(ctx, pause) {
		// Repeated, because a request that is only being set up has nothing to abort yet.
		if x.channel.Abort(); ctx.Err() != nil {
			break
		}
		pause = longestPause
	}
	return err
}

func (x *execution) endsWithin(ctx context.Context, limit time.Duration) bool {
	select {
	case <-x.ended:
		return true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return false
}

// pursue asks the server to stop the run until it is known to be gone. A run
// that still has its consumer comes with firstTry, which hears how the first
// attempt went.
func (x *execution) pursue(ctx context.Context, firstTry chan<- error) error {
	side := &sideLink{engine: x.session.engine, host: x.channel.host}
	defer side.close()
	start, attended := time.Now(), firstTry != nil
	var hit, linkGone bool // hit says that a KILL has found the run
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		x.mu.Lock()
		key, sawEnd, answered := x.key, x.sawEnd, x.answered
		x.mu.Unlock()

		var found bool
		var err error
		inBand := sawEnd || x.channel.Cancel()
		asked := !sawEnd && (!inBand || linkGone || time.Since(start) > cancelPatience)
		if asked {
			found, err = side.kill(ctx, key)
		}
		if firstTry != nil {
			firstTry <- err
			firstTry = nil
		}
		_, refused := errors.AsType[*engine.ServerError](err)
		absent := asked && err == nil && !found
		switch {
		case sawEnd, hit && absent:
			return nil
		case attended && (found || answered && asked && (absent || inBand)):
			return nil // the run ends only as fast as its consumer reads
		case refused && side.blind && !inBand:
			if x.endsWithin(ctx, cancelPatience) && x.hasSeenEnd() {
				return nil
			}
			return fmt.Errorf("this user may neither kill nor replace a query; grant SELECT ON system.processes: %w", err)
		case linkGone && inBand && !found:
			return nil // the server stops a run whose native connection is gone
		case linkGone && (absent && answered || time.Since(start) > registerWindow && !found):
			return err
		case absent && !x.session.engine.transport.InProcess && time.Since(start) > cancelPatience:
			side.close() // a load balancer may lead the next connection to the right server
		}
		hit = hit || found

		if linkGone {
			time.Sleep(pause)
		} else {
			linkGone = x.endsWithin(ctx, pause)
		}
		if ctx.Err() != nil && !x.hasSeenEnd() {
			return errors.Join(errUnconfirmed, err)
		}
	}
}

func (x *execution) hasSeenEnd() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.sawEnd
}
