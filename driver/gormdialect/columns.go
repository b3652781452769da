package gormdialect

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// storedColumn is a column as the server has it.
type storedColumn struct {
	name, typeName      string
	defaultSQL, comment string
	inPrimaryKey        bool
	// inKey says that the rows are sorted or partitioned by it.
	inKey bool
}

// whereTable is the condition that finds a statement's table in a system table
// whose column nameColumn has the names of tables.
func whereTable(stmt *gorm.Statement, nameColumn string) string {
	name, database := stmt.Table, "currentDatabase()"
	if stmt.TableExpr != nil {
		name = stmt.TableExpr.SQL
	}
	lexer := sqltext.Lex(sqltext.QuoteTable(name))
	path := lexer.Path()
	if len(path) == 2 {
		database = sqltext.QuoteString(path[0])
	}
	if len(path) > 0 {
		name = path[len(path)-1]
	}
	return fmt.Sprintf(" WHERE database = %s AND %s = %s", database, nameColumn, sqltext.QuoteString(name))
}

func storedColumns(ctx context.Context, pool gorm.ConnPool, stmt *gorm.Statement) ([]storedColumn, error) {
	rows, err := pool.QueryContext(ctx, `SELECT name, type, default_expression, comment, is_in_primary_key,
		is_in_sorting_key OR is_in_partition_key FROM system.columns`+whereTable(stmt, "table")+" ORDER BY position")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var columns []storedColumn
	for rows.Next() {
		var c storedColumn
		if err := rows.Scan(&c.name, &c.typeName, &c.defaultSQL, &c.comment, &c.inPrimaryKey, &c.inKey); err != nil {
			return nil, err
		}
		c.typeName = chtype.OneLine(c.typeName)
		columns = append(columns, c)
	}
	return columns, rows.Err()
}

func (c storedColumn) acceptsNull() bool {
	t, err := chtype.Parse(c.typeName)
	return err == nil && t.IsNullable()
}

func (c storedColumn) defaultOrZero() string {
	if c.defaultSQL != "" {
		return c.defaultSQL
	}
	return "defaultValueOfTypeName(" + sqltext.QuoteString(c.typeName) + ")"
}

// castFunction names the cast that fails where an update would fail, or wrap an integer.
func (c storedColumn) castFunction() string {
	if t, err := chtype.Parse(c.typeName); err == nil && t.Base().IsInteger() {
		return "accurateCast"
	}
	return "CAST"
}

func isNull(value any) bool {
	resolved, err := govalue.Resolve(value)
	return resolved == nil && err == nil
}
