package gormdialect

import (
	"cmp"
	"fmt"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/migrator"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// indexDefinition makes a data skipping index, the only kind that there is.
func indexDefinition(index *schema.Index) (string, error) {
	if index.Class != "" || index.Where != "" {
		return "", unsupported("index %s: ClickHouse has no unique or partial indexes", index.Name)
	}
	expressions := make([]string, len(index.Fields))
	for i, field := range index.Fields {
		expressions[i] = cmp.Or(field.Expression, sqltext.QuoteName(field.DBName))
	}
	return fmt.Sprintf("INDEX %s %s TYPE %s %s", sqltext.QuoteName(index.Name), keySQL(strings.Join(expressions, ", ")),
		cmp.Or(index.Type, "minmax"), cmp.Or(index.Option, "GRANULARITY 1")), nil
}

// indexName takes the name of an index or of its field.
func indexName(stmt *gorm.Statement, name string) string {
	if stmt.Schema != nil {
		if index := stmt.Schema.LookIndex(name); index != nil {
			return index.Name
		}
	}
	return name
}

func (m tableMigrator) CreateIndex(value any, name string) error {
	return m.alter(value, func(stmt *gorm.Statement) (string, error) {
		if stmt.Schema == nil {
			return "", errNoModel
		}
		index := stmt.Schema.LookIndex(name)
		if index == nil {
			return "", fmt.Errorf("%s has no index %q", stmt.Schema.Name, name)
		}
		definition, err := indexDefinition(index)
		return "ADD " + definition, err
	})
}

func (m tableMigrator) DropIndex(value any, name string) error {
	return m.alter(value, func(stmt *gorm.Statement) (string, error) {
		return "DROP INDEX " + sqltext.QuoteName(indexName(stmt, name)), nil
	})
}

func (m tableMigrator) HasIndex(value any, name string) bool {
	return m.has(value, "data_skipping_indices", "table", func(stmt *gorm.Statement) string {
		return "name = " + sqltext.QuoteString(indexName(stmt, name))
	})
}

func (tableMigrator) RenameIndex(any, string, string) error {
	return unsupported("ClickHouse cannot rename an index")
}

func (m tableMigrator) GetIndexes(value any) (indexes []gorm.Index, err error) {
	err = m.RunWithValue(value, func(stmt *gorm.Statement) error {
		var names, expressions, types []string
		err := m.ask("SELECT groupArray(name), groupArray(expr), groupArray(type_full) FROM system.data_skipping_indices"+
			whereTable(stmt, "table"), &names, &expressions, &types)
		for i, name := range names {
			indexes = append(indexes, migrator.Index{
				TableName: stmt.Table, NameValue: name, ColumnList: strings.Split(expressions[i], ", "), OptionValue: types[i],
			})
		}
		return err
	})
	return indexes, err
}
