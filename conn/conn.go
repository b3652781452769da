// Package conn implements database/sql's connection, statements and
// transactions over the contract of package engine. It knows no concrete engine.
package conn

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/rows"
)

// Conn is a driver.Conn. It never answers a statement with driver.ErrBadConn,
// so database/sql never sends one twice.
type Conn struct {
	factory  *Factory
	delivery engine.DeliveryI
	session  engine.SessionI // nil if the engine has none
	tx       *tx
	// token is the deduplication token of the DSN or the session.
	token string
	// knownTables holds the server's last statement of each table's columns.
	knownTables map[string]string
}

var _ interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
} = (*Conn)(nil)

// ExecContext runs a statement, or without arguments a script.
func (c *Conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if s := parseRepeatedTuple(query, args); s != nil {
		return c.exec(ctx, s, args)
	}
	return c.exec(ctx, parse(query), args)
}

// QueryContext runs one statement, and returns when its first rows or its
// terminal arrive.
func (c *Conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.query(ctx, parse(query), args)
}

func (c *Conn) exec(ctx context.Context, s *script, args []driver.NamedValue) (driver.Result, error) {
	call := c.newCall(ctx)
	if task := call.options.task; task != nil {
		return task.perform(call, s, args)
	}
	if len(args) > 0 || len(s.statements) == 1 {
		result, err := call.execOne(s, args)
		return result, call.blame(err)
	}
	var total affected
	for i := range s.statements {
		statement := &s.statements[i]
		result, err := call.execOne(&script{text: statement.Text, statements: s.statements[i : i+1]}, nil)
		if err != nil {
			return nil, call.blame(fmt.Errorf("statement %d of %d (%s) failed, %s: %w",
				i+1, len(s.statements), excerpt(statement.Text), afterRunning(i, "statement"), err))
		}
		total = total.plus(result)
	}
	return total, nil
}

func (c *Conn) query(ctx context.Context, s *script, args []driver.NamedValue) (driver.Rows, error) {
	call := c.newCall(ctx)
	b, err := call.bind(s, args)
	if err != nil {
		return nil, call.blame(err)
	}
	cursor, err := call.deliver(b)
	if err != nil {
		return nil, call.blame(err)
	}
	if capture, ok := call.options.task.(*Capture); ok {
		return capture.take(cursor), nil
	}
	result, err := rows.Open(cursor)
	if err != nil {
		return nil, call.blame(err)
	}
	return result, nil
}

// Ping runs a query, which also checks the DSN's settings.
func (c *Conn) Ping(ctx context.Context) error {
	call := &call{conn: c, ctx: ctx, internal: true}
	_, err := call.execOne(parse("SELECT 1"), nil)
	return call.blame(err)
}

// CheckNamedValue takes every argument as it is. Binding calls Valuers, at any depth.
func (*Conn) CheckNamedValue(*driver.NamedValue) error { return nil }

// ResetSession has the pool replace a connection whose session died while it
// was idle. A live session keeps its state.
func (c *Conn) ResetSession(ctx context.Context) error {
	if c.session != nil && errors.Is(c.session.Verify(ctx), engine.ErrSessionLost) {
		return driver.ErrBadConn
	}
	return nil
}

// IsValid keeps a connection whose session is lost out of the pool.
func (c *Conn) IsValid() bool { return c.session == nil || !c.session.Lost() }

// Close ends the session.
func (c *Conn) Close() error {
	if c.tx != nil {
		c.tx.end()
	}
	if c.session == nil {
		return nil
	}
	return c.session.Close()
}
