package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Session runs requests one after another. Until a statement leaves state on
// the server, nothing ties it to its link, so it replaces a dead or busy one
// unnoticed. After that, losing the link loses the session.
type Session struct {
	engine *Engine
	// borrowed marks the session of one [Engine.Deliver].
	borrowed bool

	mu       sync.Mutex
	channel  *channel
	current  *execution    // holds the channel
	probing  chan struct{} // holds it too, until closed
	stateful bool
	assigned map[string]string // replaced, never changed
	lost     error
	closed   bool
}

// Deliver implements [engine.DeliveryI].
func (s *Session) Deliver(ctx context.Context, req engine.Request) (engine.StreamI, engine.Result, error) {
	// The previous run may still change what is assigned, so it goes first.
	waitErr := s.awaitTurn(ctx)
	if errors.Is(waitErr, engine.ErrRejected) {
		return nil, engine.Result{}, waitErr
	}
	s.mu.Lock()
	assigned := s.assigned
	s.mu.Unlock()
	run, err := s.engine.newRun(ctx, &req, assigned)
	if err == nil {
		err = s.engine.reserve(run.ID)
	}
	if err != nil {
		return nil, engine.Result{}, err
	}

	run.Body = boundBy(ctx, run.Body)
	unsubscribe := func() {}
	if req.OnProgress != nil && !s.engine.transport.Packets {
		unsubscribe = s.engine.observer.subscribe(run.ID, req.OnProgress)
	}
	var x *execution
	if err = waitErr; err == nil {
		x, err = s.start(ctx, run)
	}
	if err != nil {
		unsubscribe()
		s.engine.unregister(run.ID)
		if errors.Is(err, engine.ErrRejected) {
			return nil, engine.Result{}, err
		}
		return failedStream(run, notSent(err)), engine.Result{}, nil
	}
	stream, result := newStream(x, req.OnProgress, unsubscribe)
	return stream, result, nil
}

// awaitTurn returns when no earlier run holds the session's link.
func (s *Session) awaitTurn(ctx context.Context) error {
	s.mu.Lock()
	previous, busy := s.current, s.probing
	switch {
	case s.closed:
		s.mu.Unlock()
		return engine.Rejectf("the session is closed")
	case previous != nil && !previous.isOver():
		s.mu.Unlock()
		return engine.Rejectf("the connection is still reading run %s; close its rows first", previous.id)
	case previous != nil && !s.stateful && !previous.stateful:
		s.channel, s.current = nil, nil // the run closes that link when it is done with it
	case previous != nil:
		busy = previous.released
	}
	s.mu.Unlock()
	if busy != nil {
		select {
		case <-busy:
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	return nil
}

// start finds a link and hands it the run. If the link fails before a byte of
// the request is written, another takes over.
func (s *Session) start(ctx context.Context, run *Run) (*execution, error) {
	for retries := len(s.engine.hosts.addresses); ; retries-- {
		c, err := s.ready(ctx)
		if err != nil {
			return nil, err
		}
		run.profile, run.Resumes = c.Profile(), s.stateful
		if err := s.engine.checkBreaks(run); err != nil {
			return nil, err
		}
		x := newExecution(s, c, run)
		s.mu.Lock()
		s.current = x
		s.mu.Unlock()
		s.engine.register(run.ID, x)
		if err = x.start(ctx); err == nil {
			return x, nil
		}
		if retries == 0 || errors.Is(err, engine.ErrRejected) {
			return nil, err
		}
	}
}

// ready returns a link that is fit for a run.
func (s *Session) ready(ctx context.Context) (*channel, error) {
	if err := s.verify(ctx); err != nil {
		return nil, err
	}
	if s.channel == nil {
		c, err := s.engine.connect(ctx)
		if err != nil {
			return nil, err
		}
		s.channel = c
	}
	return s.channel, nil
}

// verify drops a dead link. It needs the turn.
func (s *Session) verify(ctx context.Context) error {
	c := s.channel
	if c == nil || s.lost != nil || c.trusted() {
		return s.lost
	}
	if !s.stateful {
		if c.probe(ctx) != nil {
			s.channel = nil
			c.close()
		}
		return nil
	}

	// Breaking off the probe would cost the session its state, so a caller who
	// gives up leaves it running.
	probed := make(chan struct{})
	s.mu.Lock()
	s.probing = probed
	s.mu.Unlock()
	go func() {
		err := c.probe(context.WithoutCancel(ctx))
		s.mu.Lock()
		if s.probing = nil; err != nil {
			s.channel = nil
			s.lose(err)
		}
		unwanted := err != nil || s.closed
		s.mu.Unlock()
		if close(probed); unwanted {
			c.close()
		}
	}()
	select {
	case <-probed:
		return s.lost
	case <-ctx.Done():
		return contextError(ctx)
	}
}

// lose records why the state is gone, if there was any. It needs mu.
func (s *Session) lose(cause error) {
	if s.stateful && s.lost == nil {
		s.lost = fmt.Errorf("%w: %s", engine.ErrSessionLost, cause.Error())
	}
}

// release takes the link back from a run, and notes what the run left behind.
func (s *Session) release(x *execution) {
	s.mu.Lock()
	c := x.channel
	c.idleSince = time.Now()
	keep := s.current == x // or else the session has moved on to another link
	if keep {
		s.current = nil
		s.note(x)
		if keep = !c.Broken(); !keep {
			s.channel = nil
			s.lose(errors.New("the connection broke during run " + x.id))
		}
	}
	closed := s.closed && keep
	s.mu.Unlock()
	if !keep {
		c.close()
	} else if closed {
		s.dispose()
	}
}

func (s *Session) note(x *execution) {
	_, refused := errors.AsType[*engine.ServerError](x.verdict)
	refused = refused && !HasCode(x.verdict, codeCancelled) // which may come after the effect
	switch {
	case errors.Is(x.verdict, engine.ErrSessionLost):
		s.lose(x.verdict)
	case !x.stateful || refused || x.run.gate.Load() != gateSent:
	case x.verdict != nil:
		// A temporary table may or may not exist, but the session's settings must be known.
		if s.stateful = true; !x.sawEnd || x.adjustsSession() {
			s.lose(errors.New("it is unknown whether run " + x.id + " changed it"))
		}
	default:
		s.stateful = true
		if x.run.Verb == sqltext.Set {
			assigned := make(map[string]string, len(s.assigned)+1)
			maps.Copy(assigned, s.assigned)
			for _, setting := range x.run.Statement.Settings {
				assigned[setting.Name] = x.run.valueOf(setting)
			}
			s.assigned = assigned
		}
	}
}

// Lost implements [engine.SessionI].
func (s *Session) Lost() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost != nil
}

// Verify implements [engine.SessionI].
func (s *Session) Verify(ctx context.Context) error {
	s.mu.Lock()
	hasState := s.stateful || s.current != nil && s.current.stateful
	s.mu.Unlock()
	if !hasState {
		return nil
	}
	if err := s.awaitTurn(ctx); err != nil {
		return err
	}
	return s.verify(ctx)
}

// Close ends the session once its last run lets go of the link.
func (s *Session) Close() error {
	s.mu.Lock()
	idle := !s.closed && s.current == nil && s.probing == nil && s.channel != nil
	s.closed = true
	s.mu.Unlock()
	if idle {
		s.dispose()
	}
	return nil
}

func (s *Session) dispose() {
	if !s.borrowed || s.stateful || !s.engine.keepIdle(s.channel) {
		s.channel.close()
	}
}
