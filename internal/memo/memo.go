// Package memo remembers the results of pure functions of a string.
package memo

import (
	"strings"
	"sync"
	"sync/atomic"
)

// budget bounds a table's keys, each counted with a share for its value,
// because a server decides which keys come up.
const (
	budget   = 1 << 20
	overhead = 256
)

// Table is safe for concurrent use. The zero value is ready.
type Table[V any] struct {
	values sync.Map
	spent  atomic.Int64
}

// Get returns compute(key). It remembers successes, and starts afresh when full.
func (t *Table[V]) Get(key string, compute func(string) (V, error)) (V, error) {
	if v, ok := t.values.Load(key); ok {
		return v.(V), nil
	}
	owned := strings.Clone(key) // the caller's key may be part of a large text
	v, err := compute(owned)
	if err == nil {
		if t.spent.Add(int64(len(owned)+overhead)) > budget {
			t.values.Clear()
			t.spent.Store(0)
		}
		t.values.Store(owned, v)
	}
	return v, err
}
