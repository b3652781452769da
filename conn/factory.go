package conn

import (
	"context"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/killer"
)

// Factory makes the connections of one pool.
type Factory struct {
	engine engine.DeliveryI
	// control is nil if the engine cannot kill, or does so by itself.
	control engine.ControlI
	killer  killer.Killer
	token   string
}

// NewFactory returns a factory for e. Of config it reads what the engine does
// not act on alone: OnKillError, and a deduplication token among the Settings.
func NewFactory(e engine.DeliveryI, config engine.Config) *Factory {
	f := &Factory{engine: e, token: config.Settings[tokenSetting]}
	f.killer.OnError = config.OnKillError
	if _, kills := e.(engine.SelfKillingI); !kills {
		f.control, _ = e.(engine.ControlI)
	}
	return f
}

// Connect opens a connection, which is a session if the engine has those.
func (f *Factory) Connect(ctx context.Context) (*Conn, error) {
	c := &Conn{factory: f, delivery: f.engine, token: f.token, knownTables: map[string]string{}}
	if opener, ok := f.engine.(engine.SessionOpenerI); ok {
		var err error
		if c.session, err = opener.OpenSession(ctx); err != nil {
			return nil, err
		}
		c.delivery = c.session
	}
	return c, nil
}

// Wait returns once the kills under way have ended, which takes a bounded time.
func (f *Factory) Wait() { f.killer.Wait() }

// killWhenDone maps the end of ctx to Kill. The result takes that back if the
// run is known to be over, and otherwise kills now.
func (f *Factory) killWhenDone(ctx context.Context, runID string) (settle func(over bool)) {
	if f.control == nil {
		return func(bool) {}
	}
	kill := sync.OnceFunc(func() {
		f.killer.Go(runID, func(ctx context.Context) error { return f.control.Kill(ctx, runID) })
	})
	disarm := context.AfterFunc(ctx, kill)
	return func(over bool) {
		if armed := disarm(); !armed || !over {
			kill()
		}
	}
}
