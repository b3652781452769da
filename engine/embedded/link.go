package embedded

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

const (
	// markerSetting tells a connection's runs apart in system.processes, since
	// the library takes no query id. Nothing else uses it without HTTP.
	markerSetting = "http_response_headers"
	// binaryTypes keeps the zone in the type of a DateTime.
	binaryTypes = "output_format_native_encode_types_in_binary_format"
)

var linkCount atomic.Uint64

// link is one connection to the instance.
type link struct {
	instance *instance
	database string
	conn     *libchdb.Conn
	marker   string
	// readonly is the value of that setting which the engine was configured with.
	readonly string

	// applied holds the settings that runs needed and that are still in force.
	applied map[string]string
	// shadowed holds the session's own values of settings that applied overrides.
	shadowed map[string]string
	// inputs lists the temporary tables that are yet to be dropped.
	inputs []string
	// soiled says that a failed run may have left output for the next result.
	soiled bool
	broken bool

	closing sync.Once
	killed  atomic.Bool
	output  *output // of the current run
	reader  wire.Reader
	decoder block.Decoder
}

func (l *lease) dial(ctx context.Context, readonly string) (core.Link, error) {
	opened, err := l.newLink(ctx)
	if err != nil {
		return nil, err
	}
	opened.readonly, opened.marker = readonly, fmt.Sprintf("{'arrowhouse':'%d'}", linkCount.Add(1))
	if err := opened.connect(); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

func (l *link) Close() {
	l.closing.Do(func() {
		if l.conn != nil {
			l.conn.Close()
		}
		instanceMu.Lock()
		defer instanceMu.Unlock()
		l.instance.leave()
	})
}

// connect gives the link a fresh connection.
func (l *link) connect() error {
	conn, err := libchdb.Connect(l.instance.args)
	if err != nil {
		return err
	}
	setup := "SET " + binaryTypes + " = 1, " + markerSetting + " = " + sqltext.QuoteString(l.marker)
	if l.database != "" {
		setup += "; USE " + sqltext.QuoteName(l.database)
	}
	if _, err := query(conn, setup); err != nil {
		conn.Close()
		return err
	}
	if l.conn != nil {
		l.conn.Close()
	}
	l.conn, l.applied, l.shadowed = conn, map[string]string{binaryTypes: "1"}, map[string]string{}
	return nil
}

// translate turns the library's report of an exception into a verdict.
func translate(err error) error {
	failure, ok := errors.AsType[*libchdb.Error](err)
	if !ok {
		return err
	}
	verdict := core.NewServerError(0, failure.Message)
	if inner := core.NewServerError(0, verdict.Message); inner.Code == verdict.Code { // some are wrapped twice
		verdict.Message = inner.Message
	}
	return verdict
}

// tidy removes what the last run left behind.
func (l *link) tidy() error {
	if l.soiled {
		_, _ = query(l.conn, "SELECT 1") // takes the stale output with it, even if it fails
		l.soiled = false
	}
	for len(l.inputs) > 0 {
		if _, err := query(l.conn, "DROP TEMPORARY TABLE IF EXISTS "+l.inputs[0]); err != nil {
			l.broken = true
			return fmt.Errorf("dropping the input %s: %s", l.inputs[0], err.Error())
		}
		l.inputs = l.inputs[1:]
	}
	return nil
}

// Cancel stops the feeding of an insert. Only KILL stops a query.
func (l *link) Cancel() bool {
	l.killed.Store(true)
	return false
}

// Abort can do nothing, since a call into the library cannot be interrupted.
func (l *link) Abort() {}

func (l *link) Key(string) string          { return l.marker }
func (l *link) Broken() bool               { return l.broken }
func (l *link) Doubtful() bool             { return false }
func (l *link) Ping(context.Context) error { return nil }
func (l *link) Profile() map[string]string { return nil }

// Settle implements core.Settler. A killed query stays in system.processes,
// with its memory, until its connection runs another.
func (l *link) Settle() {
	_ = l.tidy() // marks the link broken
}
