package rows

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// windowBytes is how much text shares an allocation. With the slab of a
// [boxer], a string that is kept pins at most 4 KiB.
const windowBytes = 3 << 10

// textSlab makes short strings with one allocation for many.
type textSlab struct {
	builder strings.Builder
	boxer   boxer[string]
}

func (s *textSlab) keep(text []byte) string {
	if s.builder.Cap()-s.builder.Len() < len(text) {
		size := min(4*s.builder.Cap()+len(text), windowBytes)
		s.builder, s.boxer.free = strings.Builder{}, nil
		s.builder.Grow(size)
	}
	start := s.builder.Len()
	s.builder.Write(text)
	return s.builder.String()[start:]
}

func (s *textSlab) box(text string) any { return s.boxer.box(text) }

// stringReader reads String, FixedString and JSON. It copies a window of
// neighbouring values at once, and hands out parts of that.
type stringReader struct {
	cells
	data []byte
	ends []int32 // nil for a FixedString

	window      string
	windowStart int
	boxer       boxer[string]
}

func (r *stringReader) bind(a arrow.Array) error {
	r.set(a)
	if extension, ok := a.(array.ExtensionArray); ok {
		a = extension.Storage()
	}
	r.window, r.windowStart = "", 0
	if r.t.Kind == chtype.FixedString {
		r.data = rawValues(a, r.t.Width)
	} else if a.Len() > 0 {
		r.ends, r.data = a.(*array.String).ValueOffsets(), nil
		if data := a.Data().Buffers()[2]; data != nil {
			r.data = data.Bytes()
		}
	}
	return nil
}

func (r *stringReader) span(row int) (from, to int) {
	if r.ends == nil {
		return row * r.t.Width, (row + 1) * r.t.Width
	}
	return int(r.ends[row]), int(r.ends[row+1])
}

func (r *stringReader) get(row int) string {
	from, to := r.span(row)
	if from >= r.windowStart && to-r.windowStart <= len(r.window) {
		return r.window[from-r.windowStart : to-r.windowStart]
	}
	return r.moveWindow(from, to)
}

func (r *stringReader) moveWindow(from, to int) string {
	if to-from > windowBytes/4 {
		return string(r.data[from:to])
	}
	r.window, r.windowStart = string(r.data[from:min(from+windowBytes, len(r.data))]), from
	r.boxer.free = nil // a slab of boxes must not pin two windows
	return r.window[:to-from]
}

func (r *stringReader) value(row int) any {
	s := r.get(row)
	if len(s) > windowBytes/4 {
		return s
	}
	return r.boxer.box(s)
}

func (r *stringReader) bytes(row int) []byte {
	from, to := r.span(row)
	return r.data[from:to]
}

func (r *stringReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	dest := reflectorFor(t)
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return func(row int, dst address) error {
			*at[string](dst) = r.get(row)
			return nil
		}, nil
	case isBytes(t) && t != ipType:
		return storing(func(row int) []byte { return append([]byte{}, r.bytes(row)...) }), nil
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8 && r.t.Kind == chtype.FixedString && t.Len() == r.t.Width:
		return func(row int, dst address) error {
			copy(dest.value(dst).Bytes(), r.bytes(row))
			return nil
		}, nil
	case r.t.Kind == chtype.JSON && (kind == reflect.Struct || kind == reflect.Map):
		return func(row int, dst address) error {
			dest.value(dst).SetZero() // or the previous row's members would stay
			return unmarshal(r.bytes(row), dest.pointer(dst))
		}, nil
	}
	return nil, nil
}

// unmarshal leaves a number in an any as json.Number, which loses no digits.
func unmarshal(text []byte, dest any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(dest)
}
