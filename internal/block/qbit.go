package block

import "github.com/arrowhouse-go/arrowhouse/internal/wire"

// A QBit is stored transposed. Each group of Stride elements has one column of
// fixed-width strings for each bit of the element type, highest bit first.
// Such a string is a big-endian number whose bit k belongs to element k.

func (c *Column) qbitSize(n int) uint64 {
	t := c.Type
	return uint64(n) * uint64(t.Dimension/t.Stride*8*t.Elem().Width*((t.Stride+7)/8))
}

// transposeQBit copies the bits of n vectors from planes to elements, or back.
// The destination must be zero.
func (c *Column) transposeQBit(planes []byte, n int, toPlanes bool) {
	t, elements := c.Type, c.kids[0].data
	width, planeWidth := t.Elem().Width, (t.Stride+7)/8
	for group := 0; group < t.Dimension; group += t.Stride {
		for bit := 8*width - 1; bit >= 0; bit-- {
			for row := range n {
				plane := planes[:planeWidth]
				planes = planes[planeWidth:]
				at := (row*t.Dimension+group)*width + bit>>3
				for k := range t.Stride {
					if inPlane := &plane[planeWidth-1-k>>3]; toPlanes {
						*inPlane |= elements[at] >> (bit & 7) & 1 << (k & 7)
					} else {
						elements[at] |= *inPlane >> (k & 7) & 1 << (bit & 7)
					}
					at += width
				}
			}
		}
	}
}

func (c *Column) readQBit(s *source, n int) {
	size := s.Within(c.qbitSize(n), "bytes in one column of a block", wire.MaxBytes)
	if c.converted = s.Append(c.converted[:0], size); s.Err() != nil {
		return
	}
	elements := c.kids[0]
	elements.data = resized(elements.data, n*c.Type.Dimension*elements.Type.Width)
	clear(elements.data)
	c.transposeQBit(c.converted, n, false)
	for row := range n {
		c.ends = append(c.ends, int32((row+1)*c.Type.Dimension))
	}
}

func (c *Column) appendQBit(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, c.qbitSize(c.Len()))...)
	c.transposeQBit(dst[start:], c.Len(), true)
	return dst
}
