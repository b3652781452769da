package driver_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func rowsBeforeEnd(ctx context.Context, db driver.Queryer, query string) (n int, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for rows.Next() {
		n++
	}
	return n, rows.Err()
}

// checkCapOf20 runs the query, which has a %d for its number of rows, below, at and above the cap.
func checkCapOf20(ctx context.Context, t *testing.T, db driver.Queryer, query string) {
	t.Helper()
	for _, total := range []int{0, 19, 20, 200_000} {
		n, err := rowsBeforeEnd(ctx, db, fmt.Sprintf(query, total))
		if total >= 20 {
			ch.Fails(t, err, runstream.ErrTruncated)
		} else if err != nil {
			t.Errorf("%s of %d rows: %v", query, total, err)
		}
		if n < min(total, 20) || n == 200_000 {
			t.Errorf("%s: read %d of %d rows", query, n, total)
		}
	}
}

const countUpTo = "SELECT number FROM numbers(%d)"

func TestResultLimitWhereverDeclared(t *testing.T) {
	const limit = "max_result_rows = 20, result_overflow_mode = 'break'"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		ctx, db, capped := t.Context(), e.Open(t), e.Open(t, "max_result_rows=20", "result_overflow_mode=break")
		checkCapOf20(ctx, t, capped, countUpTo)
		checkCapOf20(ctx, t, db, countUpTo+" SETTINGS "+limit)
		checkCapOf20(ctx, t, e.Open(t, "result_overflow_mode=break"), countUpTo+" SETTINGS max_result_rows = '20'")
		checkCapOf20(driver.WithCap(ctx, engine.RowCap{MaxResultRows: 20, Breaks: true}), t, db, countUpTo)
		checkCapOf20(driver.WithSettings(ctx, map[string]string{"max_result_rows": "20", "result_overflow_mode": "break"}), t, db, countUpTo)

		conn, err := db.Conn(ctx)
		ch.Must(t, err)
		defer conn.Close()
		ch.Exec(t, conn, "SET "+limit)
		checkCapOf20(ctx, t, conn, countUpTo)
		ch.Exec(t, conn, "SET max_result_rows = DEFAULT")
		for query, on := range map[string]driver.Queryer{countUpTo: conn, countUpTo + " SETTINGS max_result_rows = 0": capped} {
			n, err := rowsBeforeEnd(ctx, on, fmt.Sprintf(query, 100))
			ch.Must(t, err)
			ch.Equal(t, n, 100)
		}
		_, err = capped.Exec(fmt.Sprintf(countUpTo, 200_000))
		ch.Fails(t, err, runstream.ErrTruncated, "max_result_rows=20")
	})
}

// However a limit is spelled, a short result is never a success.
func TestNoShortResultPassesAsComplete(t *testing.T) {
	const many, limit = "SELECT number FROM numbers(200000)", " SETTINGS max_result_rows = 20, result_overflow_mode = 'break'"
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t)
		for _, query := range []string{
			"(" + many + limit + ")",
			"SELECT * FROM (" + many + limit + ")",
			"SELECT 1 WHERE 0 UNION ALL (" + many + limit + ")",
			many + limit + " UNION ALL SELECT 1 WHERE 0",
			many + " SETTINGS max_result_rows = 0x14, result_overflow_mode = 'break'",
			many + " SETTINGS max_result_rows = '1K', result_overflow_mode = 'break'",
			many + " SETTINGS max_result_bytes = 100, result_overflow_mode = 'break'",
			many + " SETTINGS max_rows_to_read = 100, read_overflow_mode = 'break', send_profile_events = 0",
		} {
			if n, err := rowsBeforeEnd(t.Context(), db, query); err == nil && n != 200_000 {
				t.Errorf("%s: %d rows and no error", query, n)
			}
		}
		ctx := driver.WithCap(t.Context(), engine.RowCap{MaxResultRows: 20, Breaks: true})
		ch.Exec(t, db, "CREATE TABLE t (n UInt64) ENGINE = Memory")
		if _, err := db.ExecContext(ctx, "INSERT INTO t "+many); err == nil {
			ch.Equal(t, ch.Get[int](t, db, "SELECT count() FROM t"), 200_000)
		}
		_, err := driver.Export(ctx, db, io.Discard, "CSV", many)
		ch.Fails(t, err, engine.ErrRejected)
	})
}

