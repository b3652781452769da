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
	// kind is empty, or DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL.
	kind string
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
func newTable(target sqltext.Target, described [][]string) (*table, error) {
	t := &table{Target: target}
	for _, row := range described {
		if len(row) < 3 {
			return nil, fmt.Errorf("DESCRIBE TABLE gave %d columns, and not name, type and default_type", len(row))
		}
		column := tableColumn{name: row[0], kind: row[2]}
		column.t, _ = chtype.Parse(chtype.OneLine(row[1])) // an unknown type matters only if the column is filled
		t.all = append(t.all, column)
	}
	if target.Columns != nil {
		return t, t.choose(target.Columns)
	}
	t.columns = t.impliedColumns()
	return t, nil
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

// implied reports whether an INSERT without a list of columns fills c.
func (c *tableColumn) implied() bool { return c.kind == "" || c.kind == "DEFAULT" }

// hasDefault reports whether the table declares an expression for c.
func (c *tableColumn) hasDefault() bool { return c.kind != "" }

func (c *tableColumn) computed() bool { return c.kind == "MATERIALIZED" || c.kind == "ALIAS" }

func (t *table) impliedColumns() []tableColumn {
	return slices.DeleteFunc(slices.Clone(t.all), func(c tableColumn) bool { return !c.implied() })
}

// sql is the INSERT up to its data. The list of columns makes it fail if one
// has been renamed. A presumed table is confirmed anyway, so there the server
// is spared parsing a list that it would imply.
func (t *table) sql() string {
	if t.presumed != "" && slices.Equal(t.columns, t.impliedColumns()) {
		return t.Head
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return t.Head + " (" + sqltext.QuoteNames(names) + ")" + strings.TrimRight(t.Tail, " ")
}

// defaultsByNull reports whether the column travels as Nullable, so that NULL
// can ask for its DEFAULT.
func (c *tableColumn) defaultsByNull() bool {
	return c.hasDefault() && c.t != nil && !c.t.IsNullable() && c.t.Base().IsScalar()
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
	if !c.hasDefault() {
		column.AcceptNil()
	}
	return column, nil
}

// rejectCell names the row, counted from 1, and column of a value that does not fit.
func (c *tableColumn) rejectCell(row int64, err error) error {
	if c.hasDefault() && errors.Is(err, block.ErrNull) && !c.t.Base().IsScalar() {
		err = fmt.Errorf("%w; pass an empty value, or leave the column out for its DEFAULT", err)
	}
	return rejectValue(fmt.Sprintf("row %d, column %q", row, c.name), err)
}
