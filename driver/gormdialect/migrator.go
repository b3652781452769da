package gormdialect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/migrator"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// TableOptions are the clauses of a table, each as SQL. A model gives them
// with a method TableOptions() TableOptions. They apply when the table is created.
type TableOptions struct {
	// Engine is MergeTree by default.
	Engine string
	// OrderBy is the model's primary key by default, for the MergeTree family.
	OrderBy     string
	PartitionBy string
	TTL         string
	Settings    string
}

type tableMigrator struct{ migrator.Migrator }

func (d *dialect) Migrator(db *gorm.DB) gorm.Migrator {
	return tableMigrator{migrator.Migrator{Config: migrator.Config{DB: db, Dialector: d}}}
}

var errNoModel = errors.New("this needs a model, and not the name of a table")

// alter runs ALTER TABLE with the action that describe returns.
func (m tableMigrator) alter(value any, describe func(*gorm.Statement) (string, error)) error {
	return m.RunWithValue(value, func(stmt *gorm.Statement) error {
		action, err := describe(stmt)
		if err != nil || action == "" {
			return err
		}
		return m.DB.Exec("ALTER TABLE " + tableName(stmt) + " " + action).Error
	})
}

func tableName(stmt *gorm.Statement) string {
	if stmt.TableExpr != nil {
		return stmt.TableExpr.SQL
	}
	return stmt.Quote(stmt.Table)
}

// ask runs a query of one row, also in a dry run.
func (m tableMigrator) ask(query string, destinations ...any) error {
	return unprepared(m.DB.Statement.ConnPool).QueryRowContext(m.DB.Statement.Context, query).Scan(destinations...)
}

// has reports whether a system table has a row about the table of value.
func (m tableMigrator) has(value any, system, nameColumn string, condition func(*gorm.Statement) string) (found bool) {
	_ = m.RunWithValue(value, func(stmt *gorm.Statement) error {
		return m.ask("SELECT count() > 0 FROM system."+system+whereTable(stmt, nameColumn)+" AND "+condition(stmt), &found)
	})
	return found
}

func (m tableMigrator) CurrentDatabase() (name string) {
	_ = m.ask("SELECT currentDatabase()", &name)
	return name
}

func (m tableMigrator) HasTable(value any) bool {
	return m.has(value, "tables", "name", func(*gorm.Statement) string { return "1" })
}

func (m tableMigrator) GetTables() (names []string, err error) {
	err = m.ask("SELECT arraySort(groupArray(name)) FROM system.tables WHERE database = currentDatabase()", &names)
	return names, err
}

func (m tableMigrator) TableType(value any) (gorm.TableType, error) {
	var t migrator.TableType
	err := m.RunWithValue(value, func(stmt *gorm.Statement) error {
		return m.ask("SELECT database, name, engine, comment FROM system.tables"+whereTable(stmt, "name"),
			&t.SchemaValue, &t.NameValue, &t.TypeValue, &t.CommentValue)
	})
	return t, err
}

func (m tableMigrator) CreateTable(values ...any) error {
	for _, value := range m.ReorderModels(values, false) {
		if err := m.RunWithValue(value, m.createTable); err != nil {
			return err
		}
	}
	return nil
}

func (m tableMigrator) createTable(stmt *gorm.Statement) error {
	if stmt.Schema == nil {
		return errNoModel
	}
	parts, err := m.columnDefinitions(stmt.Schema)
	if err != nil {
		return err
	}
	for _, index := range stmt.Schema.ParseIndexes() {
		definition, err := indexDefinition(index)
		if err != nil {
			return err
		}
		parts = append(parts, definition)
	}
	checks := stmt.Schema.ParseCheckConstraints()
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		parts = append(parts, checkDefinition(checks[name]))
	}
	return m.DB.Exec(fmt.Sprintf("CREATE TABLE %s (%s) %s", tableName(stmt), strings.Join(parts, ", "), m.tableClauses(stmt))).Error
}

func (m tableMigrator) tableClauses(stmt *gorm.Statement) string {
	if clauses, ok := m.DB.Get("gorm:table_options"); ok {
		return fmt.Sprint(clauses)
	}
	var options TableOptions
	if model, ok := reflect.New(stmt.Schema.ModelType).Interface().(interface{ TableOptions() TableOptions }); ok {
		options = model.TableOptions()
	}
	engine := cmp.Or(options.Engine, "MergeTree")
	if family, _, _ := strings.Cut(engine, "("); options.OrderBy == "" && strings.HasSuffix(family, "MergeTree") {
		options.OrderBy = cmp.Or(sqltext.QuoteNames(stmt.Schema.PrimaryFieldDBNames), "tuple()")
	}
	return "ENGINE = " + engine + optional(" PARTITION BY %s", keySQL(options.PartitionBy)) + optional(" ORDER BY %s", keySQL(options.OrderBy)) +
		optional(" TTL %s", options.TTL) + optional(" SETTINGS %s", options.Settings)
}

// keySQL makes a tuple of a list of expressions.
func keySQL(list string) string {
	if strings.Contains(list, ",") {
		return "(" + list + ")"
	}
	return list
}

// optional formats a clause, unless its value is empty.
func optional(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func (m tableMigrator) RenameTable(oldName, newName any) error {
	return m.RunWithValue(oldName, func(from *gorm.Statement) error {
		return m.RunWithValue(newName, func(to *gorm.Statement) error {
			return m.DB.Exec("RENAME TABLE " + tableName(from) + " TO " + tableName(to)).Error
		})
	})
}

func (m tableMigrator) HasConstraint(value any, name string) bool {
	return m.has(value, "tables", "name", func(stmt *gorm.Statement) string {
		if constraint, _ := m.GuessConstraintInterfaceAndTable(stmt, name); constraint != nil {
			name = constraint.GetName()
		}
		return "position(create_table_query, " + sqltext.QuoteString("CONSTRAINT "+sqltext.QuoteIfNeeded(name)+" CHECK ") + ") > 0"
	})
}

func (m tableMigrator) CreateConstraint(value any, name string) error {
	return m.alter(value, func(stmt *gorm.Statement) (string, error) {
		constraint, _ := m.GuessConstraintInterfaceAndTable(stmt, name)
		if check, ok := constraint.(*schema.CheckConstraint); ok {
			return "ADD " + checkDefinition(*check), nil
		}
		return "", unsupported("ClickHouse has only CHECK constraints, and the model has none named %q", name)
	})
}

func checkDefinition(check schema.CheckConstraint) string {
	return "CONSTRAINT " + sqltext.QuoteName(check.Name) + " CHECK " + check.Constraint
}
