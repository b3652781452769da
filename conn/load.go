package conn

import (
	"database/sql/driver"
	"fmt"
	"io"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// lookUpTarget describes the table of a bare INSERT.
func (c *call) lookUpTarget(s *script) (*table, []tableColumn, error) {
	statement, err := s.only()
	if err != nil {
		return nil, nil, err
	}
	target, ok := statement.Target()
	if !ok {
		return nil, nil, engine.Rejectf("the statement is not an INSERT into a table")
	}
	return c.describe(target, nil)
}

// Load inserts Go values: structs by their fields, or scalars into a table
// with one column.
type Load[T any] struct {
	receipt
	Rows iter.Seq[T]
}

func (t *Load[T]) perform(c *call, s *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	table, all, err := c.lookUpTarget(s)
	if err != nil {
		return nil, c.blame(err)
	}
	fields, err := table.chooseFields(all, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	out, err := c.newStreamer(table, func(i int) bool { return mayBeNil(fields[i]) })
	if err != nil {
		return nil, err
	}
	return out.finish(func() error { return t.produce(out, fields) })
}

func (t *Load[T]) produce(out *streamer, fields []govalue.Field) error {
	var row T
	record := reflect.ValueOf(&row).Elem()
	isPointer := record.Kind() == reflect.Pointer && fields[0].Index != nil
	// Fields that sit in row itself are found once, since every row is copied there.
	fixed := make([]reflect.Value, len(fields))
	for i, field := range fields {
		if !isPointer {
			fixed[i] = field.Get(record)
		}
	}
	bySheet := map[*sheet][]block.Appender{}
	var current *sheet
	var appenders []block.Appender

	for row = range t.Rows {
		if current != out.sheet {
			if current = out.sheet; bySheet[current] == nil {
				for i, column := range current.columns {
					bySheet[current] = append(bySheet[current], column.Appender(fields[i].Type))
				}
			}
			appenders = bySheet[current]
		}
		if isPointer && record.IsNil() {
			return engine.Rejectf("row %d is nil", out.count+1)
		}
		for i, value := range fixed {
			if !value.IsValid() {
				value = fields[i].Get(reflect.Indirect(record))
			}
			var err error
			if value.IsValid() {
				err = appenders[i](value)
			} else {
				err = current.columns[i].Append(nil)
			}
			if err != nil {
				return out.table.columns[i].rejectCell(out.count+1, err)
			}
		}
		if err := out.added(1); err != nil {
			return err
		}
	}
	return nil
}

// chooseFields makes the columns that rowType has fields for the ones to fill.
// A field without a column is an error, since its values would be lost.
func (t *table) chooseFields(all []tableColumn, rowType reflect.Type) ([]govalue.Field, error) {
	record := rowType
	if record.Kind() == reflect.Pointer {
		record = record.Elem()
	}
	if !govalue.IsRecord(record) {
		if len(t.columns) != 1 {
			return nil, engine.Rejectf("a %s fills one column, and table %s has %d; use a struct", rowType, t.Table, len(t.columns))
		}
		return []govalue.Field{{Type: rowType}}, nil
	}
	unused := slices.Clone(govalue.Fields(record))
	var chosen []govalue.Field
	var names []string
	for _, column := range all {
		field, ok := govalue.Match(govalue.Fields(record), column.name)
		if !ok {
			continue
		}
		unused = slices.DeleteFunc(unused, func(f govalue.Field) bool { return slices.Equal(f.Index, field.Index) })
		if !column.computed { // so that a struct which Select fills can be inserted again
			chosen, names = append(chosen, field), append(names, column.name)
		}
	}
	if len(unused) > 0 {
		return nil, engine.Rejectf("table %s has no column for the field %s of %s; tag it `db:\"-\"` to leave it out", t.Table, unused[0].Name, record)
	}
	if len(chosen) == 0 {
		return nil, engine.Rejectf("%s has no field for a column of %s", record, t.Table)
	}
	return chosen, t.choose(all, names)
}

// mayBeNil is false only for a field that certainly holds a value.
func mayBeNil(field govalue.Field) bool {
	t := field.Type
	return len(field.Index) > 1 || t != reflect.TypeFor[time.Time]() && (govalue.BasicType(t.Kind()) == nil || !govalue.IsPlain(t))
}

// LoadArrow inserts Arrow batches, column by name.
type LoadArrow struct {
	receipt
	Batches array.RecordReader
}

func (t *LoadArrow) perform(c *call, s *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	table, all, err := c.lookUpTarget(s)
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
	if err := table.choose(all, names); err != nil {
		return nil, err
	}
	// Producers are careless about a field's Nullable, so any may hold a NULL.
	out, err := c.newStreamer(table, func(int) bool { return true })
	if err != nil {
		return nil, err
	}
	return out.finish(func() error {
		for t.Batches.Next() {
			if err := out.addBatch(t.Batches.RecordBatch(), schema); err != nil {
				return err
			}
		}
		if err := t.Batches.Err(); err != nil && err != io.EOF { //nolint:errorlint // a Parquet reader ends with io.EOF itself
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
