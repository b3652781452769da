package driver

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"iter"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/rows"
)

// Queryer is a *sql.DB, *sql.Conn or *sql.Tx of this driver, or sqlx's.
type Queryer interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

var errForeign = errors.New("the database handle does not lead to the arrowhouse driver")

// capture runs a query and takes its frames. Closing the result frees the connection.
func capture(ctx context.Context, db Queryer, query string, args []any) (*rows.Cursor, io.Closer, error) {
	var task conn.Capture
	holder, err := db.QueryContext(conn.WithTask(ctx, &task), query, args...)
	if err != nil {
		return nil, nil, err
	}
	if !task.Reached() {
		holder.Close()
		return nil, nil, errForeign
	}
	return task.Cursor, holder, nil
}

// Select runs a query each time that it is ranged over, and yields its rows.
//
// T is a struct, or a pointer to one, with a field for each column: by `db` or
// `ch` tag, or by name in any case and without underscores. For one column, T
// may be its value. An error comes last, with a zero T. Stopping early kills
// the run.
func Select[T any](ctx context.Context, db Queryer, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := selectInto(ctx, db, query, args, yield); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

func selectInto[T any](ctx context.Context, db Queryer, query string, args []any, yield func(T, error) bool) error {
	cursor, holder, err := capture(ctx, db, query, args)
	if err != nil {
		return err
	}
	defer holder.Close()
	result, err := rows.Open(cursor)
	if err != nil {
		return err
	}
	defer result.Close()
	return rows.Typed(result, yield)
}
