package conn

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// maxTextInsert bounds one INSERT of rows with expressions, since its text
// must be in memory all at once.
const maxTextInsert = 8 << 20

// batch is a prepared INSERT in a transaction. Its rows are checked and
// encoded as they come, and sent when the transaction flushes.
type batch struct {
	*inserter
	tx      *tx
	options Options // those of Prepare
	// confined says that BeginTx or a row asked for it, although Prepare did not.
	confined atomic.Bool
	// described is the transaction's count of changes when the table was looked up.
	described int
	enlisted  bool

	// A full sheet is encoded and stored on another goroutine, while the spare is filled.
	spare        *sheet
	storing      chan error // nil when that goroutine is idle
	buf          []byte
	pages        []storedPage
	wantsDefault []bool
	// text holds the tuples that are not yet a page, if they have expressions.
	text []byte
	// kept holds the arguments of all pending rows while the table is presumed,
	// keptWidth for each Exec.
	kept            []driver.Value
	keptWidth       int
	countBeforeKept int64
}

func (t *tx) newBatch(ctx context.Context, s *script, prepared *Options) (*batch, error) {
	b := &batch{tx: t, options: *prepared}
	if prepared == &noOptions {
		b.options = *optionsOf(ctx)
	}
	b.confineAs(t.ctx)
	b.confineAs(ctx)
	if err := b.describe(ctx, s.template(), true); err != nil {
		return nil, blame(err, false)
	}
	return b, nil
}

// confineAs makes the whole batch confined if ctx is.
func (b *batch) confineAs(ctx context.Context) {
	if optionsOf(ctx).Sensitivity == engine.SensitivityConfined && b.options.Sensitivity != engine.SensitivityConfined {
		b.confined.Store(true)
	}
}

// terms returns the options under which the rows travel.
func (b *batch) terms() Options {
	options := b.options
	if b.confined.Load() {
		options.Sensitivity = engine.SensitivityConfined
	}
	return options
}

func (b *batch) describe(ctx context.Context, t *template, mayPresume bool) error {
	in, err := (&call{conn: b.tx.conn, ctx: ctx, options: b.terms()}).newInserter(t, nil, mayPresume)
	if err != nil {
		return err
	}
	if b.inserter != nil {
		in.count = b.count
	}
	b.inserter, b.described, b.spare, b.wantsDefault = in, b.tx.changes, nil, make([]bool, len(in.table.columns))
	return nil
}

var oneRow driver.Result = affected{rows: 1}

// add takes the rows of one Exec. A failure dooms the transaction, so that an
// application which ignores it cannot commit a batch with a row missing.
func (b *batch) add(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if b.tx.failed != nil {
		return nil, blame(b.tx.failed, false)
	}
	rows, err := b.append(ctx, args)
	switch {
	case err != nil:
		b.tx.failed = fmt.Errorf("no pending batch is written, because one refused a row: %w", err)
		b.tx.drop()
		return nil, blame(err, false)
	case rows == 1:
		return oneRow, nil
	}
	return affected{rows: int64(rows)}, nil
}

func (b *batch) append(ctx context.Context, args []driver.NamedValue) (rows int, err error) {
	b.confineAs(ctx)
	if !b.enlisted {
		if b.described != b.tx.changes {
			if err := b.describe(ctx, b.template, false); err != nil {
				return 0, err
			}
		}
		b.enlisted, b.tx.pending = true, append(b.tx.pending, b)
	}
	b.call.ctx = ctx // for a look-up of the time zone
	if b.table.presumed != "" {
		if rows, ok := b.appendPresuming(args); ok {
			return rows, nil
		}
		if err := b.startOver(ctx); err != nil {
			return 0, err
		}
	}
	if !b.hasExpressions {
		if rows, err = b.inserter.add(args); err == nil && b.sheet.isFull() {
			err = b.storeSheet()
		}
		return rows, err
	}
	if b.text, err = b.appendText(append(b.text, ','), args); err == nil && len(b.text) >= maxTextInsert {
		err = b.store(page{data: b.text})
		b.text = b.text[:0]
	}
	return len(b.cells) / b.width, err
}

func (b *batch) storeSheet() (err error) {
	if err = b.awaitStore(); err == nil && b.spare == nil {
		b.spare, err = b.table.newSheet(b.call.clock)
	}
	if err != nil {
		return err
	}
	full, done := b.sheet, make(chan error, 1)
	b.sheet, b.spare, b.storing = b.spare, full, done
	go func() {
		p := full.encode(b.table, b.buf, b.wantsDefault)
		b.buf = p.data
		done <- b.store(p)
	}()
	return nil
}

func (b *batch) store(p page) error {
	stored, err := b.tx.spool.store(p, b.terms().Sensitivity == engine.SensitivityConfined)
	b.pages = append(b.pages, stored)
	return err
}

func (b *batch) awaitStore() error {
	if b.storing == nil {
		return nil
	}
	err := <-b.storing
	b.storing = nil
	return err
}

// send delivers the rows as part of the call outer, under the batch's own options.
func (b *batch) send(outer *call) error {
	if err := b.awaitStore(); err != nil {
		return fmt.Errorf("%w: %w", engine.ErrNotSent, err)
	}
	c := &call{conn: outer.conn, ctx: outer.ctx, options: b.terms(), tokens: b.tx.tokens, internal: true, ran: outer.ran}
	defer func() { outer.ran = c.ran }()
	// The engine may still pull after a cancelled call has returned, so it gets its own copies.
	stored, last := b.pages, page{data: b.text}
	if !b.hasExpressions {
		last = b.sheet.encode(b.table, nil, b.wantsDefault)
	}
	pages := func(yield func(page, error) bool) {
		var buf []byte
		for _, p := range stored {
			if !yield(p.load(&buf)) {
				return
			}
		}
		if len(last.data) > 0 {
			yield(last, nil)
		}
	}
	if !b.hasExpressions {
		request := b.table.newLayout(slices.Clone(b.wantsDefault)).bound(nil, pages)
		request.request.SQL = b.withNextToken(request.request.SQL)
		if _, err := c.runInsert(b.table, request); !errors.Is(err, errStale) {
			return err
		}
		if err := b.startOver(c.ctx); err != nil {
			return err
		}
		return b.send(c)
	}
	for p, err := range pages {
		if err == nil {
			sql := b.withNextToken(b.table.sql()) + "\nVALUES " + string(p.data[len(","):])
			_, err = c.run(&bound{statement: insertStatement, request: engine.Request{SQL: sql}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// drop forgets the rows. The statement may add more.
func (b *batch) drop() {
	_ = b.awaitStore() // its rows are unwanted too
	for _, c := range b.sheet.columns {
		c.Truncate(0)
	}
	clear(b.wantsDefault)
	b.kept = nil
	b.sheet.rows, b.sheet.checkAt, b.spare, b.buf, b.pages, b.text, b.enlisted = 0, 0, nil, nil, nil, nil, false
}
