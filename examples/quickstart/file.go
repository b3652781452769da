package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/jmoiron/sqlx"

	"github.com/arrowhouse-go/arrowhouse/driver"
)

// settings are ClickHouse settings, and the value of the flag -set.
type settings map[string]string

func (settings) String() string { return "" }

func (s settings) Set(pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("want name=value")
	}
	s[name] = value
	return nil
}

func fileSettings() settings {
	return settings{
		"input_format_csv_skip_trailing_empty_lines": "1",
	}
}

// loadFile copies a file into the table "data". ClickHouse finds its columns.
func loadFile(ctx context.Context, db *sqlx.DB, path string, settings settings) error {
	format := "CSVWithNames"
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		format = "Parquet"
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// ClickHouse reads *, ? and {} in a path as a pattern, so it gets the open file's own name.
	_, err = db.ExecContext(driver.WithSettings(ctx, settings),
		"CREATE TABLE data ENGINE = Log AS SELECT * FROM file(?, ?)", fmt.Sprintf("/dev/fd/%d", file.Fd()), format)
	return err
}

func printRows(ctx context.Context, out io.Writer, db *sqlx.DB, query string) error {
	rows, err := db.QueryxContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, strings.Join(names, "\t"))
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return err
		}
		cells := make([]string, len(values))
		for i, value := range values {
			if cells[i] = "NULL"; value != nil {
				cells[i] = fmt.Sprint(value)
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return rows.Err()
}
