package compat

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/XSAM/otelsql"

	"github.com/arrowhouse-go/arrowhouse/driver"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestOtelsql(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db, err := otelsql.Open(driver.Name, e.DSN)
		ch.Must(t, err)
		defer db.Close()
		checkWrapped(t, db)
		ch.Equal(t, ch.Get[[]string](t, db, "SELECT ?", []string{"a"}), []string{"a"})
	})
}

func TestBareWrapper(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		connector, err := driver.Driver{}.OpenConnector(e.DSN)
		ch.Must(t, err)
		defer connector.(io.Closer).Close()
		db := sql.OpenDB(bareConnector{connector})
		defer db.Close()
		checkWrapped(t, db)
	})
}

// These types hide every optional interface but the two that carry a context,
// so database/sql prepares each statement and reads rows through Next.
type (
	bareConnector struct{ sqldriver.Connector }
	bareConn      struct{ sqldriver.Conn }
	bareStmt      struct{ sqldriver.Stmt }
	bareRows      struct{ sqldriver.Rows }
)

func (c bareConnector) Driver() sqldriver.Driver {
	return struct{ sqldriver.Driver }{c.Connector.Driver()}
}

func (c bareConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	return bareConn{conn}, err
}

func (c bareConn) Prepare(query string) (sqldriver.Stmt, error) {
	stmt, err := c.Conn.Prepare(query)
	return bareStmt{stmt}, err
}

func (s bareStmt) ExecContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	return s.Stmt.(sqldriver.StmtExecContext).ExecContext(ctx, args)
}

func (s bareStmt) QueryContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	rows, err := s.Stmt.(sqldriver.StmtQueryContext).QueryContext(ctx, args)
	return bareRows{rows}, err
}

func checkWrapped(t *testing.T, db *sql.DB) {
	type pair struct {
		N    int
		Text string
	}
	ctx, want := t.Context(), []pair{{1, "a"}, {2, "b"}}
	ch.Exec(t, db, "CREATE TABLE pairs (n Int32, text String) ENGINE = Memory")
	_, err := driver.Insert(ctx, db, "pairs", slices.Values(want[:1]))
	ch.Must(t, err)
	tx, err := db.Begin()
	ch.Must(t, err)
	_, err = driver.Insert(ctx, tx, "pairs", slices.Values(want[1:]))
	ch.Must(t, err)
	ch.Must(t, tx.Commit())

	const query = "SELECT n, text FROM pairs WHERE n >= ? ORDER BY n"
	var selected []pair
	for p, err := range driver.Select[pair](ctx, db, query, 1) {
		ch.Must(t, err)
		selected = append(selected, p)
	}
	ch.Equal(t, selected, want)
	var scanned pair
	ch.Must(t, db.QueryRow(query, 2).Scan(&scanned.N, &scanned.Text))
	ch.Equal(t, scanned, want[1])

	batches, err := driver.QueryArrow(ctx, db, query, 1)
	ch.Must(t, err)
	copied, err := driver.InsertArrow(ctx, db, "pairs", batches)
	batches.Release()
	ch.Must(t, err)
	ch.Equal(t, copied, 2)

	ch.SameOutcomes(t, db, func(ctx context.Context, query string) (last error) {
		for _, last = range driver.Select[uint64](ctx, db, query) {
		}
		return last
	})

	runID, ended := strings.ReplaceAll(t.Name(), "/", "-"), make(chan error, 1)
	go func() {
		_, err := db.ExecContext(driver.WithRunID(ctx, runID), "SELECT sleepEachRow(0.01) FROM numbers(6000) SETTINGS max_block_size = 1")
		ended <- err
	}()
	ch.Eventually(t, "the run ends", func() bool {
		ch.Must(t, driver.Kill(ctx, db, runID))
		return len(ended) > 0
	})
	ch.Fails(t, <-ended, nil, "QUERY_WAS_CANCELLED")
}
