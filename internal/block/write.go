package block

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// AppendNative appends a column that was filled by appends, in the Native
// format. A column without values takes no bytes.
func (c *Column) AppendNative(dst []byte) []byte {
	if c.Len() == 0 {
		return dst
	}
	return c.appendValues(c.appendPrefix(dst))
}

func appendUint64(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

func (c *Column) appendPrefix(dst []byte) []byte {
	switch c.Type.Kind {
	case chtype.LowCardinality:
		return appendUint64(dst, 1)
	case chtype.JSON:
		return appendUint64(dst, jsonAsText)
	case chtype.Variant:
		dst = appendUint64(dst, 0)
	case chtype.Dynamic:
		dst = binary.AppendUvarint(appendUint64(dst, 1), uint64(len(c.kids)))
		dst = binary.AppendUvarint(dst, uint64(len(c.kids)))
		for _, kid := range c.kids {
			dst = wire.AppendString(dst, kid.Type.Name)
		}
		dst = appendUint64(dst, 0)
	}
	for _, kid := range c.wireKids() {
		dst = kid.appendPrefix(dst)
	}
	return dst
}

// wireKids returns the kids in the order of the wire.
func (c *Column) wireKids() []*Column {
	if c.Type.Kind != chtype.Dynamic {
		return c.kids
	}
	return sortedMembers(append(slices.Clone(c.kids), newSharedVariant()))
}

func sortedMembers(members []*Column) []*Column {
	slices.SortFunc(members, func(a, b *Column) int { return strings.Compare(a.Type.Name, b.Type.Name) })
	return members
}

func (c *Column) appendValues(dst []byte) []byte {
	switch c.Type.Kind {
	case chtype.String, chtype.JSON:
		return c.appendStrings(dst)
	case chtype.LowCardinality:
		return c.appendDictionary(dst)
	case chtype.QBit:
		return c.appendQBit(dst)
	case chtype.Nullable:
		c.padNulls()
	case chtype.Array, chtype.Map:
		for _, end := range c.ends[1:] {
			dst = appendUint64(dst, int(end))
		}
	case chtype.Variant, chtype.Dynamic:
		dst = c.appendTags(dst)
	}
	dst = append(dst, c.data...)
	for _, kid := range c.wireKids() {
		dst = kid.appendValues(dst)
	}
	return dst
}

func (c *Column) appendStrings(dst []byte) []byte {
	dst = slices.Grow(dst, len(c.data)+len(c.ends))
	var start int32
	for _, end := range c.ends[1:] {
		dst, start = wire.AppendString(dst, c.data[start:end]), end
	}
	return dst
}

func (c *Column) appendTags(dst []byte) []byte {
	wireTags := make([]byte, len(c.kids)+1)
	wireTags[0] = wireNullTag
	onWire := c.wireKids()
	for i, kid := range c.kids {
		wireTags[i+1] = byte(slices.Index(onWire, kid))
	}
	for _, tag := range c.tags {
		dst = append(dst, wireTags[tag+1])
	}
	return dst
}

// glance hashes a value by its length and a few of its bytes.
func glance(value []byte) byte {
	n := len(value)
	if n == 0 {
		return 0
	}
	return byte(n)*61 + value[0]*29 + value[n/2]*7 + value[max(n-2, 0)]*17 + value[n-1]
}

func (c *Column) appendDictionary(dst []byte) []byte {
	n := c.Len()
	if n == 0 {
		return dst
	}
	values, keys := c.kids[0], New(c.Type.Base(), nil)
	nulls := new(Column)
	if values.Type.Kind == chtype.Nullable {
		nulls, values = values, values.kids[0]
		keys.appendZero() // the entry for NULL
	}
	c.converted = resized(c.converted, 4*n)
	indexes, known := view[uint32](c.converted), map[string]uint32{}
	var recent [256]uint32 // an entry's index plus one, which spares most values the map
	for i := range indexes {
		if nulls.isNull(i) {
			indexes[i] = 0
			continue
		}
		value := values.Bytes(i)
		guess := &recent[glance(value)]
		if *guess > 0 && bytes.Equal(value, keys.Bytes(int(*guess-1))) {
			indexes[i] = *guess - 1
			continue
		}
		index, ok := known[string(value)]
		if !ok {
			index = uint32(keys.Len())
			known[string(value)] = index
			if keys.data = append(keys.data, value...); keys.ends != nil {
				keys.endString()
			}
		}
		indexes[i], *guess = index, index+1
	}

	narrow, flags := keys.Len() <= math.MaxUint8, hasOwnKeys
	if !narrow {
		flags |= 2
	}
	dst = appendUint64(keys.appendValues(appendUint64(appendUint64(dst, flags), keys.Len())), n)
	if !narrow {
		return append(dst, c.converted...)
	}
	for _, index := range indexes {
		dst = append(dst, byte(index))
	}
	return dst
}
