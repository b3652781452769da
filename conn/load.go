package conn

import (
	"database/sql/driver"
	"errors"
	"iter"
	"reflect"
	"slices"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// bareTarget is the table of the INSERT that comes with a task.
func (s *script) bareTarget() (sqltext.Target, error) {
	statement, err := s.only()
	if err != nil {
		return sqltext.Target{}, err
	}
	target, ok := statement.Target()
	if !ok {
		return target, engine.Rejectf("the statement is not an INSERT into a table")
	}
	return target, nil
}

// Load inserts Go values: structs by their fields, or scalars into a table
// with one column.
type Load[T any] struct {
	receipt
	Rows iter.Seq[T]
}

func (t *Load[T]) perform(c *call, s *script, _ []driver.NamedValue) (driver.Result, error) {
	t.reached = true
	target, err := s.bareTarget()
	if err != nil {
		return nil, err
	}
	l := &loader[T]{streamer: streamer{call: c}, target: target}
	l.record = reflect.ValueOf(&l.row).Elem()
	if presumed := c.presume(l.target); presumed == nil || !govalue.IsImmutable(l.record.Type()) || l.aimAt(presumed) != nil {
		if err := l.startOver(); err != nil {
			return nil, c.blame(err)
		}
	}
	result, err := l.finish(func() error {
		for l.row = range t.Rows {
			if err := l.add(); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errStale) {
		return l.finish(l.startOver)
	}
	return result, err
}

// loader streams rows of one Go type.
type loader[T any] struct {
	streamer
	target sqltext.Target
	fields []govalue.Field
	// kept holds all rows so far while the table is presumed.
	kept []T

	// Every row is copied to row, so fields that sit in it are found only once.
	row    T
	record reflect.Value
	fixed  []reflect.Value

	appenders []block.Appender // of the sheet filling
	filling   *sheet
}

func (l *loader[T]) aimAt(t *table) (err error) {
	if l.fields, err = t.chooseFields(l.record.Type()); err != nil {
		return err
	}
	l.fixed = make([]reflect.Value, len(l.fields))
	for i, field := range l.fields {
		if !l.isIndirect() {
			l.fixed[i] = field.Get(l.record)
		}
	}
	return l.streamer.aimAt(t, func(i int) bool { return mayBeNil(l.fields[i]) })
}

// isIndirect reports whether a row is a pointer to a struct.
func (l *loader[T]) isIndirect() bool {
	return l.record.Kind() == reflect.Pointer && l.fields[0].Index != nil
}

// startOver looks the table up, and adds the kept rows again.
func (l *loader[T]) startOver() error {
	described, err := l.call.describe(l.target, nil)
	if err == nil {
		err = l.aimAt(described)
	}
	for i := 0; err == nil && i < len(l.kept); i++ {
		l.row = l.kept[i]
		err = l.add()
	}
	l.kept = nil
	return err
}

// add takes the value in row.
func (l *loader[T]) add() error {
	if l.table.presumed == "" {
		if err := l.appendRow(); err != nil {
			return err
		}
		return l.added(1)
	}
	if l.kept = append(l.kept, l.row); !l.sheet.mayKeep(len(l.kept)*len(l.fields)) || l.appendRow() != nil {
		return l.startOver()
	}
	l.note(1)
	return nil
}

func (l *loader[T]) appendRow() error {
	if l.filling != l.sheet {
		l.filling, l.appenders = l.sheet, l.appenders[:0]
		for i, column := range l.sheet.columns {
			l.appenders = append(l.appenders, column.Appender(l.fields[i].Type))
		}
	}
	if l.isIndirect() && l.record.IsNil() {
		return engine.Rejectf("row %d is nil", l.count+1)
	}
	for i, value := range l.fixed {
		if !value.IsValid() {
			value = l.fields[i].Get(reflect.Indirect(l.record))
		}
		var err error
		if !value.IsValid() {
			err = l.sheet.columns[i].Append(nil)
		} else if err = l.appenders[i](value); err != nil {
			err = l.sheet.columns[i].Explain(value, err)
		}
		if err != nil {
			return l.table.columns[i].rejectCell(l.count+1, err)
		}
	}
	return nil
}

// chooseFields makes the columns that rowType has fields for the ones to fill.
// A field without a column is an error, since its values would be lost.
func (t *table) chooseFields(rowType reflect.Type) ([]govalue.Field, error) {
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
	for _, column := range t.all {
		field, ok := govalue.Match(govalue.Fields(record), column.name)
		if !ok {
			continue
		}
		unused = slices.DeleteFunc(unused, func(f govalue.Field) bool { return slices.Equal(f.Index, field.Index) })
		if !column.computed() { // so that a struct which Select fills can be inserted again
			chosen, names = append(chosen, field), append(names, column.name)
		}
	}
	if len(unused) > 0 {
		return nil, engine.Rejectf("table %s has no column for the field %s of %s; tag it `db:\"-\"` to leave it out", t.Table, unused[0].Name, record)
	}
	if len(chosen) == 0 {
		return nil, engine.Rejectf("%s has no field for a column of %s", record, t.Table)
	}
	return chosen, t.choose(names)
}

// mayBeNil is false only for a field that certainly holds a value.
func mayBeNil(field govalue.Field) bool {
	t := field.Type
	return len(field.Index) > 1 || t != reflect.TypeFor[time.Time]() && (govalue.BasicType(t.Kind()) == nil || !govalue.IsPlain(t))
}
