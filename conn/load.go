package conn

import (
	"database/sql/driver"
	"iter"
	"reflect"
	"slices"
	"time"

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
