package block

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// maxValues limits the rows of a block, and the elements of one column in it.
const maxValues = math.MaxInt32

// source is a reader and what it takes to interpret its bytes.
type source struct {
	*wire.Reader
	// binaryTypes says that types are encoded, not named.
	binaryTypes bool
	// jsonText says that a single JSON value is text, as in [Column.AppendBinary].
	jsonText bool
	depth    int
	filler   uint64 // see maxFiller
	inner    *wire.Reader
}

// enter makes s read a value that it has already taken as a string, until
// leave gets what enter returned. Such values do not nest.
func (s *source) enter(value []byte) (outer *wire.Reader) {
	if s.inner == nil {
		s.inner = new(wire.Reader)
	}
	s.inner.ResetBytes(value)
	outer, s.Reader = s.Reader, s.inner
	return outer
}

func (s *source) leave(outer *wire.Reader) {
	s.Reader = outer
	if err := s.inner.Err(); errors.Is(err, io.ErrUnexpectedEOF) {
		s.Corruptf("a shared value ends too soon")
	} else {
		s.Fail(err)
	}
}

// descend guards recursion that the data drives, and not the type.
func (s *source) descend() bool {
	s.depth++
	s.Within(uint64(s.depth), "levels of nested values", chtype.MaxDepth)
	return s.Err() == nil
}

func (s *source) typeName() string {
	if s.binaryTypes {
		return chtype.ReadBinaryName(s.Reader)
	}
	return s.Text()
}

func (s *source) parseType(name string) *chtype.Type {
	t, err := chtype.Parse(name)
	if err == nil {
		err = Supported(t)
	}
	if s.Fail(err); s.Err() != nil {
		return chtype.MustParse("Nothing")
	}
	return t
}

func (s *source) expectVersion(what string, want uint64) {
	if got := s.Uint(8); got != want {
		s.Corruptf("%s has layout %d, and only %d is supported", what, got, want)
	}
}

// readPrefix reads what precedes all values of a column in each block.
func (c *Column) readPrefix(s *source) {
	switch c.Type.Kind {
	case chtype.LowCardinality:
		s.expectVersion("a LowCardinality column", 1)
	case chtype.Variant:
		s.expectVersion("a Variant column", 0)
	case chtype.Dynamic:
		c.readDynamicPrefix(s)
		return
	case chtype.JSON:
		c.readJSONPrefix(s)
		return
	}
	for _, kid := range c.kids {
		kid.readPrefix(s)
	}
}

// read fills an empty column with n values. After an error the column is fit
// only to be dropped.
func (c *Column) read(s *source, n int) {
	if n == 0 || s.Err() != nil {
		return
	}
	switch t := c.Type; t.Kind {
	case chtype.String:
		c.readStrings(s, n)
	case chtype.Nullable:
		c.data = s.Append(c.data, n)
		c.kids[0].read(s, n)
	case chtype.LowCardinality:
		c.readDictionary(s, n)
	case chtype.Array, chtype.Map:
		c.kids[0].read(s, c.readEnds(s, n))
	case chtype.Tuple:
		if len(c.kids) == 0 {
			c.data = s.Append(c.data, n)
		}
		for _, kid := range c.kids {
			kid.read(s, n)
		}
	case chtype.QBit:
		c.readQBit(s, n)
	case chtype.Variant:
		c.readUnion(s, n)
	case chtype.Dynamic:
		c.readDynamic(s, n)
	case chtype.JSON:
		c.readJSON(s, n)
	default:
		c.data = s.Append(c.data, n*t.Width)
	}
}

// shortString is the size of a copy that compiles to a few moves. Copying that
// much of every short string is faster than a call for its exact length.
const shortString = 32

func (c *Column) readStrings(s *source, n int) {
	for len(c.ends) <= n && s.Err() == nil {
		// Each buffered byte is at most one string, so the growth is earned.
		buffered := s.Buffered()
		count := min(n+1-len(c.ends), len(buffered))
		if cap(c.ends)-len(c.ends) < count {
			c.ends = slices.Grow(c.ends, min(n+1-len(c.ends), max(count, 3*len(c.ends))))
		}
		c.data = reserve(c.data, min(len(buffered), count*0x80)+shortString)
		s.Skip(c.copyBufferedStrings(buffered, count))

		if len(c.ends) <= n {
			c.data = s.Append(c.data, s.Count("bytes in a string", wire.MaxBytes))
			c.endString()
		}
	}
	s.Within(uint64(len(c.data)), "bytes in one column of a block", wire.MaxBytes)
}

