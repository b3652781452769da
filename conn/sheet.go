package conn

import (
	"slices"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

const (
	// blockBytes keeps a block within the processor's cache. The server joins
	// blocks before it writes a part.
	blockBytes = 1 << 20
	// streamedBlockBytes is for an insert that is under way, whose three stages
	// wait for each other less often with larger blocks.
	streamedBlockBytes = 4 << 20
	// sizeCheckRows is the most rows between two looks at a block's size.
	sizeCheckRows = 32
)

// sheet is a block that is being filled.
type sheet struct {
	columns []*block.Column
	rows    int
	// fullAt is the size at which it should be sent.
	fullAt int
	// checkAt is the row count at which the size is next measured.
	checkAt int
}

func (t *table) newSheet(clock block.Clock) (*sheet, error) {
	s := &sheet{columns: make([]*block.Column, len(t.columns)), fullAt: blockBytes}
	for i := range t.columns {
		var err error
		if s.columns[i], err = t.columns[i].newColumn(clock); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *sheet) reserve(rows int) {
	for _, c := range s.columns {
		c.Reserve(rows)
	}
}

func (s *sheet) isFull() bool {
	if s.rows < s.checkAt {
		return false
	}
	size := s.size() + 1
	s.checkAt = s.rows + min(sizeCheckRows, blockBytes/8*s.rows/size)
	return size >= s.fullAt
}

func (s *sheet) size() (size int) {
	for _, c := range s.columns {
		size += c.Size()
	}
	return size
}

// page is an encoded block: its columns, one after another.
type page struct {
	rows int
	data []byte
	ends []int
}

// alone yields p as the only page of an INSERT.
func (p page) alone(yield func(page, error) bool) { yield(p, nil) }

// encode empties the sheet into a page, reusing buf. It notes in wantsDefault
// the columns in which a NULL asks for the DEFAULT.
func (s *sheet) encode(t *table, buf []byte, wantsDefault []bool) page {
	p := page{rows: s.rows, data: slices.Grow(buf[:0], s.size()), ends: make([]int, len(s.columns))}
	for i, c := range s.columns {
		if wantsDefault != nil && t.columns[i].defaultsByNull() && c.HasNulls() {
			wantsDefault[i] = true
		}
		p.data = c.AppendNative(p.data)
		p.ends[i] = len(p.data)
		c.Truncate(0)
	}
	s.rows, s.checkAt = 0, 0
	return p
}
