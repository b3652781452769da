// Package gormdialect is a GORM dialect for ClickHouse, on the arrowhouse driver.
//
//	db, err := gorm.Open(gormdialect.Open("clickhouse://host:9000/db"))
//
// ClickHouse has no unique keys, no generated keys and no count of changed
// rows, all of which GORM relies on. The dialect makes up for each with a query
// before the write.
package gormdialect

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Config says where the database is.
type Config struct {
	// DSN is used if Conn is nil.
	DSN string
	// Conn is a pool of the arrowhouse driver, such as a *sql.DB.
	Conn gorm.ConnPool
}

// Open returns the dialect for a DSN.
func Open(dsn string) gorm.Dialector { return New(Config{DSN: dsn}) }

// New returns the dialect for a DSN or an open pool.
func New(config Config) gorm.Dialector {
	return &dialect{config: config, upserting: make(chan struct{}, 1)}
}

type dialect struct {
	config Config
	// upserting is held from the look-up of keys until their rows are stored.
	upserting chan struct{}
}

// unsupported returns an error that matches errors.ErrUnsupported.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// Name is what data types of other packages look for.
func (*dialect) Name() string { return "clickhouse" }

// Apply makes the times that GORM puts in a model equal to those stored.
func (*dialect) Apply(config *gorm.Config) error {
	if config.NowFunc == nil {
		config.NowFunc = func() time.Time { return time.Now().Truncate(time.Microsecond) }
	}
	return nil
}

func (d *dialect) Initialize(db *gorm.DB) error {
	if db.ConnPool = d.config.Conn; db.ConnPool == nil {
		pool, err := sql.Open(driver.Name, d.config.DSN)
		if err != nil {
			return err
		}
		db.ConnPool = pool
	}
	db.DisableForeignKeyConstraintWhenMigrating = true
	db.ClauseBuilders["UPDATE"] = buildAlterUpdate
	db.ClauseBuilders["SET"] = func(c clause.Clause, b clause.Builder) { c.Expression.Build(b) }
	db.ClauseBuilders["FOR"] = func(_ clause.Clause, b clause.Builder) { _ = b.AddError(unsupported("ClickHouse cannot lock rows")) }

	config := &callbacks.Config{}
	callbacks.RegisterDefaultCallbacks(db, config)
	all := db.Callback()
	const finish = "gorm:commit_or_rollback_transaction"
	return errors.Join(
		all.Create().Replace("gorm:create", d.create),
		all.Query().Replace("gorm:query", query),
		all.Row().Replace("gorm:row", rowQuery),
		all.Update().Replace("gorm:update", mutating(callbacks.Update(config))),
		all.Delete().Replace("gorm:delete", mutating(callbacks.Delete(config))),
		all.Create().Replace(finish, finishTransaction),
		all.Update().Replace(finish, finishTransaction),
		all.Delete().Replace(finish, finishTransaction),
	)
}

// finishTransaction keeps the cause of a failure matchable, which GORM would
// flatten to text when the rollback fails too.
func finishTransaction(db *gorm.DB) {
	cause := db.Error
	if cause == nil {
		callbacks.CommitOrRollbackTransaction(db)
		return
	}
	rollback := &gorm.DB{Config: db.Config, Statement: db.Statement}
	if _, started := db.InstanceGet("gorm:started_transaction"); started {
		if rollback.Rollback(); errors.Is(rollback.Error, driver.ErrNotRolledBack) {
			db.Error = fmt.Errorf("%w; %w", cause, rollback.Error)
		}
		db.Statement.ConnPool = db.ConnPool
	}
}

// SavePoint lets transactions nest, as CreateInBatches does inside one.
func (*dialect) SavePoint(*gorm.DB, string) error { return nil }

func (*dialect) RollbackTo(*gorm.DB, string) error { return driver.ErrNotRolledBack }

func (*dialect) BindVarTo(w clause.Writer, _ *gorm.Statement, _ any) { _ = w.WriteByte('?') }

func (*dialect) QuoteTo(w clause.Writer, name string) {
	if name != "*" {
		name = sqltext.QuoteTable(name)
	}
	_, _ = w.WriteString(name)
}

// Explain writes the arguments into a statement, for logs and for CreateView.
func (*dialect) Explain(query string, vars ...any) string {
	var text []byte
	lexer, from := sqltext.Lex(query), 0
	for tok := lexer.Next(); tok.Kind != sqltext.End && len(vars) > 0; tok = lexer.Next() {
		value := vars[0]
		if named, ok := value.(sql.NamedArg); ok && strings.HasPrefix(tok.Text, "{"+named.Name+":") {
			value = named.Value
		} else if ok || tok.Kind != sqltext.Question {
			continue
		}
		if literal, err := govalue.AppendLiteral(nil, value); err == nil {
			if text = append(text, query[from:tok.Pos]...); strings.HasSuffix(query[:tok.Pos], "-") {
				text = append(text, ' ') // two minus signs would start a comment
			}
			text, from = append(text, literal...), tok.End()
		}
		vars = vars[1:]
	}
	return string(append(text, query[from:]...))
}
