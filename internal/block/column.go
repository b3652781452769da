// Package block converts ClickHouse's Native blocks to and from Arrow.
//
// A [Column] is the hub. It is filled from the wire, from single binary
// values, from Go values or from Arrow, and it is emitted to the wire, as
// single binary values, as text or as Arrow. One parsed type drives them all.
package block

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// nullTag marks a NULL in a Variant or Dynamic.
const nullTag = -1

// Column holds values of one type. Its memory is reused after [Column.Truncate].
type Column struct {
	Type *chtype.Type
	// width is Type.Width, one load closer for the sake of appends.
	width int

	// data holds fixed-width values as on the wire, or the bytes of strings
	// and JSON texts. In a Nullable it is the null map, whose trailing zeros
	// may be missing.
	data []byte
	// ends delimits strings, JSON texts, arrays, maps and vectors, as Arrow's
	// offsets do.
	ends []int32
	// kids are the columns of the types inside. A Dynamic gains one for each
	// type that it meets.
	kids []*Column
	// tags and slots locate each value of a Variant or Dynamic: which kid, and
	// where in it. A LowCardinality that was read has slots into its dictionary.
	tags, slots []int32

	writer     writer
	plans      map[reflect.Type]Appender // see appendUncommon
	acceptsNil bool
	clock      Clock
	dynamic    *dynamicState
	json       *jsonState

	// converted and valid back Arrow buffers that differ from the wire's.
	converted, valid []byte
	encoded          *Column
}

// New returns an empty column. It asks clock for the time zone of a DateTime
// that names none, and only when text has to be read or written.
func New(t *chtype.Type, clock Clock) *Column {
	c := &Column{Type: t, width: t.Width, clock: clock}
	for _, elem := range t.Elems {
		c.kids = append(c.kids, New(elem, clock))
	}
	switch t.Kind {
	case chtype.String, chtype.Array, chtype.Map, chtype.QBit:
		c.ends = []int32{0}
	case chtype.JSON:
		c.ends, c.json = []int32{0}, new(jsonState)
	case chtype.Dynamic:
		c.dynamic = &dynamicState{kidByType: map[string]int32{}}
	}
	c.writer = newWriter(c)
	return c
}

// Len is the number of values.
func (c *Column) Len() int {
	switch {
	case c.Type.Width > 0:
		return len(c.data) / c.Type.Width
	case c.ends != nil:
		return len(c.ends) - 1
	case c.isUnion():
		return len(c.tags)
	case len(c.slots) > 0:
		return len(c.slots)
	case len(c.kids) == 0:
		return len(c.data) // an empty tuple has a filler byte for each value
	}
	return c.kids[0].Len()
}

// Size is roughly the memory that the values take.
func (c *Column) Size() int {
	size := len(c.data) + 4*(len(c.ends)+len(c.tags)+len(c.slots))
	for _, kid := range c.kids {
		size += kid.Size()
	}
	return size
}

// Reserve makes room for n more values, as far as their size is known.
func (c *Column) Reserve(n int) {
	switch {
	case c.width > 0:
		c.data = slices.Grow(c.data, n*c.width+8) // see appendFixed
	case c.ends != nil:
		c.ends = slices.Grow(c.ends, n)
	case !c.isUnion():
		for _, kid := range c.kids {
			kid.Reserve(n)
		}
	}
}

// Truncate keeps the first n values. It also undoes an append that failed halfway.
func (c *Column) Truncate(n int) {
	switch t := c.Type; {
	case t.Width > 0:
		c.data = c.data[:n*t.Width]
	case t.Kind == chtype.String || t.Kind == chtype.JSON:
		c.data, c.ends = c.data[:c.ends[n]], c.ends[:n+1]
	case c.ends != nil:
		c.ends = c.ends[:n+1]
		c.kids[0].Truncate(int(c.ends[n]))
	case c.isUnion():
		c.tags, c.slots = c.tags[:n], c.slots[:n]
		counts := make([]int, len(c.kids))
		for _, tag := range c.tags {
			if tag != nullTag {
				counts[tag]++
			}
		}
		for i, kid := range c.kids {
			kid.Truncate(counts[i])
		}
		if n == 0 && c.dynamic != nil {
			c.kids = c.kids[:0] // the next block may have other types
			clear(c.dynamic.kidByType)
		}
	default:
		c.data, c.slots = c.data[:min(n, len(c.data))], c.slots[:0]
		for _, kid := range c.kids {
			kid.Truncate(n)
		}
	}
}

func (c *Column) isUnion() bool {
	return c.Type.Kind == chtype.Variant || c.Type.Kind == chtype.Dynamic
}

