package conn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// tableColumn is a column that an INSERT fills.
type tableColumn struct {
	name string
	t    *chtype.Type
	// hasDefault says that the table declares an expression for it.
	hasDefault bool
	// computed marks MATERIALIZED and ALIAS columns.
	computed bool
}

// table is the destination of an INSERT. It is looked up or confirmed for each
// INSERT, because the server converts values silently if a type has changed.
type table struct {
	sqltext.Target
	presumption
	// columns are the ones to fill, of all.
	columns, all []tableColumn
}

// describe looks up a target. Its columns are those listed, or else those
// that an INSERT without a list fills.
func (c *call) describe(target sqltext.Target, params map[string]string) (*table, error) {
	described, err := lookUp[[]string](c, "DESCRIBE TABLE "+target.Table, params)
	if err != nil {
		return nil, err
	}
	return newTable(target, described)
}

// newTable takes the name, type and kind of default of each column.
func newTable(target sqltext.Target, described [][]string) (t *table, err error) {
	t = &table{Target: target}
	for _, row := range described {
		if len(row) < 3 {
			return nil, fmt.Errorf("DESCRIBE TABLE gave %d columns, and not name, type and default_type", len(row))
		}
		kind := row[2]
		column := tableColumn{name: row[0], hasDefault: kind != "", computed: kind == "MATERIALIZED" || kind == "ALIAS"}
		column.t, _ = chtype.Parse(chtype.OneLine(row[1])) // an unknown type matters only if the column is filled
		if t.all = append(t.all, column); target.Columns == nil && (kind == "" || kind == "DEFAULT") {
			t.columns = append(t.columns, column)
		}
	}
	if target.Columns != nil {
		err = t.choose(target.Columns)
	}
	return t, err
}

// choose makes the named columns the ones to fill.
func (t *table) choose(names []string) error {
	t.columns = t.columns[:0:0]
	for n, name := range names {
		i := slices.IndexFunc(t.all, func(c tableColumn) bool { return c.name == name })
		if i < 0 {
			return engine.Rejectf("table %s has no column %q", t.Table, name)
		}
		if slices.Contains(names[:n], name) {
			return engine.Rejectf("column %q is given twice", name)
		}
		t.columns = append(t.columns, t.all[i])
	}
	return nil
}

// sql is the INSERT up to its data. It always lists the columns.
func (t *table) sql() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return t.Head + " (" + sqltext.QuoteNames(names) + ")" + strings.TrimRight(t.Tail, " ")
}

// defaultsByNull reports whether the column travels as Nullable, so that NULL
// can ask for its DEFAULT.
func (c *tableColumn) defaultsByNull() bool {
	return c.hasDefault && c.t != nil && !c.t.IsNullable() && c.t.Base().IsScalar()
}

func (c *tableColumn) newColumn(clock block.Clock) (*block.Column, error) {
	if c.t == nil {
		return nil, engine.Rejectf("column %q has a type that this driver does not know", c.name)
	}
	if err := block.Supported(c.t); err != nil {
		return nil, engine.Rejectf("column %q: %w", c.name, err)
	}
	t := c.t
	if c.defaultsByNull() {
		t = chtype.MustParse("Nullable(" + t.Base().Name + ")")
	}
	column := block.New(t, clock)
	if !c.hasDefault {
		column.AcceptNil()
	}
	return column, nil
}

// rejectCell names the row, counted from 1, and column of a value that does not fit.
func (c *tableColumn) rejectCell(row int64, err error) error {
	if c.hasDefault && errors.Is(err, block.ErrNull) && !c.t.Base().IsScalar() {
		err = fmt.Errorf("%w; pass an empty value, or leave the column out for its DEFAULT", err)
	}
	return rejectValue(fmt.Sprintf("row %d, column %q", row, c.name), err)
}
