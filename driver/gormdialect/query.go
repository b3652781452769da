package gormdialect

import (
	"context"
	"database/sql"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

// queryContext makes an outer join give NULL for a missing row, and not zeros,
// which GORM would take for a record.
func queryContext(stmt *gorm.Statement) context.Context {
	if from, _ := stmt.Clauses["FROM"].Expression.(clause.From); len(from.Joins)+len(stmt.Joins) > 0 {
		return driver.WithSettings(stmt.Context, map[string]string{"join_use_nulls": "1"})
	}
	return stmt.Context
}

func rowQuery(db *gorm.DB) {
	stmt, ctx := db.Statement, db.Statement.Context
	stmt.Context = queryContext(stmt)
	callbacks.RowQuery(db)
	stmt.Context = ctx
}

func query(db *gorm.DB) {
	if db.Error != nil {
		return
	}
	if callbacks.BuildQuerySQL(db); db.DryRun || db.Error != nil {
		return
	}
	stmt := db.Statement
	rows, err := stmt.ConnPool.QueryContext(queryContext(stmt), stmt.SQL.String(), stmt.Vars...)
	if err != nil {
		_ = db.AddError(err)
		return
	}
	defer func() {
		if err := rows.Close(); db.Error == nil {
			_ = db.AddError(err)
		}
	}()
	if scanner := newModelScanner(stmt, rows); scanner != nil {
		_ = db.AddError(scanner.scanAll(db, rows))
	} else {
		gorm.Scan(rows, db, 0)
	}
	if stmt.Result != nil {
		stmt.Result.RowsAffected = db.RowsAffected
	}
}

// modelScanner fills a slice of models. It scans straight into their fields,
// where gorm.Scan allocates a value for each cell and then copies it.
type modelScanner struct {
	record       reflect.Value
	destinations []any
	// indirect holds the fields that need GORM's setter, and nil for the others.
	indirect []*schema.Field
}

// newModelScanner returns nil unless the rows are plain models, wanted as a slice.
func newModelScanner(stmt *gorm.Statement, rows *sql.Rows) *modelScanner {
	list := stmt.ReflectValue
	if stmt.Schema == nil || list.Kind() != reflect.Slice || !list.CanSet() || len(stmt.ColumnMapping) > 0 {
		return nil
	}
	model := stmt.Schema.ModelType
	columns, err := rows.ColumnTypes()
	if elem := list.Type().Elem(); err != nil || elem != model && elem != reflect.PointerTo(model) {
		return nil
	}
	s := &modelScanner{record: reflect.New(model).Elem(), destinations: make([]any, len(columns)), indirect: make([]*schema.Field, len(columns))}
	var seen []*schema.Field
	for i, column := range columns {
		field := stmt.Schema.LookUpField(column.Name())
		if field == nil || !field.Readable || slices.Contains(seen, field) {
			return nil
		}
		seen = append(seen, field)
		nullable, known := column.Nullable()
		behindPointer := slices.Min(field.StructField.Index) < 0
		if field.Serializer != nil || behindPointer || (nullable || !known) && field.FieldType.Kind() != reflect.Pointer {
			s.indirect[i] = field
		} else {
			s.destinations[i] = s.record.FieldByIndex(field.StructField.Index).Addr().Interface()
		}
	}
	return s
}

func (s *modelScanner) scanAll(db *gorm.DB, rows *sql.Rows) error {
	list := db.Statement.ReflectValue
	if list.IsNil() {
		list.Set(reflect.MakeSlice(list.Type(), 0, 0))
	}
	list.SetLen(0)
	wantsPointers := list.Type().Elem().Kind() == reflect.Pointer
	for db.RowsAffected = 0; rows.Next(); db.RowsAffected++ {
		if err := s.scan(db.Statement.Context, rows); err != nil {
			return err
		}
		n := list.Len()
		if n == list.Cap() {
			list.Grow(max(n, 16))
		}
		list.SetLen(n + 1)
		elem := list.Index(n)
		if wantsPointers {
			elem.Set(reflect.New(s.record.Type()))
			elem = elem.Elem()
		}
		elem.Set(s.record)
	}
	if rows.Err() == nil && db.RowsAffected == 0 && db.Statement.RaiseErrorOnNotFound {
		return gorm.ErrRecordNotFound
	}
	return rows.Err()
}

func (s *modelScanner) scan(ctx context.Context, rows *sql.Rows) error {
	s.record.SetZero()
	for i, field := range s.indirect {
		if field != nil {
			s.destinations[i] = field.NewValuePool.Get()
		}
	}
	if err := rows.Scan(s.destinations...); err != nil {
		return err
	}
	for i, field := range s.indirect {
		if field != nil {
			if err := field.Set(ctx, s.record, s.destinations[i]); err != nil {
				return err
			}
			field.NewValuePool.Put(s.destinations[i])
		}
	}
	return nil
}
