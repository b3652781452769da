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
	case isBytes(t) && !holdsBytes(r.t) && (t != bytesType || !elem.Base().IsInteger()):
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