// reserve makes room for n more bytes, doubling where append would add a quarter.
func reserve(data []byte, n int) []byte {
	if cap(data)-len(data) < n {
		return slices.Grow(data, max(n, len(data)))
	}
	return data
}

// copyBufferedStrings takes up to count strings that lie wholly in src and fit
// the room in c, and returns how many bytes it consumed.
func (c *Column) copyBufferedStrings(src []byte, count int) int {
	dst, ends := c.data[:cap(c.data)], c.ends[len(c.ends):len(c.ends)+count]
	in, out, done := 0, len(c.data), 0
	for ; done < len(ends) && in < len(src); done++ {
		size, start := int(src[in]), in+1
		if size <= shortString && start+shortString <= len(src) && out+shortString <= len(dst) {
			*(*[shortString]byte)(dst[out:]) = [shortString]byte(src[start:])
		} else {
			if size >= 0x80 {
				long, prefix := binary.Uvarint(src[in:])
				if prefix <= 0 || long > uint64(len(src)) {
					break
				}
				size, start = int(long), in+prefix
			}
			if start+size > len(src) || out+size > len(dst) {
				break
			}
			copy(dst[out:], src[start:start+size])
		}
		in, out = start+size, out+size
		ends[done] = int32(out)
	}
	c.data, c.ends = dst[:out], c.ends[:len(c.ends)+done]
	return in
}

// readEnds reads where n arrays end, and returns the number of elements.
func (c *Column) readEnds(s *source, n int) int {
	if c.converted = s.Append(c.converted[:0], 8*n); s.Err() != nil {
		return 0
	}
	c.ends = resized(c.ends, n+1)
	var last uint64
	for i, end := range view[uint64](c.converted) {
		if end < last {
			s.Corruptf("the offsets of an array fall")
			return 0
		}
		c.ends[i+1], last = int32(end), end
	}
	return s.Within(last, "elements in one column of a block", maxValues)
}

// hasOwnKeys is the flag of a LowCardinality whose dictionary is in the block.
const hasOwnKeys = 1<<9 | 1<<10

func (c *Column) readDictionary(s *source, n int) {
	flags := s.Uint(8)
	if flags&0x300 != hasOwnKeys&0x300 || byte(flags) > 3 {
		s.Corruptf("a LowCardinality column has the flags %#x", flags)
	}
	size := s.Within(s.Uint(8), "dictionary entries", maxValues)
	keys := c.kids[0]
	if keys.Type.Kind == chtype.Nullable {
		keys.data = append(keys.data, 1) // the first entry stands for NULL
		keys = keys.kids[0]
	}
	keys.read(s, size)
	if count := s.Uint(8); count != uint64(n) {
		s.Corruptf("a LowCardinality column has %d values in place of %d", count, n)
	}
	if c.converted = s.Append(c.converted[:0], n<<(flags&3)); s.Err() != nil {
		return
	}
	c.slots = resized(c.slots, n)
	var highest uint64
	switch flags & 3 {
	case 0:
		highest = widenIndexes(c.slots, c.converted)
	case 1:
		highest = widenIndexes(c.slots, view[uint16](c.converted))
	case 2:
		highest = widenIndexes(c.slots, view[uint32](c.converted))
	default:
		highest = widenIndexes(c.slots, view[uint64](c.converted))
	}
	if highest >= uint64(size) {
		s.Corruptf("index %d is outside a dictionary of %d entries", highest, size)
	}
}

func widenIndexes[T uint8 | uint16 | uint32 | uint64](dst []int32, src []T) uint64 {
	var highest T
	dst = dst[:len(src)]
	for i, index := range src {
		dst[i], highest = int32(index), max(highest, index)
	}
	return uint64(highest)
}

// wireNullTag is nullTag as a byte.
const wireNullTag = 0xff

func (c *Column) readUnion(s *source, n int) {
	if c.converted = s.Append(c.converted[:0], n); s.Err() != nil {
		return
	}
	c.tags, c.slots = resized(c.tags, n), resized(c.slots, n)
	var counts [256]int32
	for i, tag := range c.converted {
		if int(tag) >= len(c.kids) && tag != wireNullTag {
			s.Corruptf("tag %d is outside a variant of %d members", tag, len(c.kids))
			return
		}
		c.tags[i], c.slots[i] = int32(tag), counts[tag]
		if counts[tag]++; tag == wireNullTag {
			c.tags[i] = nullTag
		}
	}
	for i, kid := range c.kids {
		kid.read(s, int(counts[i]))
	}
}
