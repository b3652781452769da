package block

import (
	"encoding/binary"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// Single values are encoded as in ClickHouse's RowBinary format. The server
// uses it inside Dynamic and JSON, and so does our Arrow form of Dynamic.

// AppendBinary appends value i as RowBinary, with any JSON in it as text.
func (c *Column) AppendBinary(dst []byte, i int) []byte {
	switch c.Type.Kind {
	case chtype.Nothing:
		return dst
	case chtype.String, chtype.JSON:
		return wire.AppendString(dst, c.Bytes(i))
	case chtype.Nullable:
		if c.isNull(i) {
			return append(dst, 1)
		}
		return c.kids[0].AppendBinary(append(dst, 0), i)
	case chtype.LowCardinality:
		return c.kids[0].AppendBinary(dst, c.slot(i))
	case chtype.Array, chtype.Map, chtype.QBit:
		from, to := c.span(i)
		dst = binary.AppendUvarint(dst, uint64(to-from))
		for j := from; j < to && len(dst) <= wire.MaxBytes; j++ { // a dictionary can stand for far more than it holds
			dst = c.kids[0].AppendBinary(dst, j)
		}
		return dst
	case chtype.Tuple:
		for _, kid := range c.kids {
			dst = kid.AppendBinary(dst, i)
		}
		return dst
	case chtype.Variant:
		if dst = append(dst, byte(c.tags[i])); c.tags[i] == nullTag {
			return dst
		}
		return c.kids[c.tags[i]].AppendBinary(dst, int(c.slots[i]))
	case chtype.Dynamic:
		if c.tags[i] == nullTag {
			return chtype.MustParse("Nothing").AppendBinary(dst)
		}
		kid := c.kids[c.tags[i]]
		return kid.AppendBinary(kid.Type.AppendBinary(dst), int(c.slots[i]))
	}
	return append(dst, c.Bytes(i)...)
}

// BinaryReader decodes values that [Column.AppendBinary] wrote. The zero value
// is ready.
type BinaryReader struct {
	reader wire.Reader
	source source
}

// AppendTo appends the value in data to c.
func (b *BinaryReader) AppendTo(c *Column, data []byte) error {
	b.reader.ResetBytes(data)
	b.source.Reader, b.source.jsonText, b.source.depth = &b.reader, true, 0
	c.readBinary(&b.source)
	return b.reader.Err()
}

// Some values take memory that no arriving byte vouches for: empty tuples, and
// the filler beside a NULL of a wide type.
const (
	maxFiller = 64 << 20 // in a block
	// silentCost is what a value of no bytes counts, so that time is bounded too.
	silentCost = 16
	// freeFiller is what the one byte of a NULL vouches for.
	freeFiller = 64
)

// fill appends a zero value, which counts as size bytes of filler.
func (c *Column) fill(s *source, size uint64) {
	s.filler += size
	if s.Within(s.filler, "bytes of filler for NULLs and empty tuples", maxFiller); s.Err() == nil {
		c.appendZero()
	}
}

// zeroSize is roughly the memory that a zero value of t takes.
func zeroSize(t *chtype.Type) uint64 {
	size := uint64(max(t.Width, 1))
	switch t.Kind {
	case chtype.QBit:
		size = uint64(t.Dimension) * uint64(t.Elem().Width)
	case chtype.Nullable, chtype.LowCardinality, chtype.Tuple:
		for _, elem := range t.Elems {
			size += zeroSize(elem)
		}
	}
	return size
}

// readBinary appends one value.
func (c *Column) readBinary(s *source) {
	switch t := c.Type; t.Kind {
	case chtype.Nothing:
		c.fill(s, silentCost)
	case chtype.JSON:
		if !s.jsonText {
			c.readBinaryJSON(s)
			return
		}
		fallthrough
	case chtype.String:
		c.data = s.Append(c.data, s.Count("bytes in a string", wire.MaxBytes))
		c.endString()
	case chtype.Nullable:
		if s.Byte() == 0 {
			c.kids[0].readBinary(s)
		} else {
			c.fill(s, max(zeroSize(t), freeFiller)-freeFiller)
		}
	case chtype.Array, chtype.Map, chtype.QBit:
		n := s.Count("elements in a value", maxValues)
		if t.Kind == chtype.QBit && n != t.Dimension {
			s.Corruptf("a %s has %d elements", t.Name, n)
		}
		for ; n > 0 && s.Err() == nil; n-- {
			c.kids[0].readBinary(s)
		}
		if s.Err() == nil {
			c.endList()
		}
	case chtype.LowCardinality, chtype.Tuple:
		if len(c.kids) == 0 {
			c.fill(s, silentCost)
		}
		for _, kid := range c.kids {
			kid.readBinary(s)
		}
	case chtype.Variant:
		switch tag := s.Byte(); {
		case tag == wireNullTag:
			c.tag(nullTag)
		case int(tag) < len(c.kids):
			c.kids[tag].readBinary(s)
			c.tag(int32(tag))
		default:
			s.Corruptf("tag %d is outside %s", tag, t.Name)
		}
	case chtype.Dynamic:
		c.tag(c.readTypedValue(s))
	default:
		c.data = s.Append(c.data, t.Width)
	}
}
