package gormdialect

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

var errReturning = unsupported("ClickHouse has no RETURNING")

// waitForMutation makes a change visible on every replica when its statement returns.
var waitForMutation = map[string]string{"mutations_sync": "2", "lightweight_deletes_sync": "2"}

func buildAlterUpdate(c clause.Clause, b clause.Builder) {
	_, _ = b.WriteString("ALTER TABLE ")
	c.Expression.Build(b)
	_, _ = b.WriteString(" UPDATE")
}

// mutating lets one of GORM's callbacks gather the clauses of an update or
// delete, and takes over when it goes to run them.
func mutating(gather func(*gorm.DB)) func(*gorm.DB) {
	return func(db *gorm.DB) {
		stmt, pool := db.Statement, db.Statement.ConnPool
		if stmt.SQL.Len() == 0 {
			stmt.ConnPool = mutator{pool, stmt}
			defer func() { stmt.ConnPool = pool }()
		}
		gather(db)
	}
}

type mutator struct {
	gorm.ConnPool
	stmt *gorm.Statement
}

func (m mutator) ExecContext(_ context.Context, gathered string, _ ...any) (sql.Result, error) {
	clauses := m.stmt.Clauses
	if _, ok := clauses["RETURNING"]; ok {
		return nil, errReturning
	}
	if from, _ := clauses["FROM"].Expression.(clause.From); len(from.Tables)+len(from.Joins)+len(m.stmt.Joins) > 0 {
		return nil, unsupported("an update or delete cannot join tables; use a subquery")
	}
	t, err := lookUpTarget(m.stmt, unprepared(m.ConnPool))
	if err != nil {
		return nil, err
	}
	var set clause.Set
	if !strings.HasPrefix(gathered, "DELETE") { // which may carry the SET of an earlier soft delete
		if set, _ = clauses["SET"].Expression.(clause.Set); len(set) == 0 {
			return nil, unsupported("an update needs a clause.Set")
		}
	}
	where, _ := clauses["WHERE"].Expression.(clause.Where)
	limit, _ := clauses["LIMIT"].Expression.(clause.Limit)
	if limit.Offset > 0 {
		return nil, unsupported("an update or delete cannot have an offset")
	}
	m.stmt.SQL.Reset() // so that the log shows what ran
	m.stmt.Vars = nil
	changed, err := t.mutate(m.stmt, set, where, limit.Limit)
	return sqldriver.RowsAffected(changed), err
}

// target is the table that a statement changes.
type target struct {
	origin  *gorm.Statement
	pool    gorm.ConnPool
	columns map[string]storedColumn
}

func lookUpTarget(stmt *gorm.Statement, pool gorm.ConnPool) (*target, error) {
	columns, err := storedColumns(stmt.Context, pool, stmt)
	t := &target{origin: stmt, pool: pool, columns: map[string]storedColumn{}}
	for _, column := range columns {
		t.columns[column.name] = column
	}
	return t, err
}

func (t *target) newStatement() *gorm.Statement {
	o := t.origin
	return &gorm.Statement{DB: o.DB, Context: o.Context, Schema: o.Schema, Table: o.Table, TableExpr: o.TableExpr}
}

// parameter is a value that the driver checks against a type. The server would
// wrap a literal that does not fit.
type parameter struct {
	column storedColumn
	value  any
}

var plainName = regexp.MustCompile(`^[A-Za-z]\w*$`)

func (p parameter) Build(b clause.Builder) {
	stmt := b.(*gorm.Statement)
	name := p.column.name // for the driver's errors to show
	if !plainName.MatchString(name) {
		name = "value"
	}
	name += "_" + strconv.Itoa(len(stmt.Vars))
	fmt.Fprintf(&stmt.SQL, "{%s:%s}", name, p.column.typeName)
	stmt.Vars = append(stmt.Vars, sql.Named(name, p.value))
}

