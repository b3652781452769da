package conn

import (
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

const (
	// blockBytes keeps a block within the processor's cache. The server joins
	// blocks before it writes a part.
	blockBytes = 1 << 20
	// sizeCheckRows is the most rows between two looks at a block's size.
	sizeCheckRows = 32
)

// sheet is a block that is being filled.
type sheet struct {
	columns []*block.Column
	rows    int
	// checkAt is the row count at which the size is next measured.
	checkAt int
}

func (t *table) newSheet(clock block.Clock) (*sheet, error) {
	s := &sheet{columns: make([]*block.Column, len(t.columns))}
	for i := range t.columns {
		var err error
		if s.columns[i], err = t.columns[i].newColumn(clock); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sheet) isFull() bool {
	if s.rows < s.checkAt {
		return false
	}
	size := s.size() + 1
	s.checkAt = s.rows + min(sizeCheckRows, blockBytes/8*s.rows/size)
	return size >= blockBytes
}

func (s *sheet) size() (size int) {
	for _, c := range s.columns {
		size += c.Size()
	}
	return size
}

// page is an encoded block: its columns, one after another.
type page struct {
	rows int
	data []byte
	ends []int
}

// encode empties the sheet into a page, reusing buf. It notes in wantsDefault
// the columns in which a NULL asks for the DEFAULT.
func (s *sheet) encode(t *table, buf []byte, wantsDefault []bool) page {
	p := page{rows: s.rows, data: buf[:0], ends: make([]int, len(s.columns))}
	for i, c := range s.columns {
		if wantsDefault != nil && t.columns[i].defaultsByNull() && c.HasNulls() {
			wantsDefault[i] = true
		}
		p.data = c.AppendNative(p.data)
		p.ends[i] = len(p.data)
		c.Truncate(0)
	}
	s.rows, s.checkAt = 0, 0
	return p
}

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
		l.columns[i] = engine.BlockColumn{Name: c.name, Type: typeName, Data: make([][]byte, 1)}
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
		l.columns[i].Data[0], start = p.data[start:end], end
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
		definitions := make([]string, len(l.columns))
		for i, c := range l.columns {
			definitions[i] = sqltext.QuoteName(c.Name) + " " + c.Type
		}
		body.NullsAsDefaults = strings.Join(definitions, ", ")
	} else {
		body.OnColumns = func(description string) { l.table.stated.Store(description) }
	}
	return &bound{statement: insertStatement, request: engine.Request{SQL: l.table.sql(), Body: body}, rows: rows}
}