// Value follows Nullable, LowCardinality, Variant and Dynamic to where value i
// is stored. The column is nil for NULL.
func (c *Column) Value(i int) (*Column, int) {
	for {
		switch c.Type.Kind {
		case chtype.Nothing:
			return nil, 0
		case chtype.Nullable:
			if c.isNull(i) {
				return nil, 0
			}
			c = c.kids[0]
		case chtype.LowCardinality:
			c, i = c.kids[0], c.slot(i)
		case chtype.Variant, chtype.Dynamic:
			if c.tags[i] == nullTag {
				return nil, 0
			}
			c, i = c.kids[c.tags[i]], int(c.slots[i])
		default:
			return c, i
		}
	}
}

// Elements returns the columns of a Tuple's elements.
func (c *Column) Elements() []*Column { return c.base().kids }

// HasNulls reports whether a NULL was appended to a Nullable.
func (c *Column) HasNulls() bool { return bytes.IndexByte(c.data, 1) >= 0 }

func (c *Column) isNull(i int) bool { return i < len(c.data) && c.data[i] != 0 }

// slot is where a LowCardinality keeps value i.
func (c *Column) slot(i int) int {
	if len(c.slots) > 0 {
		return int(c.slots[i])
	}
	return i
}

// Bytes returns scalar value i as it is stored.
func (c *Column) Bytes(i int) []byte {
	if width := c.Type.Width; width > 0 {
		return c.data[i*width : (i+1)*width]
	}
	return c.data[c.ends[i]:c.ends[i+1]]
}

// Int returns value i of a type of up to eight bytes, with its sign extended
// if it has one.
func (c *Column) Int(i int) int64 {
	var padded [8]byte
	copy(padded[:], c.Bytes(i))
	n := binary.LittleEndian.Uint64(padded[:])
	if unused := 64 - 8*c.Type.Width; c.Type.IsSigned() {
		return int64(n<<unused) >> unused
	}
	return int64(n)
}

func (c *Column) span(i int) (from, to int) { return int(c.ends[i]), int(c.ends[i+1]) }

// endString closes the string that was appended to data.
func (c *Column) endString() { c.ends = append(c.ends, int32(len(c.data))) }

// endList closes the array whose elements were appended.
func (c *Column) endList() { c.ends = append(c.ends, int32(c.kids[0].Len())) }

// tag records that the last value of a kid is the next value of a union.
func (c *Column) tag(kid int32) {
	slot := 0
	if kid != nullTag {
		slot = c.kids[kid].Len() - 1
	}
	c.tags, c.slots = append(c.tags, kid), append(c.slots, int32(slot))
}

// padNulls extends a Nullable's null map to all of its values.
func (c *Column) padNulls() {
	c.data = append(c.data, make([]byte, c.kids[0].Len()-len(c.data))...)
}

// appendZero appends what ClickHouse stores where no DEFAULT is declared:
// NULL if the type has one, and else zero, empty or an Enum's first member.
func (c *Column) appendZero() {
	switch t := c.Type; {
	case t.Kind == chtype.Enum:
		c.appendFixed(uint64(slices.Min(t.Members.Values)))
	case t.Width > 0:
		c.data = append(c.data, make([]byte, t.Width)...)
	case t.Kind == chtype.JSON:
		c.data = append(c.data, "{}"...)
		c.endString()
	case t.Kind == chtype.QBit:
		for range t.Dimension {
			c.kids[0].appendZero()
		}
		c.endList()
	case c.ends != nil:
		c.ends = append(c.ends, c.ends[len(c.ends)-1])
	case c.isUnion():
		c.tag(nullTag)
	default:
		if t.Kind == chtype.Nullable {
			c.padNulls()
			c.data = append(c.data, 1)
		} else if len(c.kids) == 0 {
			c.data = append(c.data, 0)
		}
		for _, kid := range c.kids {
			kid.appendZero()
		}
	}
}

// appendFixed appends the low bytes of n to a type of up to eight bytes.
func (c *Column) appendFixed(n uint64) {
	used := len(c.data)
	if cap(c.data)-used < 8 {
		c.data = slices.Grow(c.data, max(8, used))
	}
	binary.LittleEndian.PutUint64(c.data[used:used+8], n)
	c.data = c.data[:used+c.width]
}

// resized returns s with length n and any content, reusing its memory.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// view reads little-endian bytes as numbers, without copying.
func view[T arrow.NumericType](data []byte) []T { return arrow.GetData[T](data) }

// Supported reports why values of t cannot travel, if they cannot.
func Supported(t *chtype.Type) error {
	if t.Contains(chtype.AggregateFunction) {
		return fmt.Errorf("%s holds AggregateFunction states, which have no readable form; "+
			"select CAST(x, 'String') for their bytes or finalizeAggregation(x) for their values", t.Name)
	}
	return nil
}
