package govalue

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Field is a struct field that can stand for a column or a tuple's element.
type Field struct {
	// Name is the field's db or ch tag, or else its Go name.
	Name   string
	tagged bool
	Index  []int
	Type   reflect.Type
}

var fieldsOfType sync.Map

// Fields lists the exported fields of a struct type in order, with those of
// embedded structs in place. The tag "-" leaves a field out.
func Fields(t reflect.Type) []Field {
	if known, ok := fieldsOfType.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	var leaf []int // index of the last field that was taken or left out as a whole
	for _, f := range reflect.VisibleFields(t) {
		if len(leaf) > 0 && len(f.Index) > len(leaf) && slices.Equal(f.Index[:len(leaf)], leaf) {
			continue
		}
		tag, _, _ := strings.Cut(cmp.Or(f.Tag.Get("db"), f.Tag.Get("ch")), ",")
		if f.Anonymous && tag == "" && isEmbeddedRecord(f) {
			continue
		}
		if leaf = f.Index; f.IsExported() && tag != "-" {
			fields = append(fields, Field{Name: cmp.Or(tag, f.Name), tagged: tag != "", Index: f.Index, Type: f.Type})
		}
	}
	fieldsOfType.Store(t, fields)
	return fields
}

func isEmbeddedRecord(f reflect.StructField) bool {
	if f.Type.Kind() == reflect.Pointer {
		return f.IsExported() && IsRecord(f.Type.Elem())
	}
	return IsRecord(f.Type)
}

// IsRecord reports whether t is a struct that stands for its fields, unlike
// time.Time, sql.NullString and other structs that are one value.
func IsRecord(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || !IsPlain(t) {
		return false
	}
	if _, scans := reflect.PointerTo(t).MethodByName("Scan"); scans {
		return false
	}
	return slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// Match finds the field for a column: the one with that name, or else an
// untagged one whose name differs only in case and underscores.
func Match(fields []Field, column string) (Field, bool) {
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == column })
	if i < 0 {
		loose := strings.ReplaceAll(column, "_", "")
		i = slices.IndexFunc(fields, func(f Field) bool {
			return !f.tagged && strings.EqualFold(strings.ReplaceAll(f.Name, "_", ""), loose)
		})
	}
	if i < 0 {
		return Field{}, false
	}
	return fields[i], true
}

// Get returns the field of record, or the zero Value if it lies behind a nil
// embedded pointer.
func (f Field) Get(record reflect.Value) reflect.Value {
	switch len(f.Index) {
	case 0:
		return record
	case 1:
		return record.Field(f.Index[0])
	}
	v, _ := record.FieldByIndexErr(f.Index)
	return v
}

// Reach returns the field of record, allocating embedded pointers on the way.
func (f Field) Reach(record reflect.Value) reflect.Value {
	for _, i := range f.Index {
		if record.Kind() == reflect.Pointer {
			if record.IsNil() {
				record.Set(reflect.New(record.Type().Elem()))
			}
			record = record.Elem()
		}
		record = record.Field(i)
	}
	return record
}

// Elements returns the members of a resolved slice, array or struct.
func Elements(v any) ([]any, bool) {
	if elems, ok := v.([]any); ok {
		return elems, true
	}
	switch rv := reflect.ValueOf(v); {
	case IsList(v):
		elems := make([]any, rv.Len())
		for i := range elems {
			elems[i] = rv.Index(i).Interface()
		}
		return elems, true
	case v != nil && IsRecord(rv.Type()):
		var elems []any
		for _, f := range Fields(rv.Type()) {
			if field := f.Get(rv); field.IsValid() {
				elems = append(elems, field.Interface())
			} else {
				elems = append(elems, nil)
			}
		}
		return elems, true
	}
	return nil, false
}

// IsList reports whether a resolved value is a slice or array of values,
// which a UUID and a string of bytes are not.
func IsList(v any) bool {
	t := reflect.TypeOf(v)
	if t == nil || t == uuidType {
		return false
	}
	return t.Kind() == reflect.Array || t.Kind() == reflect.Slice && t.Elem() != basicTypes[reflect.Uint8]
}
