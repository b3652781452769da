package core

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// readAheadRows is the size of a result from which decoding the next block on
// another goroutine pays for that goroutine.
const readAheadRows = 8192

// execution is one run on one link.
//
// One goroutine at a time reads the link: the consumer's own, or a pump that
// stays one step ahead of it. When the consumer gives up, it gets its terminal
// at once, and the background stops the run and drains the link. The session
// has the link back once that reading and all killing are over.
type execution struct {
	session  *Session
	channel  *channel
	run      *Run
	id       string
	stateful bool
	// inline says that the consumer reads, so giving up must interrupt it.
	inline      bool
	stopWatcher func() bool

	reading  sync.Mutex
	producer producer
	pumped   chan event

	abandoned chan struct{} // the consumer is no longer served
	ended     chan struct{} // nothing reads the link any more
	released  chan struct{}

	mu       sync.Mutex
	terminal runstream.Terminal // the consumer's; set once
	verdict  error              // what became of the run; final once ended
	sawEnd   bool               // the link saw the run end
	holders  int                // the reader, and each kill
	key      string
	result   engine.Result
	summary  engine.Summary
	answered bool // the server has shown that it knows the run
}

func newExecution(s *Session, c *channel, run *Run) *execution {
	x := &execution{
		session: s, channel: c, run: run, id: run.ID, stateful: run.Stateful, holders: 1, key: c.Key(run.ID),
		abandoned: make(chan struct{}), ended: make(chan struct{}), released: make(chan struct{}),
		verdict: engine.ErrOutcomeUnknown,
	}
	_, interruptible := c.Link.(Interrupter)
	// An interruption costs the link, and cannot reach a body that blocks.
	x.inline = interruptible && !run.Resumes && !run.Stateful && run.Body == nil
	x.producer.execution = x
	return x
}

// start sends the request. It returns an error only if the link failed before
// anything was sent; the execution is then spent and may be replaced.
func (x *execution) start(ctx context.Context) error {
	x.reading.Lock() // before the context can end, so that a drain waits for Start
	x.stopWatcher = func() bool { return false }
	if ctx.Done() != nil {
		x.stopWatcher = context.AfterFunc(ctx, func() { x.abandon(contextError(ctx), true) })
	}
	if x.inline {
		defer x.reading.Unlock()
		return x.send()
	}
	sent := make(chan error, 1)
	x.pumped = make(chan event)
	go func() {
		defer x.reading.Unlock()
		err := x.send()
		if sent <- err; err == nil {
			x.pump()
		}
	}()
	select {
	case err := <-sent:
		return err
	case <-x.abandoned:
		return nil
	}
}

func (x *execution) send() error {
	err := x.channel.Start(x.run)
	x.mu.Lock()
	x.result = x.run.Result
	retry := err != nil && !isVerdict(err) && x.terminal.State == 0 && x.run.gate.Load() == gateOpen
	if retry {
		x.terminal = runstream.Failed(err) // keeps a late abandon away
	}
	x.mu.Unlock()
	if !retry {
		x.producer.failure = err
		return nil
	}
	x.stopWatcher()
	x.channel.Abort()
	x.channel.Drain()
	x.session.release(x)
	return err
}

// RetractSend undoes [Run.BeginSend] for a link that could not write a single byte.
func (r *Run) RetractSend() { r.gate.CompareAndSwap(gateSent, gateOpen) }

func isVerdict(err error) bool {
	_, failed := errors.AsType[*engine.ServerError](err)
	return failed || err == io.EOF // a wrapped EOF is a broken connection
}

