package block

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// verbatimSlices has, by element type, the slice whose values need no check.
var verbatimSlices = map[string]reflect.Type{
	"Int8": reflect.TypeFor[[]int8](), "Int16": reflect.TypeFor[[]int16](),
	"Int32": reflect.TypeFor[[]int32](), "Int64": reflect.TypeFor[[]int64](),
	"UInt8": reflect.TypeFor[[]uint8](), "UInt16": reflect.TypeFor[[]uint16](),
	"UInt32": reflect.TypeFor[[]uint32](), "UInt64": reflect.TypeFor[[]uint64](),
	"Float32": reflect.TypeFor[[]float32](), "Float64": reflect.TypeFor[[]float64](),
}

type arrayWriter struct {
	refuser
	elem     appenderCache
	verbatim reflect.Type
}

func (w *arrayWriter) putOther(v any) error {
	if _, isBytes := v.([]byte); !isBytes && !govalue.IsList(v) {
		return errWrongKind
	}
	return w.putList(reflect.ValueOf(v))
}

func (w *arrayWriter) putList(list reflect.Value) error {
	n := list.Len()
	if w.Type.Kind == chtype.QBit && n != w.Type.Dimension {
		return fmt.Errorf("it has %d elements", n)
	}
	if elems := w.kids[0]; list.Type() == w.verbatim {
		elems.data, _ = binary.Append(reserve(elems.data, n*elems.width), binary.LittleEndian, list.Interface()) // it takes each of those types
		w.endList()
		return nil
	}
	put := w.elem.get(w.kids[0], list.Type().Elem())
	for i := range n {
		if err := put(list.Index(i)); err != nil {
			return fmt.Errorf("element %d: %w", i+1, w.kids[0].Explain(list.Index(i), err))
		}
	}
	w.endList()
	return nil
}

// mapWriter takes a Go map, or a list of pairs.
type mapWriter struct {
	refuser
	keys, values appenderCache
	key, value   reflect.Value // hold one entry, so that iterating allocates nothing
}

func (w *mapWriter) putOther(v any) error {
	if rv := reflect.ValueOf(v); rv.Kind() == reflect.Map {
		return w.putMap(rv)
	}
	pairs := arrayWriter{refuser: w.refuser}
	return pairs.putOther(v)
}

func (w *mapWriter) putMap(m reflect.Value) error {
	t, keys, values := m.Type(), w.kids[0].kids[0], w.kids[0].kids[1]
	if w.keys.goType != t.Key() || w.values.goType != t.Elem() {
		w.key, w.value = reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	}
	putKey, putValue := w.keys.get(keys, t.Key()), w.values.get(values, t.Elem())
	for entry := m.MapRange(); entry.Next(); {
		w.key.SetIterKey(entry)
		w.value.SetIterValue(entry)
		if err := cmp.Or(keys.Explain(w.key, putKey(w.key)), values.Explain(w.value, putValue(w.value))); err != nil {
			return err
		}
	}
	w.endList()
	return nil
}

// tupleWriter takes a list or struct in order, and for a named tuple a map or
// struct by name.
type tupleWriter struct{ refuser }

func (w *tupleWriter) putOther(v any) error {
	elems, err := w.elements(v)
	if err != nil {
		return err
	}
	if len(w.kids) == 0 {
		w.appendZero()
	}
	for i, kid := range w.kids {
		if err := kid.Append(elems[i]); err != nil {
			return fmt.Errorf("element %s: %w", w.Type.ElemName(i), err)
		}
	}
	return nil
}

func (w *tupleWriter) elements(v any) ([]any, error) {
	rv := reflect.ValueOf(v)
	elems, ordered := govalue.Elements(v)
	size := len(elems)
	byKey := rv.Kind() == reflect.Map && rv.Type().Key().Kind() == reflect.String
	if byKey {
		size, elems = rv.Len(), make([]any, len(w.kids))
	}
	switch {
	case !ordered && !byKey:
		return nil, errWrongKind
	case size != len(w.kids):
		return nil, fmt.Errorf("it has %d elements", size)
	case !byKey && (rv.Kind() != reflect.Struct || w.Type.Fields == nil):
		return elems, nil
	}
	for i := range elems {
		name := w.Type.ElemName(i)
		var elem reflect.Value
		if byKey {
			elem = rv.MapIndex(reflect.ValueOf(name).Convert(rv.Type().Key()))
		} else if field, ok := govalue.Match(govalue.Fields(rv.Type()), name); ok {
			elem = field.Get(rv)
		}
		if !elem.IsValid() {
			return nil, fmt.Errorf("it has no element %q", name)
		}
		elems[i] = elem.Interface()
	}
	return elems, nil
}

func (c *Column) appendToUnion(v any) error {
	v, err := govalue.Resolve(v)
	if err != nil {
		return err
	}
	if v == nil {
		c.tag(nullTag)
		return nil
	}
	t, err := govalue.TypeOf(v)
	if err != nil {
		return err
	}
	if c.Type.Kind == chtype.Variant {
		return c.appendToVariant(v, t)
	}
	kid := c.kidFor(t)
	if kid >= chtype.MaxVariants-1 {
		return fmt.Errorf("one block holds at most %d types", chtype.MaxVariants-1)
	}
	if err := c.kids[kid].Append(v); err != nil {
		return err
	}
	c.tag(kid)
	return nil
}

// appendToVariant tries the members, those most like the value's own type first.
func (c *Column) appendToVariant(v any, own *chtype.Type) error {
	order := make([]int32, len(c.kids))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(a, b int32) int {
		return distance(own, c.kids[a].Type) - distance(own, c.kids[b].Type)
	})
	for _, tag := range order {
		kid := c.kids[tag]
		before := kid.Len()
		if kid.Append(v) == nil {
			c.tag(tag)
			return nil
		}
		kid.Truncate(before)
	}
	return errors.New("no member holds it")
}

// distance ranks how much storing a value of type own as member changes it.
func distance(own, member *chtype.Type) int {
	own, member = own.Base(), member.Base()
	switch {
	case own.Name == member.Name:
		return 0
	case own.Kind == member.Kind && len(own.Elems) > 0 && len(own.Elems) == len(member.Elems):
		sum := 1
		for i := range own.Elems {
			sum += distance(own.Elems[i], member.Elems[i])
		}
		return min(sum, 60)
	case own.Kind == member.Kind || own.IsInteger() && member.IsInteger():
		return 45 - min(member.Width, 32) - min(member.Scale, 9) // the roomiest first
	case member.Kind == chtype.String:
		return 200
	case member.Kind == chtype.Bool:
		return 150
	}
	return 100
}
