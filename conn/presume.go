package conn

import (
	"context"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// A look-up of the table doubles the time of a small INSERT. Where the server
// states the table's columns before it takes any row, as the native protocol
// does, an INSERT presumes the columns that it stated last time. If it states
// others now, the INSERT ends without a row, and starts over with a look-up.

const (
	maxKnownTables = 256
	// maxKeptValues bounds what an insert keeps for starting over, as does the
	// size of one block. For a larger insert a look-up costs little.
	maxKeptValues = 1 << 16
)

// presumption is the server's last and current statement of a table's columns.
type presumption struct {
	presumed string // empty if the table was looked up
	stated   atomic.Value
}

func (p *presumption) holds() bool { return p.presumed == "" || p.stated.Load() == p.presumed }

// presume returns the target as the server last described it, or nil. A call
// that could notice an INSERT without rows presumes nothing.
func (c *call) presume(target sqltext.Target) *table {
	o := &c.options
	if o.RunID != "" || o.Settings != nil || o.OnSummary != nil || c.conn.token != "" || strings.TrimSpace(target.Tail) != "" {
		return nil
	}
	description := c.conn.knownTables[target.Table]
	if description == "" {
		return nil
	}
	t, err := newTable(target, parseDescription(description))
	if err != nil {
		return nil
	}
	t.presumed = description
	return t
}

// parseDescription reads lines such as "`name` Type<tab>DEFAULT<tab>expression"
// into what DESCRIBE would give.
func parseDescription(description string) (described [][]string) {
	for line := range strings.Lines(description) {
		name := sqltext.Lex(line).Peek()
		if name.Kind != sqltext.Identifier {
			continue // the heading
		}
		cells := append(strings.Split(strings.TrimSpace(line[name.End():]), "\t"), "")
		if !slices.Contains([]string{"DEFAULT", "MATERIALIZED", "ALIAS", "EPHEMERAL"}, cells[1]) {
			cells[1] = "" // a comment, codec or TTL
		}
		described = append(described, []string{name.Value(), sqltext.Unescape(cells[0]), cells[1]})
	}
	return described
}

// errStale says that an INSERT has stored nothing, because its table was presumed wrongly.
var errStale = errors.New("the table's columns have changed")

// runInsert sends an INSERT into t, and notes what the server states of it.
func (c *call) runInsert(t *table, b *bound) (affected, error) {
	if t.presumed != "" && b.request.Body.NullsAsDefaults != "" {
		return affected{}, errStale // the server would state the columns of the input
	}
	t.stated.Store("")
	if tx := c.conn.tx; tx != nil && !c.internal {
		if err := tx.makeWayFor(c, b.statement); err != nil { // so that what is pending counts as run
			return affected{}, err
		}
	}
	ran := c.ran
	result, err := c.run(b)
	known, stated := c.conn.knownTables, t.stated.Load().(string)
	if delete(known, t.Table); len(known) == maxKnownTables {
		clear(known)
	}
	if stated != "" {
		known[t.Table] = stated
	}
	_, refused := errors.AsType[*engine.ServerError](err)
	if !t.holds() && (err == nil || refused) {
		c.ran, err = ran, errStale
	}
	return result, err
}

// execInsert runs an INSERT of arguments at once.
func (c *call) execInsert(t *template, args []driver.NamedValue) (affected, error) {
	for mayPresume := true; ; mayPresume = false {
		in, err := c.newInserter(t, args, mayPresume)
		if err != nil {
			return affected{}, err
		}
		b, err := in.bind(args)
		if err != nil && in.table.presumed != "" {
			continue // the value may fit the table as it is now
		} else if err != nil {
			return affected{}, err
		}
		if result, err := c.runInsert(in.table, b); !errors.Is(err, errStale) {
			return result, err
		}
	}
}

// mayKeep reports whether an insert that has kept so many values may go on presuming.
func (s *sheet) mayKeep(values int) bool { return values < maxKeptValues && !s.isFull() }

// appendPresuming adds rows to a batch whose table is presumed, and keeps their
// arguments. It reports false if the table must be looked up first.
func (b *batch) appendPresuming(args []driver.NamedValue) (int, bool) {
	if len(b.kept) == 0 {
		b.countBeforeKept, b.keptWidth = b.count, len(args)
	}
	if !b.sheet.mayKeep(len(b.kept)) || len(args) != b.keptWidth || slices.ContainsFunc(args, cannotKeep) {
		return 0, false
	}
	rows, err := b.inserter.add(args)
	if err != nil {
		return 0, false
	}
	if cap(b.kept)-len(b.kept) < len(args) {
		b.kept = slices.Grow(b.kept, len(b.kept)+16*len(args)) // append would grow it by only a quarter
	}
	for i := range args {
		b.kept = append(b.kept, args[i].Value)
	}
	return rows, true
}

// cannotKeep reports an argument that has a name, or that the caller may alter after Exec.
func cannotKeep(arg driver.NamedValue) bool {
	switch arg.Value.(type) {
	case nil, bool, int, int32, int64, uint32, uint64, float64, string, time.Time: // without reflection
		return arg.Name != ""
	}
	return arg.Name != "" || !govalue.IsImmutable(reflect.TypeOf(arg.Value))
}

// startOver looks the table up, and adds the kept rows again.
func (b *batch) startOver(ctx context.Context) error {
	kept := b.kept
	b.kept, b.count = nil, b.countBeforeKept
	if err := b.describe(ctx, b.template, false); err != nil {
		return err
	}
	for values := range slices.Chunk(kept, b.keptWidth) {
		if _, err := b.inserter.add(positional(values)); err != nil {
			return err
		}
	}
	return nil
}
