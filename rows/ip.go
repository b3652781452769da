package rows

import (
	"encoding/binary"
	"net"
	"net/netip"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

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
