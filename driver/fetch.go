package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// The names that a fetch adds to its query.
const (
	keysInput     = "_arrowhouse_keys"
	positionField = "_arrowhouse_position"
)

func keyField(i int) string { return fmt.Sprintf("_arrowhouse_key_%d", i) }

// Fetcher turns keys, such as those that a search index yields, into the full
// records of a table. It is safe for concurrent use if its handle is a *sql.DB.
type Fetcher struct {
	db            Queryer
	query         string
	keys, records *arrow.Schema
}

// NewFetcher looks up a table, which is "name" or "database.name". Fetching
// uses the primary index if keyColumns begin the table's primary key.
func NewFetcher(ctx context.Context, db Queryer, table string, keyColumns ...string) (*Fetcher, error) {
	if len(keyColumns) == 0 {
		return nil, engine.Rejectf("a fetcher needs a key column")
	}
	var aliased, aliases, matches []string
	for i, name := range keyColumns {
		aliased, aliases = append(aliased, sqltext.QuoteName(name)+" AS "+keyField(i)), append(aliases, keyField(i))
		matches = append(matches, "found."+keyField(i)+" = wanted."+keyField(i))
	}
	from := " FROM " + sqltext.QuoteTable(table)
	empty, err := QueryArrow(ctx, db, "SELECT "+strings.Join(aliased, ", ")+", *"+from+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer empty.Release()

	fields := empty.Schema().Fields()
	keys, records := fields[:len(keyColumns)], fields[len(keyColumns):]
	for i, name := range keyColumns {
		keys[i].Name = name
	}
	names := make([]string, len(records))
	for i, field := range records {
		names[i] = field.Name
	}
	columns := sqltext.QuoteNames(names)
	// IN is what the index serves. The join then repeats and numbers the rows.
	return &Fetcher{
		db: db, keys: arrow.NewSchema(keys, nil), records: arrow.NewSchema(records, nil),
		query: "SELECT " + positionField + ", " + columns +
			" FROM (SELECT " + columns + ", " + strings.Join(aliased, ", ") + from +
			" WHERE (" + sqltext.QuoteNames(keyColumns) + ") IN (SELECT " + strings.Join(aliases, ", ") + " FROM " + keysInput + ")) AS found" +
			" ALL INNER JOIN " + keysInput + " AS wanted ON " + strings.Join(matches, " AND ") + " ORDER BY " + positionField,
	}, nil
}

// Schema describes the records.
func (f *Fetcher) Schema() *arrow.Schema { return f.records }

// KeySchema describes the keys. In place of a dictionary, Fetch also takes its
// value type.
func (f *Fetcher) KeySchema() *arrow.Schema { return f.keys }

// KeyError is what Fetch returns unless each key has exactly one record.
// Positions count the keys from 0.
type KeyError struct {
	Missing  []int // the keys without a record
	Multiple []int // the keys with several
	// Records holds all that was found, in key order, and Positions the key of
	// each. Records needs no Release.
	Records   arrow.RecordBatch
	Positions []int
}

func (e *KeyError) Error() string {
	const shown = 5
	return fmt.Sprintf("%d keys have no record (first at %v) and %d have several (first at %v)",
		len(e.Missing), e.Missing[:min(len(e.Missing), shown)], len(e.Multiple), e.Multiple[:min(len(e.Multiple), shown)])
}

// Fetch returns a batch whose row i is the record of key i, in one run. A
// repeated key repeats its record. If that alignment is impossible, the error
// is a [*KeyError].
func (f *Fetcher) Fetch(ctx context.Context, keys arrow.RecordBatch) (arrow.RecordBatch, error) {
	numbered, err := f.number(keys)
	if err != nil {
		return nil, err
	}
	defer numbered.Release()
	found, err := f.collect(WithInput(ctx, keysInput, numbered))
	if err != nil {
		return nil, err
	}
	records := array.NewRecordBatch(f.records, found.Columns()[1:], found.NumRows())

	mismatch := &KeyError{Records: records}
	counts := make([]int, keys.NumRows())
	for _, position := range found.Column(0).(*array.Uint64).Uint64Values() {
		counts[position]++
		mismatch.Positions = append(mismatch.Positions, int(position))
	}
	for position, count := range counts {
		if count == 0 {
			mismatch.Missing = append(mismatch.Missing, position)
		} else if count > 1 {
			mismatch.Multiple = append(mismatch.Multiple, position)
		}
	}
	if mismatch.Missing != nil || mismatch.Multiple != nil {
		return nil, mismatch
	}
	return records, nil
}

// number checks the keys, and returns them with their positions.
func (f *Fetcher) number(keys arrow.RecordBatch) (arrow.RecordBatch, error) {
	fields, columns := f.keys.Fields(), make([]arrow.Array, f.keys.NumFields())
	if int(keys.NumCols()) != len(fields) {
		return nil, engine.Rejectf("the keys have %d columns, and the fetcher has %d", keys.NumCols(), len(fields))
	}
	for i, field := range fields {
		at := keys.Schema().FieldIndices(field.Name)
		if len(at) != 1 {
			return nil, engine.Rejectf("the keys need one column named %q", field.Name)
		}
		columns[i] = keys.Column(at[0])
		if given := columns[i].DataType(); !arrow.TypeEqual(valueType(given), valueType(field.Type)) {
			return nil, engine.Rejectf("key column %q is %s, and must be %s", field.Name, given, valueType(field.Type))
		}
		fields[i].Name, fields[i].Type = keyField(i), columns[i].DataType()
	}
	builder := array.NewUint64Builder(memory.DefaultAllocator)
	defer builder.Release()
	for position := range uint64(keys.NumRows()) {
		builder.Append(position)
	}
	positions := builder.NewArray()
	defer positions.Release()
	schema := arrow.NewSchema(append(fields, arrow.Field{Name: positionField, Type: positions.DataType()}), nil)
	return array.NewRecordBatch(schema, append(columns, positions), keys.NumRows()), nil
}

func valueType(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return dictionary.ValueType
	}
	return t
}

// collect runs the query and returns its result as one batch.
func (f *Fetcher) collect(ctx context.Context) (arrow.RecordBatch, error) {
	reader, err := QueryArrow(ctx, f.db, f.query)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	sameType := func(a, b arrow.Field) bool { return arrow.TypeEqual(a.Type, b.Type) && a.Metadata.Equal(b.Metadata) }
	if fields := reader.Schema().Fields(); len(fields) == 0 || !slices.EqualFunc(fields[1:], f.records.Fields(), sameType) {
		return nil, fmt.Errorf("the table's columns have changed since NewFetcher: %s", reader.Schema())
	}
	joiner, err := block.NewJoiner(reader.Schema())
	for err == nil && reader.Next() {
		err = joiner.Append(reader.RecordBatch())
	}
	if err = cmp.Or(err, reader.Err()); err != nil {
		return nil, err
	}
	return joiner.Batch()
}
