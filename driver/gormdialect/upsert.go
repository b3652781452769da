package gormdialect

import (
	"database/sql"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// keysPerLookUp keeps the parameters of a query under the limit of HTTP.
const keysPerLookUp = 200

// upsert does the work of ON CONFLICT, which GORM uses for Save and for
// associations: it inserts the rows whose keys are new, and updates the others.
func (d *dialect) upsert(db *gorm.DB, values clause.Values, conflict clause.OnConflict) error {
	stmt := db.Statement
	keys, err := conflictKeys(stmt, values, conflict)
	if err != nil {
		return err
	}
	pool := unprepared(stmt.ConnPool)
	if all, ok := pool.(*sql.DB); ok { // whoever has the turn must not wait for a connection
		conn, err := all.Conn(stmt.Context)
		if err != nil {
			return err
		}
		defer conn.Close()
		pool = conn
	}
	select {
	case d.upserting <- struct{}{}:
		defer func() { <-d.upserting }()
	case <-stmt.Context.Done():
		return stmt.Context.Err()
	}

	t, err := lookUpTarget(stmt, pool)
	if err != nil {
		return err
	}
	fresh, stored, err := t.splitByKey(values, keys)
	if err != nil {
		return err
	}
	if len(fresh) > 0 {
		writeInsert(stmt, clause.Values{Columns: values.Columns, Values: fresh})
		if err := insert(db, pool); err != nil {
			return err
		}
	}
	if conflict.DoNothing {
		return nil
	}
	for _, row := range stored {
		set := slices.Clone(conflict.DoUpdates)
		for i := range set {
			if source, ok := set[i].Value.(clause.Column); ok && source.Table == "excluded" {
				at := columnIndex(values, source.Name)
				if at < 0 {
					return fmt.Errorf("ON CONFLICT takes column %q from a row that does not have it", source.Name)
				}
				set[i].Value = row[at]
			}
		}
		where := append([]clause.Expression{t.matchKey(values.Columns, row, keys)}, conflict.Where.Exprs...)
		changed, err := t.mutate(t.newStatement(), set, clause.Where{Exprs: where}, nil)
		if db.RowsAffected += changed; err != nil {
			return err
		}
	}
	return nil
}

// savesZeroKey reports whether Save has become a plain Create because a part of
// the key is zero, which counts on a unique key to refuse a second row. Only
// the call stack tells that from a Create, which may repeat keys.
func savesZeroKey(stmt *gorm.Statement) bool {
	if stmt.Schema == nil || stmt.ReflectValue.Type() != stmt.Schema.ModelType || !slices.ContainsFunc(stmt.Schema.PrimaryFields, func(f *schema.Field) bool {
		_, zero := f.ValueOf(stmt.Context, stmt.ReflectValue)
		return zero
	}) {
		return false
	}
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "gorm.io/gorm.(*DB).") || !more {
			return strings.HasSuffix(frame.Function, ".Save")
		}
	}
}

// conflictKeys returns where in a row its key is.
func conflictKeys(stmt *gorm.Statement, values clause.Values, conflict clause.OnConflict) ([]int, error) {
	if conflict.OnConstraint != "" || len(conflict.TargetWhere.Exprs) > 0 {
		return nil, unsupported("ClickHouse has no unique constraints or partial indexes for ON CONFLICT to name")
	}
	var names []string
	for _, column := range conflict.Columns {
		names = append(names, column.Name)
	}
	if names == nil && stmt.Schema != nil {
		names = stmt.Schema.PrimaryFieldDBNames
	}
	if len(names) == 0 {
		return nil, unsupported("without a primary key or conflict columns, a stored row cannot be told from a new one; use a plain Create")
	}
	keys := make([]int, len(names))
	for i, name := range names {
		if keys[i] = columnIndex(values, name); keys[i] < 0 {
			return nil, fmt.Errorf("the rows lack column %q of their key", name)
		}
	}
	return keys, nil
}

// splitByKey counts a row as stored also if an earlier one has its key.
func (t *target) splitByKey(values clause.Values, keys []int) (fresh, stored [][]any, err error) {
	seen := map[string]bool{}
	for rows := range slices.Chunk(values.Values, max(keysPerLookUp/len(keys), 1)) {
		matches := make([]clause.Expression, len(rows))
		counts, destinations := make([]uint64, len(rows)), make([]any, len(rows))
		lookUp := t.newStatement()
		lookUp.SQL.WriteString("SELECT ")
		for i, row := range rows {
			if matches[i], destinations[i] = t.matchKey(values.Columns, row, keys), &counts[i]; i > 0 {
				lookUp.SQL.WriteByte(',')
			}
			clause.Expr{SQL: "countIf(?)", Vars: []any{matches[i]}}.Build(lookUp)
		}
		if err := t.scanRow(lookUp, clause.Where{Exprs: []clause.Expression{clause.Or(matches...)}}, destinations); err != nil {
			return nil, nil, err
		}
		for i, row := range rows {
			key, err := keyText(row, keys)
			if err != nil {
				return nil, nil, err
			}
			if counts[i] > 0 || seen[key] {
				stored = append(stored, row)
			} else {
				fresh, seen[key] = append(fresh, row), true
			}
		}
	}
	return fresh, stored, nil
}

func (t *target) matchKey(columns []clause.Column, row []any, keys []int) clause.Expression {
	parts := make([]clause.Expression, len(keys))
	for i, at := range keys {
		parts[i] = clause.Expr{SQL: "? = ?", Vars: []any{columns[at], t.operand(columns[at].Name, row[at])}}
	}
	return clause.And(parts...)
}

func keyText(row []any, keys []int) (string, error) {
	var text strings.Builder
	for _, at := range keys {
		value, err := govalue.Resolve(row[at])
		if err != nil {
			return "", err
		}
		if instant, ok := value.(time.Time); ok {
			value = instant.UTC()
		}
		fmt.Fprintf(&text, "%q", fmt.Sprint(value))
	}
	return text.String(), nil
}
