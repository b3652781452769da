package core

import (
	"context"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/killer"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// sideLink is a connection of the engine's own, for KILL and for polling. It
// does not come from the application's pool, which may be exhausted.
type sideLink struct {
	engine  *Engine
	host    string
	channel *channel
	// blind says that the user may not see system.processes.
	blind bool
}

func (s *sideLink) query(ctx context.Context, run *Run) ([][]string, error) {
	if s.channel != nil && !s.channel.trusted() && s.channel.probe(ctx) != nil {
		s.close()
	}
	if s.channel == nil {
		var err error
		if s.channel, err = s.engine.dial(ctx, s.host, killer.Timeout); err != nil {
			return nil, err
		}
	}
	defer context.AfterFunc(ctx, s.channel.Abort)()
	run.Context, run.Internal = ctx, true
	table, err := ReadTable(s.channel, run)
	if s.channel.idleSince = time.Now(); err != nil && !isVerdict(err) {
		s.channel.Abort()
		s.channel.Drain()
		s.close()
	}
	return table, err
}

func isAccessDenied(err error) bool { return HasCode(err, codeAccessDenied) }

// kill reports whether the server knew the run.
func (s *sideLink) kill(ctx context.Context, key string) (bool, error) {
	if !s.blind {
		text := "KILL QUERY WHERE " + s.engine.transport.KeyColumn + " = " + sqltext.QuoteString(key) + " ASYNC"
		killed, err := s.query(ctx, &Run{ID: runid.Mint(), Statement: sqltext.Statement{Text: text, Verb: sqltext.Kill}})
		if !isAccessDenied(err) {
			return len(killed) > 0, err
		}
		s.blind = true
	}
	// A query can replace one of the same user and id, and that needs no grant.
	_, err := s.query(ctx, &Run{
		ID: key, Statement: sqltext.Statement{Text: "SELECT 1", Verb: sqltext.Select},
		Settings: map[string]string{"replace_running_query": "1", "replace_running_query_max_wait_ms": "50"},
	})
	if HasCode(err, codeIDInUse) { // told to stop, and not yet gone
		return true, nil
	}
	return false, err
}

func (s *sideLink) close() {
	if s.channel != nil {
		s.channel.close()
		s.channel = nil
	}
}
