package rows

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// dictionaryReader reads LowCardinality and Enum. It makes each string of a
// batch's dictionary once.
type dictionaryReader struct {
	cells
	indexes []int32
	entries reader
	// texts and boxed are set if the entries are strings.
	texts []string
	boxed []any
}

func newDictionaryReader(c cells) (reader, error) {
	entryType := c.t
	if c.declared.Kind != chtype.LowCardinality {
		entryType = chtype.MustParse("String")
	}
	entries, err := newReader(entryType, c.zone)
	return &dictionaryReader{cells: c, entries: entries}, err
}

func (r *dictionaryReader) bind(a arrow.Array) error {
	r.set(a)
	r.indexes = valuesOf[int32](a)
	dictionary := a.(*array.Dictionary).Dictionary()
	if err := r.entries.bind(dictionary); err != nil {
		return err
	}
	if entries, ok := r.entries.(*stringReader); ok {
		r.texts, r.boxed = r.texts[:0], r.boxed[:0]
		for i := range dictionary.Len() {
			r.texts, r.boxed = append(r.texts, entries.get(i)), append(r.boxed, nil)
		}
	}
	return nil
}

func (r *dictionaryReader) value(row int) any {
	index := r.indexes[row]
	if r.boxed == nil {
		return r.entries.value(int(index))
	}
	if r.boxed[index] == nil {
		r.boxed[index] = r.texts[index]
	}
	return r.boxed[index]
}

func (r *dictionaryReader) scanner(t reflect.Type, nested bool) (scanner, error) {
	if _, ok := r.entries.(*stringReader); ok && t.Kind() == reflect.String {
		return func(row int, dst address) error {
			*at[string](dst) = r.texts[r.indexes[row]]
			return nil
		}, nil
	}
	scan, err := r.entries.scanner(t, nested)
	if scan == nil {
		return nil, err
	}
	return func(row int, dst address) error { return scan(int(r.indexes[row]), dst) }, nil
}