func TestOtherBreakingLimits(t *testing.T) {
	const from = " FROM numbers(200000) "
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		db := e.Open(t, "max_block_size=1000")
		for mode, query := range map[string]string{
			"read_overflow_mode":     "SELECT sum(number)" + from + "SETTINGS max_rows_to_read",
			"group_by_overflow_mode": "SELECT number, count()" + from + "GROUP BY number SETTINGS max_rows_to_group_by",
			"sort_overflow_mode":     "SELECT number" + from + "ORDER BY -number SETTINGS max_rows_to_sort",
			"distinct_overflow_mode": "SELECT DISTINCT number * 7" + from + "SETTINGS max_rows_in_distinct",
			"set_overflow_mode":      "SELECT 5 IN (SELECT number" + from + ") SETTINGS max_rows_in_set",
			"join_overflow_mode":     "SELECT count() FROM numbers(300000) a JOIN numbers(200000) b USING number SETTINGS join_algorithm = 'hash', max_rows_in_join",
			"result_overflow_mode":   "SELECT number" + from + "SETTINGS max_result_bytes",
			"timeout_overflow_mode":  "SELECT sum(sleepEachRow(0.01)) FROM numbers(40) SETTINGS max_block_size = 1, max_execution_time",
		} {
			reached, spared := "100", "100000000"
			if mode == "timeout_overflow_mode" {
				reached, spared = "0.05", "1000"
			}
			_, err := db.Exec(fmt.Sprintf("%s = %s, %s = 'break'", query, reached, mode))
			if e.Name != ch.Native {
				ch.Fails(t, err, engine.ErrRejected, mode)
				continue
			}
			ch.Fails(t, err, runstream.ErrTruncated, mode)
			ch.Exec(t, db, fmt.Sprintf("%s = %s, %s = 'break'", query, spared, mode))
		}
	})
}

func TestLimitsOfTheUsersProfile(t *testing.T) {
	server := ch.New(t)
	server.AddUsers(t, `<profiles>
		<capped><max_result_rows>20</max_result_rows><result_overflow_mode>break</result_overflow_mode><readonly>1</readonly></capped>
		<unlocked><max_result_rows>20</max_result_rows><result_overflow_mode>break</result_overflow_mode></unlocked>
		<tiny><max_result_rows>1</max_result_rows><result_overflow_mode>break</result_overflow_mode><max_block_size>1</max_block_size></tiny>
		<brief><max_rows_to_read>5000</max_rows_to_read><read_overflow_mode>break</read_overflow_mode></brief>
		</profiles><users>
		<capped><password/><profile>capped</profile></capped>
		<tiny><password/><profile>tiny</profile></tiny>
		<brief><password/><profile>brief</profile></brief>
		</users>`)
	checkCapOf20(t.Context(), t, ch.Open(t, ch.WithKeys(server.HTTPDSN(), "profile=unlocked")), countUpTo)
	for dsn, want := range map[string]error{server.NativeDSN(): runstream.ErrTruncated, server.HTTPDSN(): engine.ErrRejected} {
		as := func(user string) *sql.DB { return ch.Open(t, ch.WithKeys(dsn, "username="+user)) }
		checkCapOf20(t.Context(), t, as("capped"), countUpTo)
		_, err := as("tiny").Exec("SELECT number FROM numbers(100)")
		ch.Fails(t, err, runstream.ErrTruncated)
		_, err = as("brief").Exec("SELECT sum(number) FROM numbers(200000)")
		ch.Fails(t, err, want)

		conn, err := as("default").Conn(t.Context())
		ch.Must(t, err)
		if _, err = conn.ExecContext(t.Context(), "SET profile = 'capped'"); err == nil {
			_, err = conn.ExecContext(t.Context(), "SELECT number FROM numbers(200000)")
		}
		ch.Fails(t, err, want)
		conn.Close()
	}
}