// operand returns value as the named column would store it.
func (t *target) operand(name string, value any) clause.Expression {
	column, known := t.columns[name]
	switch {
	case value == any(columnDefault):
		return clause.Expr{SQL: column.defaultOrZero()}
	case isSQL(value) || !known:
		return clause.Expr{SQL: "?", Vars: []any{value}}
	case isNull(value) && !column.acceptsNull():
		return clause.Expr{SQL: column.defaultOrZero()} // as in an INSERT
	}
	return parameter{column, value}
}

// mutate writes a statement into stmt and runs it: an update, or a delete if
// set is nil. It returns the number of rows that matched just before.
func (t *target) mutate(stmt *gorm.Statement, set clause.Set, where clause.Where, limit *int) (int64, error) {
	if len(where.Exprs) == 0 {
		where.Exprs = []clause.Expression{clause.Expr{SQL: "1"}}
	}
	changes, matched, err := t.rehearse(set, where)
	switch {
	case err != nil:
		return 0, err
	case limit != nil && *limit >= 0 && matched > int64(*limit):
		return 0, unsupported("an update or delete cannot stop at a limit, and %d rows match", matched)
	case matched == 0 || set != nil && changes == nil:
		return matched, nil
	case set == nil:
		clause.Expr{SQL: "DELETE FROM ?", Vars: []any{currentTable}}.Build(stmt)
	default:
		clause.Expr{SQL: "ALTER TABLE ? UPDATE ", Vars: []any{currentTable}}.Build(stmt)
		changes.Build(stmt)
	}
	stmt.SQL.WriteString(" WHERE ")
	where.Build(stmt)
	if _, err := t.pool.ExecContext(driver.WithSettings(stmt.Context, waitForMutation), stmt.SQL.String(), stmt.Vars...); err != nil {
		return 0, err
	}
	return matched, nil
}

var currentTable = clause.Table{Name: clause.CurrentTable}

// rehearse counts the rows that match, and evaluates the assignments on them,
// because a mutation that fails stays queued and blocks all later ones. It
// drops assignments that leave a key column as it is, such as those of Save.
func (t *target) rehearse(set clause.Set, where clause.Where) (changes clause.Set, matched int64, err error) {
	trial := t.newStatement()
	trial.SQL.WriteString("SELECT count()")
	destinations, differing := []any{&matched}, make([]uint64, len(set))
	for i, assignment := range set {
		column := t.columns[assignment.Column.Name]
		value := t.operand(assignment.Column.Name, assignment.Value)
		if !column.inKey {
			changes = append(changes, clause.Assignment{Column: assignment.Column, Value: value})
		}
		switch {
		case column.inKey: // in arrays, NULL equals NULL
			clause.Expr{SQL: ", countIf([?] != [?])", Vars: []any{assignment.Column, value}}.Build(trial)
		case isSQL(assignment.Value) && column.typeName != "": // never true, but it must be computed
			clause.Expr{SQL: ", countIf(empty(toString(tuple(" + column.castFunction() + "(?, ?)))))", Vars: []any{value, column.typeName}}.Build(trial)
		default:
			continue
		}
		destinations = append(destinations, &differing[i])
	}
	if err := t.scanRow(trial, where, destinations); err != nil {
		return nil, 0, err
	}
	for i, rows := range differing {
		if rows > 0 {
			return nil, 0, unsupported("ClickHouse cannot change column %q, which is in the table's sorting or partition key", set[i].Column.Name)
		}
	}
	return changes, matched, nil
}

// scanRow completes a SELECT of aggregates over the table, and runs it.
func (t *target) scanRow(stmt *gorm.Statement, where clause.Where, destinations []any) error {
	clause.Expr{SQL: " FROM ? WHERE ", Vars: []any{currentTable}}.Build(stmt)
	if where.Build(stmt); stmt.Error != nil {
		return stmt.Error
	}
	return t.pool.QueryRowContext(stmt.Context, stmt.SQL.String(), stmt.Vars...).Scan(destinations...)
}
