package conn

import (
	"slices"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// layout is how the pages of one INSERT go on the wire. A column is sent as
// Nullable only if it needs that, which keeps the plain INSERT the usual case.
type layout struct {
	table        *table
	wantsDefault []bool
	columns      []engine.BlockColumn
}

func (t *table) newLayout(wantsDefault []bool) *layout {
	l := &layout{table: t, wantsDefault: wantsDefault, columns: make([]engine.BlockColumn, len(t.columns))}
	for i, c := range t.columns {
		typeName := c.t.Name
		if c.defaultsByNull() {
			if typeName = c.t.Base().Name; wantsDefault[i] {
				typeName = "Nullable(" + typeName + ")"
			}
		}
		l.columns[i] = engine.BlockColumn{Name: c.name, Type: typeName}
	}
	return l
}

// block is valid until the next call.
func (l *layout) block(p page) engine.Block {
	start := 0
	for i, end := range p.ends {
		if l.table.columns[i].defaultsByNull() && !l.wantsDefault[i] {
			start += p.rows // past a null map of zeros
		}
		l.columns[i].Data, start = p.data[start:end], end
	}
	return engine.Block{Rows: p.rows, Columns: l.columns}
}

var insertStatement = &sqltext.Statement{Verb: sqltext.Insert}

// bound returns the INSERT of the pages that pages yields.
func (l *layout) bound(rows *int64, pages func(yield func(page, error) bool)) *bound {
	body := &engine.Body{Blocks: func(yield func(engine.Block, error) bool) {
		if !l.table.holds() {
			return
		}
		for p, err := range pages {
			if err != nil {
				yield(engine.Block{}, err)
				return
			}
			if !yield(l.block(p), nil) {
				return
			}
		}
	}}
	if slices.Contains(l.wantsDefault, true) {
		body.NullsAsDefaults = engine.Block{Columns: l.columns}.Structure()
	} else {
		body.OnColumns = func(description string) { l.table.stated.Store(description) }
	}
	return &bound{statement: insertStatement, request: engine.Request{SQL: l.table.sql(), Body: body}, rows: rows}
}
