package rows

import (
	"fmt"
	"io"
	"reflect"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// Typed passes each of the main rows to yield as a T, until yield returns
// false or the run ends. It returns the run's error.
func Typed[T any](r *Rows, yield func(T, error) bool) error {
	scan, err := r.planRow(reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	var value, zero T
	dst := addressOf(&value)
	for count := 1; ; count++ {
		if r.row++; r.row >= r.len {
			if err := r.nextBatch(); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
		}
		value = zero
		if err := scan(r.row, dst); err != nil {
			return fmt.Errorf("row %d: %w", count, err)
		}
		if !yield(value, nil) {
			return nil
		}
	}
}

// planRow treats a row as a named tuple, unless t stands for its only column.
func (r *Rows) planRow(t reflect.Type) (scanner, error) {
	if len(r.columns) == 0 {
		return nil, nil // there are no rows either
	}
	record := t
	if t.Kind() == reflect.Pointer {
		record = t.Elem()
	}
	if len(r.columns) == 1 && !r.isRowOf(record) {
		scan, err := plan(r.columns[0].reader, t, false)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", r.names[0], err)
		}
		return scan, nil
	}
	if kind := record.Kind(); !govalue.IsRecord(record) && kind != reflect.Map && (kind != reflect.Slice || isBytes(record)) {
		return nil, fmt.Errorf("a %s holds one column, and the result has %d", t, len(r.columns))
	}
	rowType := &chtype.Type{Kind: chtype.Tuple, Name: "row", Fields: r.names}
	row := &tupleReader{cells: cells{declared: rowType, t: rowType}, isRow: true}
	for _, c := range r.columns {
		row.elems = append(row.elems, c.reader)
	}
	return plan(row, t, false)
}

// isRowOf reports whether t stands for a row of the only column, and not for its value.
func (r *Rows) isRowOf(t reflect.Type) bool {
	kind := r.columns[0].declared.Base().Kind
	structured := kind == chtype.Tuple || kind == chtype.JSON
	if !govalue.IsRecord(t) {
		return t.Kind() == reflect.Map && !structured && kind != chtype.Map ||
			t == reflect.TypeFor[[]any]() && (r.columns[0].cells.t.IsScalar() || kind == chtype.JSON)
	}
	_, named := govalue.Match(govalue.Fields(t), r.names[0])
	return named || !structured
}
