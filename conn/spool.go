package conn

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
)

// memoryBudget is how much of a transaction's encoded rows stays in memory.
const memoryBudget = 24 << 20

// spool keeps the pages of a transaction until they are sent. Those past the
// budget go to a temporary file that has no name, so nothing outlives the process.
type spool struct {
	mu       sync.Mutex
	inMemory int
	file     *os.File
	size     int64
	// named says that the system would not unlink the file while it is open.
	named bool
}

// storedPage is a page whose data is in memory, or else in a file.
type storedPage struct {
	page
	file   *os.File
	offset int64
	size   int
}

// store copies a page. Confined rows never go to disk, whatever their size.
func (s *spool) store(p page, confined bool) (storedPage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if confined || s.inMemory+len(p.data) <= memoryBudget {
		s.inMemory += len(p.data)
		p.data = bytes.Clone(p.data)
		return storedPage{page: p}, nil
	}
	if s.file == nil {
		file, err := os.CreateTemp("", "arrowhouse-batch-")
		if err != nil {
			return storedPage{}, fmt.Errorf("spilling a batch to disk: %w", err)
		}
		s.file, s.named = file, os.Remove(file.Name()) != nil
	}
	stored := storedPage{page: page{rows: p.rows, ends: p.ends}, file: s.file, offset: s.size, size: len(p.data)}
	if _, err := s.file.WriteAt(p.data, s.size); err != nil {
		return storedPage{}, fmt.Errorf("spilling a batch to disk: %w", err)
	}
	s.size += int64(len(p.data))
	return stored, nil
}

// load returns the page, using buf for one that was spilled.
func (p storedPage) load(buf *[]byte) (page, error) {
	if p.file == nil {
		return p.page, nil
	}
	*buf = slices.Grow((*buf)[:0], p.size)[:p.size]
	p.data = *buf
	if _, err := p.file.ReadAt(p.data, p.offset); err != nil {
		return page{}, fmt.Errorf("reading a spilled batch: %w", err)
	}
	return p.page, nil
}

func (s *spool) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		if s.file.Close(); s.named {
			os.Remove(s.file.Name())
		}
	}
	s.inMemory, s.file, s.size = 0, nil, 0
}
