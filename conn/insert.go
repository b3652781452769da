package conn

import (
	"database/sql/driver"
	"errors"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// inserter checks the arguments of an INSERT against its table's columns. The
// server would wrap a literal that does not fit.
type inserter struct {
	binder
	table *table
	sheet *sheet
	// count is the number of rows so far.
	count int64
}

func (c *call) newInserter(t *template, args []driver.NamedValue, mayPresume bool) (*inserter, error) {
	if tx := c.conn.tx; tx != nil && tx.readOnly {
		return nil, errReadOnly
	}
	in := &inserter{binder: binder{call: c, template: t}}
	head := t.Statement
	if t.headMarks > 0 {
		if err := in.take(args); err != nil {
			return nil, err
		}
		end := len(t.Text)
		if t.Data > 0 {
			end = t.DataClause
		}
		text, err := in.render(nil, 0, end)
		if err != nil {
			return nil, err
		}
		head = &sqltext.Split(string(text))[0]
	}
	target, ok := head.Target()
	if !ok {
		return nil, engine.Rejectf("the INSERT does not name a table and plain columns")
	}
	if mayPresume && t.headMarks == 0 && !t.hasExpressions {
		if presumed := c.presume(target); presumed != nil && in.aimAt(presumed) == nil {
			return in, nil
		}
	}
	described, err := c.describe(target, in.params)
	if err != nil {
		return nil, err
	}
	return in, in.aimAt(described)
}

func (in *inserter) aimAt(t *table) (err error) {
	if in.cells != nil && in.width != len(t.columns) {
		return engine.Rejectf("the INSERT has %d columns and %d values in a row", len(t.columns), in.width)
	}
	in.table = t
	in.sheet, err = t.newSheet(in.call.clock)
	return err
}

// bind makes the request for an INSERT that runs at once.
func (in *inserter) bind(args []driver.NamedValue) (*bound, error) {
	var b *bound
	if in.hasExpressions {
		text, err := in.appendText([]byte(in.table.sql()+"\nVALUES "), args)
		if err != nil {
			return nil, err
		}
		b = &bound{statement: in.Statement, request: engine.Request{SQL: string(text)}, rows: &in.count}
	} else {
		in.sheet.reserve(len(args) / len(in.sheet.columns))
		if _, err := in.add(args); err != nil {
			return nil, err
		}
		wantsDefault := make([]bool, len(in.table.columns))
		encoded := in.sheet.encode(in.table, nil, wantsDefault)
		b = in.table.newLayout(wantsDefault).bound(&in.count, encoded.alone)
	}
	b.request.Params = in.params
	return b, nil
}

// add appends the rows of one call to the sheet, and returns how many.
func (in *inserter) add(args []driver.NamedValue) (rows int, err error) {
	columns, cells := in.sheet.columns, max(len(in.cells), len(in.sheet.columns))*(1+in.repeats)
	direct := in.inOrder && len(args) == cells
	for i := 0; direct && i < len(args); i++ {
		direct = args[i].Name == ""
	}
	switch {
	case direct:
	case in.cells == nil:
		return 0, engine.Rejectf("row %d: the INSERT takes %d arguments without names, and got %d", in.count+1, cells, len(args))
	default:
		if err := in.takeAll(args); err != nil {
			return 0, err
		}
	}
	for first := 0; first < cells; first += len(columns) {
		var misfit int
		if direct {
			misfit, err = block.AppendRow(columns, args[first:])
		} else {
			misfit, err = in.appendCells(in.cells[first:])
		}
		if err != nil {
			return 0, in.table.columns[misfit].rejectCell(in.count+1, err)
		}
		rows++
		in.count++
	}
	in.sheet.rows += rows
	return rows, nil
}

// appendCells is [block.AppendRow] for arguments that are found by their marks.
func (in *inserter) appendCells(cells []int32) (int, error) {
	for i, column := range in.sheet.columns {
		if err := in.appendCell(column, &in.marks[cells[i]]); err != nil {
			return i, err
		}
	}
	return 0, nil
}

// takeAll is take for VALUES, where a ? on its own cannot be an operator.
func (in *inserter) takeAll(args []driver.NamedValue) error {
	if err := in.take(args); err != nil {
		return err
	}
	for _, cell := range in.cells {
		if cell != expression && in.isText(&in.marks[cell]) {
			return in.missing(&in.marks[cell])
		}
	}
	return nil
}

func (in *inserter) appendCell(column *block.Column, m *mark) error {
	value := in.argument(m).Value
	if m.Kind != sqltext.Param {
		return column.Append(value)
	}
	// The value takes the declared type first, as it would on the server.
	declared, err := in.checkParam(m, value)
	if err != nil {
		return err
	}
	zone := ""
	if t := declared.Type.Base(); t.Kind == chtype.DateTime && t.Zone == "" && column.Type.Base().Kind != chtype.DateTime {
		location, err := in.call.clock()
		if err != nil {
			return err
		}
		zone = location.String()
	}
	field := declared.Type.Field("", zone)
	array, err := declared.Arrow(field.Type)
	if err != nil {
		return err
	}
	put, err := column.Importer(array, field)
	if err == nil {
		_, err = put(0, 1)
	}
	return err
}

// appendText appends the tuples of one call as text, for VALUES with
// expressions. A placeholder that is a whole value is still checked.
func (in *inserter) appendText(dst []byte, args []driver.NamedValue) ([]byte, error) {
	if err := in.takeAll(args); err != nil {
		return nil, err
	}
	cell := 0
	dst, err := in.renderWith(dst, in.Data, len(strings.TrimSuffix(in.Text, ",")), func(dst []byte, i int) ([]byte, error) {
		for cell < len(in.cells) && int(in.cells[cell]) < i {
			cell++
		}
		m := &in.marks[i]
		if cell < len(in.cells) && int(in.cells[cell]) == i {
			at := cell % in.width
			dst, err := in.appendChecked(dst, in.sheet.columns[at], m)
			if err != nil {
				return nil, in.table.columns[at].rejectCell(in.count+1+int64(cell/in.width), err)
			}
			return dst, nil
		}
		if m.Kind != sqltext.Param {
			return in.appendMark(dst, i)
		}
		declared, err := in.checkParam(m, in.argument(m).Value) // each row has its own value
		if err != nil {
			return nil, rejectValue(describe(in.argument(m)), err)
		}
		return declared.AppendExpression(dst, 0)
	})
	in.count += int64(len(in.cells) / in.width)
	return dst, err
}

func (in *inserter) appendChecked(dst []byte, column *block.Column, m *mark) ([]byte, error) {
	column.Truncate(0)
	if err := in.appendCell(column, m); err != nil {
		return nil, err
	}
	if stored, _ := column.Value(0); stored != nil && column.Type.Contains(chtype.DateTime) {
		return column.AppendExpression(dst, 0) // VALUES guesses at the text of an instant, and fails before 1970
	}
	quoted, err := column.AppendQuoted(dst, 0)
	if errors.Is(err, block.ErrNoParamText) {
		return column.AppendExpression(dst, 0)
	}
	return quoted, err
}
