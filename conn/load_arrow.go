package conn

import (
	"database/sql/driver"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

// LoadArrow inserts Arrow batches, column by name.
type LoadArrow struct {
	receipt
	Batches array.RecordReader
}

func (t *LoadArrow) perform(c *call, s *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	target, err := s.bareTarget()
	if err != nil {
		return nil, err
	}
	table, err := c.describe(target, nil)
	if err != nil {
		return nil, c.blame(err)
	}
	schema := t.Batches.Schema()
	names := make([]string, schema.NumFields())
	for i, field := range schema.Fields() {
		names[i] = field.Name
	}
	if len(names) == 0 {
		return nil, engine.Rejectf("the Arrow schema has no columns")
	}
	if err := table.choose(names); err != nil {
		return nil, err
	}
	// Producers are careless about a field's Nullable, so any may hold a NULL.
	out := &streamer{call: c}
	if err := out.aimAt(table, func(int) bool { return true }); err != nil {
		return nil, err
	}
	return out.finish(func() error {
		for t.Batches.Next() {
			if err := out.addBatch(t.Batches.RecordBatch(), schema); err != nil {
				return err
			}
		}
		if err := t.Batches.Err(); err != nil && err != io.EOF { // a Parquet reader ends with io.EOF itself
			return fmt.Errorf("reading the Arrow batches: %w", err)
		}
		return nil
	})
}

// addBatch takes a batch in slices, so that a block stays small however large the batch.
func (s *streamer) addBatch(batch arrow.RecordBatch, schema *arrow.Schema) error {
	if !slices.EqualFunc(batch.Schema().Fields(), schema.Fields(), func(a, b arrow.Field) bool { return a.Name == b.Name }) {
		return engine.Rejectf("a batch has other columns than the reader's schema")
	}
	const maxSlice = 2048
	importers := map[*block.Column]block.Importer{}
	for from, step := 0, 16; from < int(batch.NumRows()); step = min(2*step, maxSlice) {
		to := min(from+step, int(batch.NumRows()))
		for i, column := range s.sheet.columns {
			if importers[column] == nil {
				put, err := column.Importer(batch.Column(i), batch.Schema().Field(i))
				if err != nil {
					return engine.Rejectf("column %q: %w", s.table.columns[i].name, err)
				}
				importers[column] = put
			}
			if row, err := importers[column](from, to); err != nil {
				return s.table.columns[i].rejectCell(s.count+int64(row-from)+1, err)
			}
		}
		if s.sheet.rows == 0 && s.sheet.size() > blockBytes {
			step /= 4 // the rows are large
		}
		if err := s.added(to - from); err != nil {
			return err
		}
		from, step = to, max(step, 1)
	}
	return nil
}
