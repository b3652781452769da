package conn

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/rows"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// call is one Exec, Query or Commit, which may make several requests.
type call struct {
	conn    *Conn
	ctx     context.Context
	options Options
	// internal marks a look-up of the driver's own, which leaves batches pending.
	internal bool
	// ran counts the requests that have gone out.
	ran int
	// tokens is shared by a whole transaction.
	tokens  tokenUses
	summary engine.Summary // of the last run
	zone    *time.Location
}

func (c *Conn) newCall(ctx context.Context) *call {
	call := &call{conn: c, ctx: ctx, options: *optionsOf(ctx)}
	if c.tx != nil {
		call.tokens = c.tx.tokens
	}
	return call
}

// bound is a statement that is ready to be sent.
type bound struct {
	statement *sqltext.Statement
	request   engine.Request
	// rows counts the rows that we supply, or is nil.
	rows *int64
}

func (c *call) execOne(s *script, args []driver.NamedValue) (affected, error) {
	if len(args) > 0 && len(s.statements) == 1 && s.template().insertsArguments {
		return c.execInsert(s.template(), args)
	}
	b, err := c.bind(s, args)
	if err != nil {
		return affected{}, err
	}
	return c.run(b)
}

// run sends a statement and reads to its terminal.
func (c *call) run(b *bound) (affected, error) {
	cursor, err := c.deliver(b)
	if err == nil {
		err = cursor.Drain()
	}
	if err != nil {
		return affected{}, err
	}
	return c.affectedBy(b), nil
}

// deliver sends a statement, after all that its transaction has pending.
func (c *call) deliver(b *bound) (*rows.Cursor, error) {
	if tx := c.conn.tx; tx != nil && !c.internal {
		if err := tx.makeWayFor(c, b.statement); err != nil {
			return nil, err
		}
	}
	return c.send(b)
}

func (c *call) send(b *bound) (*rows.Cursor, error) {
	factory, req := c.conn.factory, c.request(b)
	switch {
	case c.options.Err != nil:
		return nil, engine.Rejectf("%w", c.options.Err)
	case factory.killer.Pending(req.RunID):
		return nil, engine.Rejectf("run id %s is still being killed", req.RunID)
	case c.ctx.Err() != nil:
		return nil, engine.InRun(req.RunID, fmt.Errorf("%w: %w", engine.ErrNotSent, c.ctx.Err()))
	}
	if err := req.Validate(); err != nil {
		return nil, engine.InRun(req.RunID, err)
	}

	ctx, stop := context.WithCancel(c.ctx)
	settle := factory.killWhenDone(ctx, req.RunID)
	stream, result, err := c.conn.delivery.Deliver(ctx, req)
	if err != nil {
		settle(c.ctx.Err() == nil)
		stop()
		if c.ctx.Err() != nil && !errors.Is(err, engine.ErrRejected) {
			err = fmt.Errorf("%w: %w", engine.ErrOutcomeUnknown, err)
		} else if !errors.Is(err, engine.ErrRejected) {
			err = engine.Rejectf("%w", err)
		}
		return nil, engine.InRun(req.RunID, err)
	}
	tx, earlier := c.conn.tx, c.ran
	finish := func(sawTerminal bool, err error) error {
		settle(sawTerminal && (err == nil || ctx.Err() == nil))
		stop()
		if c.summary = result.Summary; sawTerminal {
			c.reportSummary(stream)
		}
		if !errors.Is(err, engine.ErrNotSent) {
			c.ran++
			tx.noteSent(b.statement)
		}
		if err == nil && b.statement.Verb == sqltext.Set {
			c.conn.noteSet(b.statement)
		}
		return blame(err, earlier > 0)
	}
	return rows.NewCursor(rows.Run{ID: req.RunID, Stream: stream, Context: c.ctx, Stop: stop, Finish: finish}), nil
}

func (c *call) reportSummary(stream engine.StreamI) {
	if report, ok := stream.(engine.ReportI); ok {
		c.summary = report.Summary()
	}
	if c.options.OnSummary != nil {
		c.options.OnSummary(c.summary)
	}
}

// request adds the call's options to a statement's request.
func (c *call) request(b *bound) engine.Request {
	req, o := b.request, &c.options
	req.RunID, req.Cap, req.Sensitivity = o.RunID, o.Cap, o.Sensitivity
	req.Cacheable, req.OnProgress = o.Cacheable, o.OnProgress
	if req.RunID == "" {
		req.RunID = runid.Mint()
	}
	req.Settings, req.Inputs = merged(req.Settings, o.Settings), merged(req.Inputs, o.Inputs)
	if token := cmp.Or(req.Settings[tokenSetting], c.conn.token); token != "" && b.statement.Verb == sqltext.Insert {
		if c.tokens == nil {
			c.tokens = tokenUses{}
		}
		req.Settings = merged(req.Settings, map[string]string{tokenSetting: c.tokens.next(token)})
	}
	return req
}

// merged lets over win, and changes neither map.
func merged[V string | []byte](base, over map[string]V) map[string]V {
	if len(base) == 0 {
		return over
	}
	all := maps.Clone(base)
	maps.Copy(all, over)
	return all
}
