package conn

import (
	"context"
	"database/sql/driver"
)

// Prepare implements driver.Conn.
func (c *Conn) Prepare(query string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), query)
}

// PrepareContext parses a statement. In a transaction, an INSERT of
// placeholders becomes a batch.
func (c *Conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	s := &stmt{conn: c, script: parse(query), options: optionsOf(ctx)}
	if c.tx != nil && optionsOf(ctx).task == nil && s.script.isBatch() {
		var err error
		if s.batch, err = c.tx.newBatch(ctx, s.script, s.options); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// stmt is a driver.Stmt. Nothing of it lives on the server.
type stmt struct {
	conn    *Conn
	script  *script
	options *Options // those of Prepare
	batch   *batch   // of the transaction in which it last ran, if it is a batch there
}

func (s *stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	tx := s.conn.tx
	if tx == nil || len(args) == 0 {
		return s.conn.exec(ctx, s.script, args)
	}
	if s.batch == nil || s.batch.tx != tx {
		if optionsOf(ctx).task != nil || !s.script.isBatch() {
			return s.conn.exec(ctx, s.script, args)
		}
		// It was prepared outside this transaction, and joined it through Tx.Stmt.
		var err error
		if s.batch, err = tx.newBatch(ctx, s.script, s.options); err != nil {
			return nil, err
		}
	}
	return s.batch.add(ctx, args)
}

func (s *stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.query(ctx, s.script, args)
}

func (s *stmt) Exec(args []driver.Value) (driver.Result, error) {
	return s.ExecContext(context.Background(), positional(args))
}

func (s *stmt) Query(args []driver.Value) (driver.Rows, error) {
	return s.QueryContext(context.Background(), positional(args))
}

func (*stmt) CheckNamedValue(*driver.NamedValue) error { return nil }

// NumInput leaves the counting to binding, which can say more.
func (*stmt) NumInput() int { return -1 }

// Close leaves a batch to its transaction.
func (*stmt) Close() error { return nil }

func positional(values []driver.Value) []driver.NamedValue {
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	return args
}
