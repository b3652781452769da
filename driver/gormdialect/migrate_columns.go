package gormdialect

import (
	"database/sql"
	"fmt"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/migrator"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

func (m tableMigrator) FullDataTypeOf(field *schema.Field) clause.Expr {
	return clause.Expr{SQL: m.DataTypeOf(field) + columnClauses(field)}
}

func columnClauses(field *schema.Field) string {
	clauses := optional(" DEFAULT %s", defaultExpression(field))
	if field.Comment != "" {
		clauses += " COMMENT " + sqltext.QuoteString(field.Comment)
	}
	return clauses + optional(" CODEC(%s)", field.TagSettings["CODEC"]) + optional(" TTL %s", field.TagSettings["TTL"])
}

func (m tableMigrator) columnDefinition(field *schema.Field) (string, error) {
	if field.Unique {
		return "", unsupported("ClickHouse cannot keep %s unique", field.Name)
	}
	return sqltext.QuoteName(field.DBName) + " " + m.FullDataTypeOf(field).SQL, nil
}

func (m tableMigrator) columnDefinitions(model *schema.Schema) (definitions []string, err error) {
	for _, name := range model.DBNames {
		if field := model.FieldsByDBName[name]; !field.IgnoreMigration {
			definition, err := m.columnDefinition(field)
			if err != nil {
				return nil, err
			}
			definitions = append(definitions, definition)
		}
	}
	return definitions, nil
}

func (m tableMigrator) AddColumn(value any, name string) error {
	return m.defineColumn(value, name, "ADD COLUMN ")
}

func (m tableMigrator) AlterColumn(value any, name string) error {
	return m.defineColumn(value, name, "MODIFY COLUMN ")
}

func (m tableMigrator) defineColumn(value any, name, action string) error {
	return m.alter(value, func(stmt *gorm.Statement) (string, error) {
		if stmt.Schema == nil {
			return "", errNoModel
		}
		field := stmt.Schema.LookUpField(name)
		if field == nil {
			return "", fmt.Errorf("%s has no field %q", stmt.Schema.Name, name)
		} else if field.IgnoreMigration {
			return "", nil
		}
		definition, err := m.columnDefinition(field)
		return action + definition, err
	})
}

func (m tableMigrator) HasColumn(value any, name string) bool {
	return m.has(value, "columns", "table", func(stmt *gorm.Statement) string {
		if stmt.Schema != nil && stmt.Schema.LookUpField(name) != nil {
			name = stmt.Schema.LookUpField(name).DBName
		}
		return "name = " + sqltext.QuoteString(name)
	})
}

func (m tableMigrator) ColumnTypes(value any) (types []gorm.ColumnType, err error) {
	err = m.RunWithValue(value, func(stmt *gorm.Statement) error {
		columns, err := storedColumns(m.DB.Statement.Context, unprepared(m.DB.Statement.ConnPool), stmt)
		if err == nil && len(columns) == 0 {
			return fmt.Errorf("there is no table %s", tableName(stmt))
		}
		for _, c := range columns {
			types = append(types, migrator.ColumnType{
				NameValue:         sql.NullString{String: c.name, Valid: true},
				DataTypeValue:     sql.NullString{String: c.typeName, Valid: true},
				ColumnTypeValue:   sql.NullString{String: c.typeName, Valid: true},
				PrimaryKeyValue:   sql.NullBool{Bool: c.inPrimaryKey, Valid: true},
				NullableValue:     sql.NullBool{Bool: c.acceptsNull(), Valid: true},
				CommentValue:      sql.NullString{String: c.comment, Valid: true},
				DefaultValueValue: sql.NullString{String: c.defaultSQL, Valid: c.defaultSQL != ""},
			})
		}
		return err
	})
	return types, err
}

// description is a row of DESCRIBE, which spells each type and expression in one way.
type description struct {
	typeName string
	// clauses are the default, comment, codec and TTL.
	clauses [4]string
}

func (m tableMigrator) describe(table, column string) (d description, err error) {
	stmt := m.DB.Statement
	for row, err := range driver.Select[[]string](stmt.Context, unprepared(stmt.ConnPool), "DESCRIBE TABLE "+table) {
		if err != nil {
			return d, err
		}
		if len(row) >= 7 && row[0] == column {
			d = description{chtype.OneLine(row[1]), [4]string(row[3:7])}
		}
	}
	if d.typeName == "" {
		return d, fmt.Errorf("DESCRIBE TABLE does not show column %q", column)
	}
	return d, nil
}

// MigrateColumn changes a column that differs from what its field declares.
// What the field does not mention, such as a codec, stays.
func (m tableMigrator) MigrateColumn(value any, field *schema.Field, _ gorm.ColumnType) error {
	if field.IgnoreMigration {
		return nil
	}
	return m.alter(value, func(stmt *gorm.Statement) (string, error) {
		definitions, err := m.columnDefinitions(stmt.Schema)
		if err != nil {
			return "", err
		}
		wanted, err := m.describe("null("+sqltext.QuoteString(strings.Join(definitions, ", "))+")", field.DBName)
		if err != nil {
			return "", err
		}
		stored, err := m.describe(tableName(stmt), field.DBName)
		if err != nil {
			return "", err
		}
		if serves(stored.typeName, wanted.typeName, field) {
			wanted.typeName = stored.typeName
		}
		for i, text := range wanted.clauses {
			if text == "" {
				wanted.clauses[i] = stored.clauses[i]
			}
		}
		if wanted == stored {
			return "", nil
		}
		return "MODIFY COLUMN " + sqltext.QuoteName(field.DBName) + " " + wanted.typeName + columnClauses(field), nil
	})
}

// serves reports whether a column's type will do for a field that names none,
// so that a table's own choice of Date or LowCardinality is kept.
func serves(storedName, wantedName string, field *schema.Field) bool {
	stored, storedErr := chtype.Parse(storedName)
	wanted, wantedErr := chtype.Parse(wantedName)
	if storedErr != nil || wantedErr != nil || field.TagSettings["TYPE"] != "" || field.Precision > 0 || wanted.IsNullable() && !stored.IsNullable() {
		return false
	}
	switch has, wants := stored.Base(), wanted.Base(); wants.Kind {
	case chtype.DateTime:
		return has.Kind == chtype.DateTime || has.Kind == chtype.Date
	case chtype.String:
		return has.Kind == chtype.String || has.Kind == chtype.FixedString || has.Kind == chtype.Enum || has.Kind == chtype.UUID || has.Kind == chtype.JSON
	case chtype.Int, chtype.UInt, chtype.Float: // narrowing would wrap what is stored
		return has.Kind == wants.Kind && has.Width >= wants.Width
	default:
		return has.Kind == wants.Kind
	}
}