// next returns the next event for the consumer. The last is the terminal.
func (x *execution) next() event {
	if x.pumped == nil {
		x.reading.Lock()
		ev, ok := x.produce()
		if ok && ev.kind == runstream.KindData && x.producer.rows >= readAheadRows {
			x.pumped = make(chan event)
			go func() {
				defer x.reading.Unlock()
				x.pump()
			}()
			return ev
		}
		if x.reading.Unlock(); ok {
			return ev
		}
	} else {
		select {
		case ev, ok := <-x.pumped:
			if ok {
				return ev
			}
		case <-x.abandoned:
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return event{kind: runstream.KindTerminal, terminal: x.terminal}
}

func (x *execution) pump() {
	defer close(x.pumped)
	for {
		ev, ok := x.produce()
		if !ok {
			return
		}
		select {
		case x.pumped <- ev:
		case <-x.abandoned:
			return
		}
	}
}

// produce reads one event, or reports false once the terminal is set.
func (x *execution) produce() (event, bool) {
	if x.isOver() {
		return event{}, false
	}
	ev, err := x.producer.next()
	switch {
	case err == nil:
		return ev, true
	case isVerdict(err):
		x.conclude(err)
	default:
		// A write whose answer is lost is left to finish.
		x.abandon(err, x.run.Reads() || x.session.engine.transport.Packets)
	}
	return event{}, false
}

func (x *execution) isOver() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.terminal.State != 0
}

// conclude records the server's verdict. The link is free before the consumer
// hears of it, so the session's next run never waits.
func (x *execution) conclude(err error) {
	terminal := runstream.Failed(engine.InRun(x.id, err))
	if err == io.EOF {
		terminal, err = runstream.Complete(), nil
		if limit := x.run.truncation(x.producer.rows); limit != "" {
			terminal = runstream.Truncated(limit)
		}
	}
	x.mu.Lock()
	x.verdict, x.sawEnd = err, true
	abandoned := x.terminal.State != 0
	if !abandoned {
		x.terminal, x.summary = terminal, x.producer.summary()
	}
	x.mu.Unlock()
	if !abandoned { // otherwise the drain ends it
		x.stopWatcher()
		close(x.ended)
		x.letGo()
	}
}

// abandon gives the consumer a failure, unless it has a terminal already, and
// leaves the run to the background.
func (x *execution) abandon(cause error, kill bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.terminal.State != 0 {
		return
	}
	if x.run.bar() {
		cause, kill = notSent(cause), false
	} else {
		cause, kill = outcomeUnknown(x.run, cause), kill && !x.adjustsSession()
	}
	x.terminal = runstream.Failed(engine.InRun(x.id, cause))
	x.holders++
	x.session.engine.killer.Go(x.id, func(ctx context.Context) error {
		defer x.letGo()
		if x.inline {
			x.channel.Link.(Interrupter).Interrupt()
		}
		go x.drain()
		return x.stop(ctx, kill)
	})
	close(x.abandoned)
}

// adjustsSession reports a SET or USE. It ends at once and its verdict matters
// to later runs, so it is never killed.
func (x *execution) adjustsSession() bool {
	return x.run.Verb == sqltext.Set || x.run.Verb == sqltext.Use
}

func (x *execution) drain() {
	x.reading.Lock()
	defer x.reading.Unlock()
	x.stopWatcher()
	last := x.producer.failure
	for last == nil && x.stateful { // the session needs to know what became of it
		_, last = x.producer.next()
	}
	// The end of an empty result may be followed by a request for its columns.
	if _, refused := errors.AsType[*engine.ServerError](last); !x.sawEnd && (refused || x.stateful && isVerdict(last)) {
		x.conclude(last)
	}
	if !x.sawEnd && x.channel.Drain() {
		x.mu.Lock()
		x.sawEnd = true
		x.mu.Unlock()
	}
	x.letGo()
	close(x.ended)
}

// hold keeps the link and the run id from a later run, if the run still has them.
func (x *execution) hold() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.terminal.State != 0 {
		return false
	}
	x.holders++
	return true
}

func (x *execution) letGo() {
	x.mu.Lock()
	x.holders--
	last := x.holders == 0
	x.mu.Unlock()
	if last {
		if settler, ok := x.channel.Link.(Settler); ok {
			settler.Settle()
		}
		x.session.engine.unregister(x.id)
		x.session.release(x)
		close(x.released)
	}
}
