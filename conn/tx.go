package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// ErrNotRolledBack is what Rollback returns when a statement of the
// transaction may already have changed something. ClickHouse cannot undo.
var ErrNotRolledBack = errors.New("not rolled back: the transaction has already sent a write, and ClickHouse cannot undo it")

var errReadOnly = engine.Rejectf("the transaction is read-only")

// tx collects batches until Commit. The server knows nothing of it.
type tx struct {
	conn *Conn
	// ctx is BeginTx's, because Commit gets none.
	ctx      context.Context
	readOnly bool
	// pending holds the batches that have rows, in the order of their first.
	pending []*batch
	// failed is the first row that a batch refused.
	failed error
	spool  spool
	tokens tokenUses
	// changes counts the statements that may have altered a table's columns.
	changes int
	wrote   atomic.Bool
}

// Begin implements driver.Conn.
func (c *Conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

// BeginTx starts collecting batches. It sends nothing.
func (c *Conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if level := sql.IsolationLevel(options.Isolation); level != sql.LevelDefault {
		return nil, engine.Rejectf("ClickHouse has no isolation levels, so not %s", level)
	}
	if c.tx != nil {
		return nil, engine.Rejectf("the connection already has a transaction")
	}
	c.tx = &tx{conn: c, ctx: ctx, readOnly: options.ReadOnly, tokens: tokenUses{}}
	return c.tx, nil
}

func writes(s *sqltext.Statement) bool {
	return !s.Reads() && s.Verb != sqltext.Set && s.Verb != sqltext.Use
}

// makeWayFor sends what is pending, so that a statement runs in program order.
func (t *tx) makeWayFor(c *call, statement *sqltext.Statement) error {
	if t.readOnly && writes(statement) {
		return errReadOnly
	}
	if !statement.Reads() && statement.Verb != sqltext.Insert {
		t.changes++
	}
	return t.flush(c)
}

// noteSent hears of every statement that went out. t may be nil.
func (t *tx) noteSent(statement *sqltext.Statement) {
	if t != nil && writes(statement) {
		t.wrote.Store(true)
	}
}

// flush sends the pending batches as part of the call c. After a failure the
// transaction sends nothing more, since a batch is never sent twice.
func (t *tx) flush(c *call) error {
	if t.failed != nil || len(t.pending) == 0 {
		return t.failed
	}
	defer t.drop()
	for i, b := range t.pending {
		if err := b.send(c); err != nil {
			if len(t.pending) > 1 {
				err = fmt.Errorf("batch %d of %d (into %s) failed, %s: %w", i+1, len(t.pending), b.table.Table, afterRunning(i, "insert"), err)
			}
			t.failed = fmt.Errorf("the transaction lost a batch: %w", err)
			return err
		}
	}
	return nil
}

func (t *tx) drop() {
	for _, b := range t.pending {
		b.drop()
	}
	t.pending = nil
	t.spool.reset()
}

func (t *tx) end() {
	t.drop()
	t.conn.tx = nil
}

// Commit sends the batches, in order. If any refused a row, it sends none.
func (t *tx) Commit() error {
	defer t.end()
	wroteBefore := t.wrote.Load()
	c := t.conn.newCall(t.ctx)
	err := t.flush(c)
	return blame(err, wroteBefore || c.ran > 0)
}

// Rollback drops the batches that have not been sent.
func (t *tx) Rollback() error {
	if t.end(); t.wrote.Load() {
		return ErrNotRolledBack
	}
	return nil
}
