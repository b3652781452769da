package rows

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"net"
	"net/netip"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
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

type uuidReader struct {
	cells
	raw   []byte
	texts textSlab
}

func (r *uuidReader) bind(a arrow.Array) error {
	r.set(a)
	r.raw = rawValues(a, len(uuid.UUID{}))
	return nil
}

func (r *uuidReader) get(row int) uuid.UUID { return uuid.UUID(r.raw[16*row:]) }

func (r *uuidReader) string(row int) string {
	id, text := r.raw[16*row:][:16], [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	hex.Encode(text[:], id[:4])
	hex.Encode(text[9:], id[4:6])
	hex.Encode(text[14:], id[6:8])
	hex.Encode(text[19:], id[8:10])
	hex.Encode(text[24:], id[10:])
	return r.texts.keep(text[:])
}

func (r *uuidReader) value(row int) any { return r.texts.box(r.string(row)) }

func (r *uuidReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch {
	case t.Kind() == reflect.Array && uuidType.ConvertibleTo(t):
		return storing(r.get), nil
	case t.Kind() == reflect.String:
		return storing(r.string), nil
	}
	return nil, nil
}

type ipReader struct {
	cells
	raw   []byte
	free  []byte
	boxer boxer[net.IP]
	texts textSlab
}

func (r *ipReader) bind(a arrow.Array) error {
	r.set(a)
	r.raw = rawValues(a, r.t.Width)
	return nil
}

func (r *ipReader) addr(row int) netip.Addr {
	if r.t.Kind == chtype.IPv4 {
		return block.IPv4(binary.LittleEndian.Uint32(r.raw[4*row:]))
	}
	return netip.AddrFrom16([16]byte(r.raw[16*row:]))
}

func (r *ipReader) ip(row int) net.IP {
	width := r.t.Width
	if len(r.free) < width {
		r.free = make([]byte, min(slabBytes, len(r.raw)))
	}
	ip, whole := r.free[:width:width], r.addr(row).As16()
	r.free = r.free[width:]
	copy(ip, whole[16-width:])
	return ip
}

func (r *ipReader) string(row int) string {
	var buf [48]byte
	if r.t.Kind == chtype.IPv4 {
		return r.texts.keep(r.addr(row).AppendTo(buf[:0]))
	}
	return r.texts.keep(block.AppendIPv6(buf[:0], r.addr(row).As16()))
}

func (r *ipReader) value(row int) any { return r.boxer.box(r.ip(row)) }

func (r *ipReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch {
	case t == reflect.TypeFor[netip.Addr]():
		return storing(r.addr), nil
	case isBytes(t):
		return storing(r.ip), nil
	case t.Kind() == reflect.String:
		return storing(r.string), nil
	}
	return nil, nil
}
