package rows

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// composite gives a container its value for any: what it scans into its own Go type.
type composite struct {
	scan  scanner
	boxed any
}

func (c *composite) valueOf(r reader, row int) any {
	if c.scan == nil {
		natural := goType(r.base().t, false)
		scan, _ := r.scanner(natural, true) // a value always fits its own type
		c.scan = boxing(scan, natural)
	}
	_ = c.scan(row, addressOf(&c.boxed))
	return c.boxed
}

// listReader reads Array, QBit and Map.
type listReader struct {
	cells
	composite
	list array.ListLike
	elem reader
}

func newListReader(c cells) (reader, error) {
	elem, err := newReader(c.t.Elem(), c.zone)
	return &listReader{cells: c, elem: elem}, err
}

func (r *listReader) bind(a arrow.Array) error {
	r.set(a)
	r.list = a.(array.ListLike)
	return r.elem.bind(r.list.ListValues())
}

func (r *listReader) span(row int) (from, to int) {
	start, end := r.list.ValueOffsets(row)
	return int(start), int(end)
}

func (r *listReader) value(row int) any { return r.valueOf(r, row) }

func (r *listReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch elem := r.t.Elem(); {
	case t.Kind() == reflect.Map && r.t.Kind == chtype.Map:
		return r.mapScanner(t)
	case isBytes(t) && !holdsBytes(r.t) && (t != bytesType || !isInteger(elem.Base())):
		return nil, nil // it wants the text
	case t.Kind() != reflect.Slice && t.Kind() != reflect.Array:
		return nil, nil
	}
	type slicer interface {
		sliceScanner(elem reflect.Type) func(from, to int, dst address)
	}
	if numbers, ok := r.elem.(slicer); ok && t.Kind() == reflect.Slice {
		if copyAll := numbers.sliceScanner(t.Elem()); copyAll != nil {
			return func(row int, dst address) error {
				from, to := r.span(row)
				copyAll(from, to, dst)
				return nil
			}, nil
		}
	}
	scan, err := plan(r.elem, t.Elem(), true)
	size, width := sizer(t), t.Elem().Size()
	return func(row int, dst address) error {
		from, to := r.span(row)
		first, err := size(dst, to-from)
		for i := from; i < to && err == nil; i++ {
			if err = scan(i, first.plus(uintptr(i-from)*width)); err != nil {
				err = fmt.Errorf("element %d: %w", i-from+1, err)
			}
		}
		return err
	}, err
}

func isInteger(t *chtype.Type) bool { return t.Kind == chtype.Int || t.Kind == chtype.UInt }

// holdsBytes reports whether t scans into any as a []byte, which database/sql
// treats as a string.
func holdsBytes(t *chtype.Type) bool {
	if t.Kind != chtype.Array || t.Elem().IsNullable() {
		return false
	}
	elem := t.Elem().Base()
	return elem.Kind == chtype.UInt && elem.Width == 1
}

// sizer returns what makes a slice or array hold n fresh elements, and tells
// where they begin.
func sizer(t reflect.Type) func(dst address, n int) (address, error) {
	if t.Kind() == reflect.Array {
		return func(dst address, n int) (address, error) {
			if n != t.Len() {
				return dst, fmt.Errorf("%d elements do not fit a %s", n, t)
			}
			return dst, nil
		}
	}
	dest, empty := reflectorFor(t), reflect.MakeSlice(t, 0, 0)
	return func(dst address, n int) (address, error) {
		slice := dest.value(dst)
		slice.Set(empty)
		slice.Grow(n)
		slice.SetLen(n)
		return firstOf(slice), nil
	}
}

var errUnhashable = errors.New("a key cannot be hashed; scan into a slice of pairs")

func (r *listReader) mapScanner(t reflect.Type) (scanner, error) {
	entries := r.elem.(*tupleReader).elems
	scanKey, keyErr := plan(entries[0], t.Key(), true)
	scanValue, valueErr := plan(entries[1], t.Elem(), true)
	dest, key, value := reflectorFor(t), reflect.New(t.Key()), reflect.New(t.Elem())
	hashable := govalue.BasicType(t.Key().Kind()) != nil
	fill := func(m reflect.Value, from, to int, keepFirst bool) error {
		for i := from; i < to; i++ {
			if value.Elem().SetZero(); !hashable {
				key.Elem().SetZero()
			}
			if err := cmp.Or(scanKey(i, firstOf(key)), scanValue(i, firstOf(value))); err != nil {
				return fmt.Errorf("entry %d: %w", i-from+1, err)
			}
			if !hashable && !key.Elem().Comparable() {
				return errUnhashable
			}
			if !keepFirst || !m.MapIndex(key.Elem()).IsValid() {
				m.SetMapIndex(key.Elem(), value.Elem())
			}
		}
		return nil
	}
	return func(row int, dst address) error {
		from, to := r.span(row)
		m := reflect.MakeMapWithSize(t, to-from)
		err := fill(m, from, to, false)
		if err == nil && m.Len() < to-from { // duplicates are rare, so only they pay for look-ups
			m.Clear()
			err = fill(m, from, to, true)
		}
		dest.value(dst).Set(m)
		return err
	}, cmp.Or(keyErr, valueErr)
}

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
