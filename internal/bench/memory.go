package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"
)

// reportMemory shows that the heap does not grow with a result that is read slowly.
func (l *lab) reportMemory(w io.Writer) error {
	fmt.Fprint(w, "| Slow consumer | Rows | Time a row | Peak MiB |\n|---|--:|--:|--:|\n")
	for _, engine := range []string{native, http, "embedded"} {
		db := l.ours(engine)
		if engine == "embedded" {
			db = l.embedded()
		}
		for _, rows := range []int{l.rows(10_000_000), l.rows(100_000_000)} {
			start := time.Now()
			peak, n, err := peakHeap(func() (int, error) { return readSlowly(db, rows) })
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "| %s | %d | %s | %d |\n", engine, n, span(float64(time.Since(start))/float64(n)), peak>>20)
		}
	}
	_, err := fmt.Fprintln(w)
	return err
}

func readSlowly(db *sql.DB, count int) (n int, err error) {
	rows, err := db.Query("SELECT number, toString(number) FROM numbers(?)", count)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for dest := []any{new(uint64), new(string)}; rows.Next() && err == nil; n++ {
		if err = rows.Scan(dest...); n%100_000 == 0 {
			time.Sleep(2 * time.Millisecond)
		}
	}
	return n, errors.Join(err, rows.Err())
}
