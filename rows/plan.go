package rows

import (
	"database/sql"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

var (
	scannerType     = reflect.TypeFor[sql.Scanner]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// plan chooses how values of r, NULL included, are stored in a t. Wherever
// database/sql has a conversion of its own, the result is the same as that.
func plan(r reader, t reflect.Type, nested bool) (scanner, error) {
	c := r.base()
	scans := reflect.PointerTo(t).Implements(scannerType)
	switch {
	case t == anyType:
		return planAny(r, nested)
	case wrapped(t) != nil:
		return planWrapper(r, t, nested)
	}

	var scan scanner
	var err error
	if !scans || t == uuidType || t == decimalType {
		if scan, err = r.scanner(t, nested); err != nil {
			return nil, err
		}
	}
	dest := reflectorFor(t)
	if scan == nil && scans {
		return func(row int, dst address) error { return dest.pointer(dst).(sql.Scanner).Scan(valueOrNil(r, row)) }, nil
	}
	if scan == nil {
		if scan = planIndirect(r, t); scan == nil {
			return nil, fmt.Errorf("a %s cannot be stored in a %s", c.declared.Name, t)
		}
	}
	if !c.declared.IsNullable() {
		return scan, nil
	}
	return func(row int, dst address) error {
		switch kind := t.Kind(); {
		case !c.isNull(row):
			return scan(row, dst)
		case scans:
			return dest.pointer(dst).(sql.Scanner).Scan(nil)
		case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface:
			dest.value(dst).SetZero()
			return nil
		}
		return fmt.Errorf("NULL cannot be stored in a %s; use a pointer or sql.Null", t)
	}, nil
}

func planAny(r reader, nested bool) (scanner, error) {
	c := r.base()
	natural := goType(c.t, nested)
	if _, isUnion := r.(*unionReader); !isUnion && natural == goType(c.t, false) {
		return func(row int, dst address) error {
			*at[any](dst) = valueOrNil(r, row)
			return nil
		}, nil
	}
	scan, err := r.scanner(natural, nested)
	if natural != anyType {
		scan = boxing(scan, natural)
	}
	return func(row int, dst address) error {
		if c.isNull(row) {
			*at[any](dst) = nil
			return nil
		}
		return scan(row, dst)
	}, err
}

// boxing stores in an any what scan stores in a t.
func boxing(scan scanner, t reflect.Type) scanner {
	word, _ := split(reflect.Zero(t).Interface())
	return func(row int, dst address) error {
		fresh := reflect.New(t)
		err := scan(row, firstOf(fresh))
		if t.Kind() == reflect.Map { // which an interface holds directly
			*at[any](dst) = fresh.Elem().Interface()
		} else {
			*at[any](dst) = join(word, firstOf(fresh))
		}
		return err
	}
}

// wrapped returns the type inside a pointer or an sql.Null, and otherwise nil.
func wrapped(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer:
		return t.Elem()
	case govalue.IsNullStruct(t):
		return t.Field(0).Type
	}
	return nil
}

func planWrapper(r reader, t reflect.Type, nested bool) (scanner, error) {
	const maxWrappers = 32
	for inner, n := t, 0; inner != nil; inner, n = wrapped(inner), n+1 {
		if n > maxWrappers {
			return nil, fmt.Errorf("a %s points to itself, and holds no value", t)
		}
	}
	c := r.base()
	scan, err := plan(r, wrapped(t), nested)
	if err != nil {
		if !c.declared.IsNullable() {
			return nil, err
		}
		scan = func(int, address) error { return err } // a NULL still fits
	}
	if t.Kind() == reflect.Pointer {
		return intoPointer(c, t, scan), nil
	}
	return intoNullStruct(c, t, scan), nil
}

func intoNullStruct(c *cells, t reflect.Type, scan scanner) scanner {
	valid, whole := t.Field(1).Offset, reflectorFor(t)
	isWord := t.Field(0).Type.Kind() == reflect.Int64 || t.Field(0).Type.Kind() == reflect.Float64
	return func(row int, dst address) error {
		present := !c.isNull(row)
		switch *at[bool](dst.plus(valid)) = present; {
		case present:
			return scan(row, dst)
		case isWord:
			*at[uint64](dst) = 0
		default:
			whole.value(dst).SetZero()
		}
		return nil
	}
}

func intoPointer(c *cells, t reflect.Type, scan scanner) scanner {
	allocate := allocator(t.Elem())
	return func(row int, dst address) error {
		if c.isNull(row) {
			*at[address](dst) = address{}
			return nil
		}
		fresh := allocate()
		*at[address](dst) = fresh
		return scan(row, fresh)
	}
}

// allocator returns what makes new values of t. Small ones that refer to no
// other values come many to an allocation.
func allocator(t reflect.Type) func() address {
	if t != timeType && (govalue.BasicType(t.Kind()) == nil || t.Kind() == reflect.String) {
		return func() address { return firstOf(reflect.New(t)) }
	}
	var slab address
	used, size, width, sliceType := 0, 0, t.Size(), reflect.SliceOf(t)
	return func() address {
		if used == size {
			used, size = 0, min(4*size+1, slabBytes/int(width))
			slab = firstOf(reflect.MakeSlice(sliceType, size, size))
		}
		used++
		return slab.plus(uintptr(used-1) * width)
	}
}

// planIndirect converts by way of the value that scans into any, or its text.
// It returns nil if nothing can work.
func planIndirect(r reader, t reflect.Type) scanner {
	c, dest := r.base(), reflectorFor(t)
	natural := goType(c.t, false)
	textual := t.Kind() == reflect.String || isBytes(t)
	unmarshals := reflect.PointerTo(t).Implements(unmarshalerType)
	unmarshal := func(row int, dst address) error {
		text, err := textOf(r, row)
		if err != nil {
			return err
		}
		if err := dest.pointer(dst).(encoding.TextUnmarshaler).UnmarshalText(text); err != nil {
			return fmt.Errorf("a %s does not fit a %s: %w", c.declared.Name, t, err)
		}
		return nil
	}
	switch convert := sqlConversions[t.Kind()]; {
	case natural.AssignableTo(t) || natural.Kind() == t.Kind() && natural.ConvertibleTo(t):
		return func(row int, dst address) error {
			dest.value(dst).Set(reflect.ValueOf(r.value(row)).Convert(t))
			return nil
		}
	case unmarshals && convert == nil && t.Kind() != reflect.String:
		return unmarshal
	case textual:
		return func(row int, dst address) error {
			text, err := textOf(r, row)
			if t.Kind() == reflect.String {
				*at[string](dst) = string(text)
			} else {
				*at[[]byte](dst) = text
			}
			return err
		}
	case convert != nil && (c.t.IsScalar() || holdsBytes(c.t)):
		return func(row int, dst address) error {
			v := r.value(row)
			if n, wide := v.(*big.Int); wide {
				v = n.String()
			}
			err := convert(v, dst)
			if err != nil && unmarshals && natural == stringType {
				return unmarshal(row, dst) // a name, such as an Enum's
			}
			return err
		}
	}
	return nil
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// textOf returns database/sql's text for a value where it has one, and
// otherwise ClickHouse's.
func textOf(r reader, row int) ([]byte, error) {
	if t := r.base().t; !t.IsScalar() && t.Kind != chtype.JSON && !holdsBytes(t) {
		return r.base().text(row)
	}
	switch v := r.value(row).(type) {
	case time.Time:
		return v.AppendFormat(nil, time.RFC3339Nano), nil
	case time.Duration:
		return fmt.Append(nil, int64(v)), nil
	case string:
		return []byte(v), nil
	case []byte:
		return v, nil
	default:
		return fmt.Append(nil, v), nil
	}
}

// viaSQL applies database/sql's own conversion, which sql.Null exposes.
func viaSQL[T any](v any, dst address) error {
	var converted sql.Null[T]
	if err := converted.Scan(v); err != nil {
		return err
	}
	*at[T](dst) = converted.V
	return nil
}

var sqlConversions = map[reflect.Kind]func(any, address) error{
	reflect.Bool: viaSQL[bool], reflect.Float32: viaSQL[float32], reflect.Float64: viaSQL[float64],
	reflect.Int: viaSQL[int], reflect.Int8: viaSQL[int8], reflect.Int16: viaSQL[int16],
	reflect.Int32: viaSQL[int32], reflect.Int64: viaSQL[int64],
	reflect.Uint: viaSQL[uint], reflect.Uint8: viaSQL[uint8], reflect.Uint16: viaSQL[uint16],
	reflect.Uint32: viaSQL[uint32], reflect.Uint64: viaSQL[uint64],
}

// storing returns the scanner that stores what get returns.
func storing[T any](get func(row int) T) scanner {
	return func(row int, dst address) error {
		*at[T](dst) = get(row)
		return nil
	}
}
