package conn

import (
	"context"
	"database/sql/driver"
	"io"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/rows"
)

// Task is work that database/sql has no method for. It rides in the context of
// an Exec or Query, so it reaches the connection of a DB, Conn or Tx through
// any wrapper.
type Task interface {
	perform(c *call, s *script, args []driver.NamedValue) (driver.Result, error)
	// Reached reports whether the task has come to one of our connections.
	Reached() bool
}

// WithTask returns a context that carries t.
func WithTask(ctx context.Context, t Task) context.Context {
	return WithOptions(ctx, func(o *Options) { o.task = t })
}

type receipt struct{ reached bool }

func (r *receipt) Reached() bool { return r.reached }

// Capture takes the result of a Query. database/sql gets rows that hold the
// connection, and that stop the run when they are closed.
type Capture struct {
	receipt
	Cursor *rows.Cursor
}

func (*Capture) perform(*call, *script, []driver.NamedValue) (driver.Result, error) {
	return nil, engine.Rejectf("a result can be captured only from a Query")
}

func (t *Capture) take(cursor *rows.Cursor) driver.Rows {
	t.reached, t.Cursor = true, cursor
	return captured{cursor}
}

type captured struct{ cursor *rows.Cursor }

func (captured) Columns() []string         { return nil }
func (captured) Next([]driver.Value) error { return io.EOF }
func (c captured) Close() error            { return c.cursor.Close() }

// Export writes the result of an Exec in one of the server's formats.
type Export struct {
	receipt
	Format  string
	Writer  io.Writer
	Written int64
}

func (t *Export) perform(c *call, s *script, args []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	b, err := c.bind(s, args)
	if err != nil {
		return nil, c.blame(err)
	}
	b.request.Format = t.Format
	cursor, err := c.deliver(b)
	if err == nil {
		t.Written, err = cursor.Copy(t.Writer)
	}
	return affected{}, c.blame(err)
}

// Import is the data of a bare INSERT, in a format that the server parses.
type Import struct {
	receipt
	Format string
	Reader io.Reader
}

func (t *Import) perform(c *call, s *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	source := &gatedReader{reader: t.Reader}
	defer source.closed.Store(true)
	result, err := c.run(&bound{
		statement: &sqltext.Statement{Verb: sqltext.Insert},
		request:   engine.Request{SQL: s.text, Body: &engine.Body{Format: t.Format, Reader: source}},
	})
	if err != nil && source.touched.Load() {
		err = mayBeStored(err)
	}
	return result, c.blame(err)
}

// gatedReader starts no Read once its call has returned.
type gatedReader struct {
	reader          io.Reader
	touched, closed atomic.Bool
}

func (g *gatedReader) Read(p []byte) (int, error) {
	if g.touched.Store(true); g.closed.Load() {
		return 0, io.ErrClosedPipe
	}
	return g.reader.Read(p)
}

// Reach finds the engine behind a connection, and runs nothing.
type Reach struct {
	receipt
	Engine engine.DeliveryI
}

func (t *Reach) perform(c *call, _ *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached, t.Engine = true, c.conn.factory.engine
	return affected{}, nil
}
