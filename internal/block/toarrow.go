package block

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// Arrow returns the values as an array of dt, which must be the Arrow type of
// the column's type. The array shares the column's memory and may convert it
// in place, so the column is fit only for Truncate(0) afterwards.
func (c *Column) Arrow(dt arrow.DataType) (arrow.Array, error) {
	var e exporter
	data := e.export(c, dt, nil)
	if e.err != nil {
		return nil, e.err
	}
	return array.MakeFromData(data), nil
}

// exporter keeps the first error. Its buffers are the garbage collector's, so
// it has nothing to release.
type exporter struct {
	err error
	// underNull is set inside a Nullable tuple, whose NULLs hold any filler.
	underNull bool
}

func buffer[T arrow.NumericType](values []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

// export converts c, in which the values that nulls marks are NULL.
func (e *exporter) export(c *Column, dt arrow.DataType, nulls []byte) *array.Data {
	n := c.Len()
	switch t := c.Type; {
	case t.Kind == chtype.Nullable:
		c.padNulls()
		return e.export(c.kids[0], dt, c.data)
	case t.Kind == chtype.Nothing:
		return nullData(n)
	case t.IsDictionary():
		return e.dictionary(c, dt.(*arrow.DictionaryType))
	case t.Kind == chtype.LowCardinality:
		return e.export(c.expanded(), dt, nil)
	case t.IsTagged():
		return e.tagged(c, dt)
	case t.Kind == chtype.Variant:
		return e.union(c, dt.(*arrow.DenseUnionType))
	}

	validity, nullCount := c.validity(nulls)
	buffers, children := append(make([]*memory.Buffer, 0, 3), validity), []arrow.ArrayData(nil)
	switch c.Type.Kind {
	case chtype.Enum:
		return e.enum(c, dt, nulls, validity, nullCount)
	case chtype.String, chtype.JSON:
		buffers = append(buffers, buffer(c.ends), buffer(c.data))
	case chtype.Array, chtype.Map:
		buffers = append(buffers, buffer(c.ends))
		fallthrough
	case chtype.Tuple, chtype.QBit:
		outer := e.underNull
		e.underNull = outer || nullCount > 0
		for i, field := range dt.(arrow.NestedType).Fields() {
			children = append(children, e.export(c.kids[i], field.Type, nil))
		}
		e.underNull = outer
		if dt.ID() == arrow.MAP && e.err == nil && children[0].Children()[0].NullN() > 0 {
			e.err = fmt.Errorf("a %s has a NULL key, which Arrow cannot hold", c.Type.Name)
		}
	default:
		if err := c.checkTicks(nulls); err != nil && !e.underNull {
			e.err = err
		}
		buffers = append(buffers, buffer(c.arrowValues()))
	}
	return array.NewData(dt, n, buffers, children, nullCount, 0)
}

func nullData(n int) *array.Data {
	return array.NewData(arrow.Null, n, []*memory.Buffer{nil}, nil, n, 0)
}

// validity turns a null map into Arrow's bitmap and count.
func (c *Column) validity(nulls []byte) (*memory.Buffer, int) {
	if nulls == nil {
		return nil, 0
	}
	var nullCount int
	if c.valid, nullCount = packBits(c.valid, nulls, 0xff); nullCount == 0 {
		return nil, 0
	}
	return buffer(c.valid), nullCount
}

// packBits sets a bit for each byte of flags that is not zero, and counts
// them. It then inverts the bits that flip marks.
func packBits(dst, flags []byte, flip byte) ([]byte, int) {
	const low7, gather = 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	dst = resized(dst, int(bitutil.BytesForBits(int64(len(flags)))))
	count := 0
	for i := range dst {
		var eight [8]byte
		if len(flags) >= 8*i+8 {
			eight = [8]byte(flags[8*i:])
		} else {
			copy(eight[:], flags[8*i:])
		}
		word := binary.LittleEndian.Uint64(eight[:])
		nonZero := (word&low7 + low7 | word) &^ low7 >> 7
		packed := byte(nonZero * gather >> 56)
		dst[i], count = packed^flip, count+bits.OnesCount8(packed)
	}
	return dst, count
}

// checkTicks refuses a time that would overflow in the finer unit that it gets
// in Arrow. Only reinterpreted bytes make such a time.
func (c *Column) checkTicks(nulls []byte) error {
	t := c.Type
	if t.Kind != chtype.DateTime && t.Kind != chtype.Time || t.ArrowScale() == t.Scale {
		return nil
	}
	limit := math.MaxInt64 / chtype.Pow10[t.ArrowScale()-t.Scale]
	for i, ticks := range view[int64](c.data) {
		if (ticks > limit || ticks < -limit) && (nulls == nil || nulls[i] == 0) {
			return fmt.Errorf("%d ticks are outside the range of %s", ticks, t.Name)
		}
	}
	return nil
}

// arrowValues returns a scalar's fixed-width values as Arrow lays them out.
// For most types that is as they came.
func (c *Column) arrowValues() []byte {
	t, n := c.Type, c.Len()
	switch {
	case t.Kind == chtype.Bool:
		c.converted, _ = packBits(c.converted, c.data, 0)
		return c.converted
	case t.Kind == chtype.UUID:
		swapUUIDs(c.data)
	case t.Kind == chtype.Float && t.Width == 2:
		return widen[uint16, uint32](c, 1<<16)
	case t.Kind == chtype.Date && t.Width == 2:
		return widen[uint16, int32](c, 1)
	case t.Kind == chtype.DateTime && t.Width == 4:
		return widen[uint32, int64](c, 1)
	case t.Kind == chtype.Time && t.Width == 4:
		return widen[int32, int64](c, 1)
	case t.Kind == chtype.Decimal && t.Width < 16, t.ExceedsTimestamp():
		c.converted = resized(c.converted, 16*n)
		if t.Width == 4 {
			extendSigns(view[int64](c.converted), view[int32](c.data))
		} else {
			extendSigns(view[int64](c.converted), view[int64](c.data))
		}
		return c.converted
	case (t.Kind == chtype.DateTime || t.Kind == chtype.Time) && t.ArrowScale() != t.Scale:
		return widen[int64, int64](c, chtype.Pow10[t.ArrowScale()-t.Scale])
	}
	return c.data
}

func widen[From, To uint16 | int32 | uint32 | int64](c *Column, factor To) []byte {
	from := view[From](c.data)
	c.converted = resized(c.converted, len(from)*binary.Size(factor))
	to := view[To](c.converted)[:len(from)]
	for i, v := range from {
		to[i] = To(v) * factor
	}
	return c.converted
}

func extendSigns[T int32 | int64](to []int64, from []T) {
	for i, v := range from {
		to[2*i], to[2*i+1] = int64(v), int64(v)>>63
	}
}

func (e *exporter) enum(c *Column, dt arrow.DataType, nulls []byte, validity *memory.Buffer, nullCount int) *array.Data {
	members := c.Type.Members
	c.converted = resized(c.converted, 4*c.Len())
	indexes := view[int32](c.converted)
	for i := range indexes {
		value := int64(int8(c.data[i]))
		if c.Type.Width == 2 {
			value = int64(int16(binary.LittleEndian.Uint16(c.data[2*i:])))
		}
		index := members.IndexOfValue(value)
		if index < 0 && (nulls == nil || nulls[i] == 0) && !e.underNull {
			e.err = unknownMember(c.Type, value)
		}
		indexes[i] = max(index, 0)
	}
	names := New(chtype.MustParse("String"), nil)
	for _, name := range members.Names {
		names.data = append(names.data, name...)
		names.endString()
	}
	dictionary := e.export(names, arrow.BinaryTypes.String, nil)
	return array.NewDataWithDictionary(dt, len(indexes), []*memory.Buffer{validity, buffer(indexes)}, nullCount, 0, dictionary)
}

func (e *exporter) dictionary(c *Column, dt *arrow.DictionaryType) *array.Data {
	n, keys := c.Len(), c.kids[0]
	for i := len(c.slots); i < n; i++ {
		c.slots = append(c.slots, int32(i)) // it was appended to, so each value is its own entry
	}
	var nulls []byte
	if keys.Type.Kind == chtype.Nullable {
		keys.padNulls()
		c.converted = resized(c.converted, n)
		for i, slot := range c.slots {
			c.converted[i] = keys.data[slot]
		}
		nulls, keys = c.converted, keys.kids[0]
	}
	validity, nullCount := c.validity(nulls)
	return array.NewDataWithDictionary(dt, n, []*memory.Buffer{validity, buffer(c.slots)}, nullCount, 0, e.export(keys, dt.ValueType, nil))
}

// expanded returns the values of a LowCardinality of fixed width, one for each row.
func (c *Column) expanded() *Column {
	if c.encoded == nil {
		c.encoded = New(c.Type.Elem(), nil)
	}
	c.encoded.Truncate(0)
	values := c.encoded.base()
	for i := range c.Len() {
		if entries, slot := c.Value(i); entries == nil {
			c.encoded.appendZero()
		} else {
			values.data = append(values.data, entries.Bytes(slot)...)
		}
	}
	return c.encoded
}

// union gives NULL a last child of its own, because a union has no validity.
func (e *exporter) union(c *Column, dt *arrow.DenseUnionType) *array.Data {
	c.converted = resized(c.converted, len(c.tags))
	var nullCount int32
	for i, tag := range c.tags {
		if tag == nullTag {
			tag, c.slots[i] = int32(len(c.kids)), nullCount
			nullCount++
		}
		c.converted[i] = byte(tag)
	}
	fields := dt.Fields()
	children := make([]arrow.ArrayData, 0, len(fields))
	for i, kid := range c.kids {
		children = append(children, e.export(kid, fields[i].Type, nil))
	}
	children = append(children, nullData(int(nullCount)))
	return array.NewData(dt, len(c.tags), []*memory.Buffer{nil, buffer(c.converted), buffer(c.slots)}, children, 0, 0)
}

// tagged gives each value as its type's name and its binary encoding.
func (e *exporter) tagged(c *Column, dt arrow.DataType) *array.Data {
	if c.encoded == nil {
		c.encoded = New(chtype.MustParse("Nullable(Tuple(String, String))"), nil)
	}
	c.encoded.Truncate(0)
	names, values := c.encoded.kids[0].kids[0], c.encoded.kids[0].kids[1]
	for i, tag := range c.tags {
		if tag == nullTag {
			c.encoded.appendZero()
			continue
		}
		names.data = append(names.data, c.kids[tag].Type.Name...)
		values.data = c.kids[tag].AppendBinary(values.data, int(c.slots[i]))
		if max(len(names.data), len(values.data)) > math.MaxInt32 {
			e.err = fmt.Errorf("a %s column exceeds the limit of %d bytes in a block", c.Type.Name, wire.MaxBytes)
			return nullData(0)
		}
		names.endString()
		values.endString()
	}
	return e.export(c.encoded, dt, nil)
}
