package driver

import (
	"context"
	"database/sql"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Execer is a *sql.DB, *sql.Conn or *sql.Tx of this driver, or sqlx's.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

func perform(ctx context.Context, db Execer, task conn.Task, query string, args ...any) (sql.Result, error) {
	result, err := db.ExecContext(conn.WithTask(ctx, task), query, args...)
	if err == nil && !task.Reached() {
		return nil, errForeign
	}
	return result, err
}

func insertInto(table string) string { return "INSERT INTO " + sqltext.QuoteTable(table) }

func load(ctx context.Context, db Execer, table string, task conn.Task) (int64, error) {
	result, err := perform(ctx, db, task, insertInto(table))
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Insert streams rows into a table, which is "name" or "database.name", and
// returns their number. It runs at once, also in a transaction.
//
// T is as for [Select]. A column without a field gets its DEFAULT, and a field
// without a column is an error. If Insert fails after it has begun to send,
// the error says that earlier blocks may be stored. rows runs on the caller's
// goroutine, and must not use the same Conn or Tx.
func Insert[T any](ctx context.Context, db Execer, table string, rows iter.Seq[T]) (int64, error) {
	return load(ctx, db, table, &conn.Load[T]{Rows: rows})
}

// InsertArrow is [Insert] for Arrow batches from any producer. Their columns
// go by name. The reader stays the caller's to release.
func InsertArrow(ctx context.Context, db Execer, table string, batches array.RecordReader) (int64, error) {
	return load(ctx, db, table, &conn.LoadArrow{Batches: batches})
}

// Export writes the result of a query to w in a ClickHouse format such as CSV
// or Parquet, and returns the number of bytes. After an error, what w holds is
// not the whole result. The native engine rejects every format but ArrowStream.
func Export(ctx context.Context, db Execer, w io.Writer, format, query string, args ...any) (int64, error) {
	task := &conn.Export{Format: format, Writer: w}
	_, err := perform(ctx, db, task, query, args...)
	return task.Written, err
}

// Import inserts data in a ClickHouse format, which the server parses. The
// result has the server's count of rows. The native engine rejects it.
func Import(ctx context.Context, db Execer, table, format string, r io.Reader) (sql.Result, error) {
	return perform(ctx, db, &conn.Import{Format: format, Reader: r}, insertInto(table))
}
