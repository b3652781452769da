package rows

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// tupleReader reads a Tuple, and serves [Typed] for a whole row.
type tupleReader struct {
	cells
	composite
	elems []reader
	// isRow says that the elements are the columns of a result.
	isRow bool
}

func newTupleReader(c cells) (reader, error) {
	r := &tupleReader{cells: c, elems: make([]reader, len(c.t.Elems))}
	for i, t := range c.t.Elems {
		var err error
		if r.elems[i], err = newReader(t, c.zone); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *tupleReader) bind(a arrow.Array) error {
	r.set(a)
	for i, elem := range r.elems {
		if err := elem.bind(a.(*array.Struct).Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (r *tupleReader) value(row int) any { return r.valueOf(r, row) }

func (r *tupleReader) describe(i int) string {
	if r.isRow {
		return fmt.Sprintf("column %q", r.t.ElemName(i))
	}
	return "element " + r.t.ElemName(i)
}

// part stores one element at an offset from the destination.
type part struct {
	scan   scanner
	offset uintptr
}

func (r *tupleReader) scanParts(parts []part, row int, dst address) error {
	for i, p := range parts {
		if err := p.scan(row, dst.plus(p.offset)); err != nil {
			return fmt.Errorf("%s: %w", r.describe(i), err)
		}
	}
	return nil
}

// uniformParts plans every element for the type t, each width after the last.
func (r *tupleReader) uniformParts(t reflect.Type, width uintptr) ([]part, error) {
	parts := make([]part, len(r.elems))
	for i, elem := range r.elems {
		scan, err := plan(elem, t, !r.isRow)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.describe(i), err)
		}
		parts[i] = part{scan, uintptr(i) * width}
	}
	return parts, nil
}

func (r *tupleReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch kind := t.Kind(); {
	case govalue.IsRecord(t):
		return r.structScanner(t)
	case kind == reflect.Map && t.Key().Kind() == reflect.String:
		return r.mapScanner(t)
	case kind != reflect.Array && (kind != reflect.Slice || isBytes(t)):
		return nil, nil
	}
	parts, err := r.uniformParts(t.Elem(), t.Elem().Size())
	size := sizer(t)
	return func(row int, dst address) error {
		first, err := size(dst, len(parts))
		if err != nil {
			return err
		}
		return r.scanParts(parts, row, first)
	}, err
}

func (r *tupleReader) mapScanner(t reflect.Type) (scanner, error) {
	parts, err := r.uniformParts(t.Elem(), 0)
	keys := make([]reflect.Value, len(parts))
	for i := range keys {
		keys[i] = reflect.ValueOf(r.t.ElemName(i)).Convert(t.Key())
	}
	dest, value := reflectorFor(t), reflect.New(t.Elem())
	return func(row int, dst address) error {
		m := reflect.MakeMapWithSize(t, len(parts))
		for i, p := range parts {
			value.Elem().SetZero()
			if err := p.scan(row, firstOf(value)); err != nil {
				return fmt.Errorf("%s: %w", r.describe(i), err)
			}
			m.SetMapIndex(keys[i], value.Elem())
		}
		dest.value(dst).Set(m)
		return nil
	}, err
}

// structScanner matches named elements by name, and others by position.
func (r *tupleReader) structScanner(t reflect.Type) (scanner, error) {
	fields, parts := govalue.Fields(t), make([]part, len(r.elems))
	if r.t.Fields == nil && len(fields) != len(parts) {
		return nil, fmt.Errorf("%s has %d elements, and %s has %d fields", r.t.Name, len(parts), t, len(fields))
	}
	var embedded []uintptr // the offsets of pointers that lead to fields
	for i, elem := range r.elems {
		field, ok := govalue.Match(fields, r.t.ElemName(i))
		if r.t.Fields == nil {
			field, ok = fields[i], true
		}
		if !ok {
			return nil, fmt.Errorf("%s has no field in %s", r.describe(i), t)
		}
		scan, err := plan(elem, field.Type, !r.isRow)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.describe(i), err)
		}
		offset, direct := locate(t, field)
		if parts[i] = (part{scan, offset}); !direct {
			dest := reflectorFor(t)
			parts[i] = part{scan: func(row int, dst address) error { return scan(row, firstOf(field.Reach(dest.value(dst)).Addr())) }}
			embedded = append(embedded, offset)
		}
	}
	return func(row int, dst address) error {
		for _, offset := range embedded {
			*at[address](dst.plus(offset)) = address{} // a copy of the previous row may share it
		}
		return r.scanParts(parts, row, dst)
	}, nil
}

// locate returns the offset of a field in t, or else that of the first embedded
// pointer on the way to it.
func locate(t reflect.Type, field govalue.Field) (offset uintptr, direct bool) {
	for _, i := range field.Index {
		if t.Kind() == reflect.Pointer {
			return offset, false
		}
		offset, t = offset+t.Field(i).Offset, t.Field(i).Type
	}
	return offset, true
}
