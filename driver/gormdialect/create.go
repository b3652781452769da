package gormdialect

import (
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"
)

// create sends one INSERT of placeholders, which the driver encodes by column.
func (d *dialect) create(db *gorm.DB) {
	if db.Error != nil {
		return
	}
	stmt := db.Statement
	if _, ok := stmt.Clauses["RETURNING"]; ok {
		_ = db.AddError(errReturning)
		return
	}
	if stmt.Schema != nil && !stmt.Unscoped {
		for _, c := range stmt.Schema.CreateClauses {
			stmt.AddClause(c)
		}
	}
	if stmt.SQL.Len() > 0 {
		_ = db.AddError(insert(db, stmt.ConnPool))
		return
	}
	values := callbacks.ConvertToCreateValues(stmt)
	if db.Error != nil || !db.DryRun && db.AddError(generateKeys(stmt, &values)) != nil {
		return
	}
	if conflict, ok := stmt.Clauses["ON CONFLICT"].Expression.(clause.OnConflict); ok && !db.DryRun {
		_ = db.AddError(d.upsert(db, values, conflict))
	} else if !db.DryRun && savesZeroKey(stmt) {
		if db.AddError(d.upsert(db, values, clause.OnConflict{DoNothing: true})) == nil && db.RowsAffected == 0 {
			_ = db.AddError(fmt.Errorf("%w: Save inserts when a part of the key is zero, and that key is stored; use Updates", gorm.ErrDuplicatedKey))
		}
	} else {
		writeInsert(stmt, values)
		_ = db.AddError(insert(db, stmt.ConnPool))
	}
	if stmt.Result != nil {
		stmt.Result.RowsAffected = db.RowsAffected
	}
}

// insert runs the statement that db has built.
func insert(db *gorm.DB, pool gorm.ConnPool) error {
	if db.DryRun || db.Error != nil {
		return nil
	}
	stmt := db.Statement
	result, err := pool.ExecContext(stmt.Context, stmt.SQL.String(), stmt.Vars...)
	if err != nil {
		return err
	}
	db.RowsAffected, _ = result.RowsAffected()
	if stmt.Result != nil {
		stmt.Result.Result = result
	}
	return nil
}

func writeInsert(stmt *gorm.Statement, values clause.Values) {
	stmt.AddClauseIfNotExists(clause.Insert{})
	stmt.Build("INSERT")
	stmt.WriteQuoted(values.Columns)
	stmt.SQL.Grow(len(values.Values)*(2*len(values.Columns)+2) + 8)
	stmt.SQL.WriteString(" VALUES ")
	for i, row := range values.Values {
		if i > 0 {
			stmt.SQL.WriteByte(',')
		}
		stmt.SQL.WriteByte('(')
		for j, value := range row {
			if j > 0 {
				stmt.SQL.WriteByte(',')
			}
			if isSQL(value) {
				writeCell(stmt, value)
			} else { // AddVar would spread a slice over several placeholders
				stmt.SQL.WriteByte('?')
				stmt.Vars = append(stmt.Vars, value)
			}
		}
		stmt.SQL.WriteByte(')')
	}
}

func writeCell(stmt *gorm.Statement, value any) {
	if value == any(columnDefault) {
		value = nil // which the driver takes for the DEFAULT
	}
	stmt.AddVar(stmt, value)
}

// isSQL tells an expression or subquery from data.
func isSQL(value any) bool {
	switch v := value.(type) {
	case clause.Expression, gorm.Valuer, clause.Column, *gorm.DB:
		return true
	case []any:
		return len(v) == 1 && isSQL(v[0])
	}
	return false
}

// columnDefault stands in a row for a value that the model leaves to the table.
var columnDefault = &clause.Expr{SQL: "DEFAULT"}

func (*dialect) DefaultValueOf(field *schema.Field) clause.Expression {
	if isNullable(field) && defaultExpression(field) != "" { // where nil would be stored as NULL
		return clause.Expr{SQL: defaultExpression(field)}
	}
	return columnDefault
}

// generateKeys asks the server for the keys that a model leaves to it, since
// an INSERT cannot return them.
func generateKeys(stmt *gorm.Statement, values *clause.Values) error {
	if stmt.Schema == nil {
		return nil
	}
	for _, field := range stmt.Schema.FieldsWithDefaultDBValue {
		expression := defaultExpression(field)
		if !field.AutoIncrement && (!field.PrimaryKey || expression == "") {
			continue
		}
		at := columnIndex(*values, field.DBName)
		if at < 0 {
			at, values.Columns = len(values.Columns), append(values.Columns, clause.Column{Name: field.DBName})
			for i, row := range values.Values {
				values.Values[i] = append(row, nil)
			}
		}
		var keyless []int
		for i, row := range values.Values {
			if row[at] == nil || row[at] == any(columnDefault) {
				keyless = append(keyless, i)
			}
		}
		if len(keyless) == 0 {
			continue
		}
		if expression == "" && field.Size < 64 {
			return unsupported("ClickHouse has no auto-increment; set %s, or give it 64 bits so that it can be generated", field.Name)
		} else if expression == "" {
			expression = "generateSnowflakeID()"
		}
		if err := fillKeys(stmt, field, expression, keyless, func(row int, key any) { values.Values[row][at] = key }); err != nil {
			return fmt.Errorf("generating %s: %w", field.Name, err)
		}
	}
	return nil
}

func fillKeys(stmt *gorm.Statement, field *schema.Field, expression string, keyless []int, put func(row int, key any)) error {
	keys, err := unprepared(stmt.ConnPool).QueryContext(stmt.Context,
		fmt.Sprintf("SELECT %s FROM numbers(%d)", expression, len(keyless)))
	if err != nil {
		return err
	}
	defer keys.Close()
	for n := 0; keys.Next(); n++ {
		key := reflect.New(field.FieldType)
		if err := keys.Scan(key.Interface()); err != nil {
			return err
		}
		put(keyless[n], key.Elem().Interface())
		record := stmt.ReflectValue
		if record.Kind() == reflect.Slice || record.Kind() == reflect.Array {
			record = reflect.Indirect(record.Index(keyless[n]))
		}
		if record.Type() == stmt.Schema.ModelType && record.CanAddr() {
			field.ReflectValueOf(stmt.Context, record).Set(key.Elem())
		}
	}
	return keys.Err()
}

func columnIndex(values clause.Values, name string) int {
	return slices.IndexFunc(values.Columns, func(c clause.Column) bool { return c.Name == name })
}

// unprepared is pool without GORM's statement cache, for text that is used
// once, and for an INSERT that must not wait for Commit.
func unprepared(pool gorm.ConnPool) gorm.ConnPool {
	switch p := pool.(type) {
	case *gorm.PreparedStmtDB:
		return unprepared(p.ConnPool)
	case *gorm.PreparedStmtTX:
		return unprepared(p.Tx)
	}
	return pool
}
