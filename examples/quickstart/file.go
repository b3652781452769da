package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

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
		"input_format_csv_allow_cr_end_of_line":      "1",
		"input_format_csv_skip_trailing_empty_lines": "1",
		"input_format_try_infer_exponent_floats":     "1",
		"date_time_input_format":                     "basic", // 01/02/2024 stays text, and is not guessed at
	}
}

const csvAdvice = `A CSV file needs a header, then rows of as many values, with commas between and no blank lines.
For another separator: -set 'format_csv_delimiter=;'
For numbers in quotes: -set input_format_csv_try_infer_numbers_from_strings=1
For lines above the header: -set input_format_csv_skip_first_lines=2
For blank or short rows, read as NULL: -set input_format_csv_allow_variable_number_of_columns=1`

// answer loads a file as the table "data", and prints the result of a query.
func answer(ctx context.Context, out io.Writer, db *sqlx.DB, path, query string, settings settings) error {
	format, advice := "CSVWithNames", "\n"+csvAdvice
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		format, advice = "Parquet", ""
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.Size() == 0 || info.IsDir() {
		return fmt.Errorf("%s is empty, or is not a file", path)
	}
	if err := load(driver.WithSettings(ctx, settings), db, path, format); err != nil {
		return fmt.Errorf("reading %s: %w%s", path, err, advice)
	}
	if err := printRows(ctx, out, db, query); err != nil {
		var columns []string
		_ = db.SelectContext(ctx, &columns, "SELECT concat('`', name, '` ', type) FROM system.columns WHERE database = currentDatabase()")
		return fmt.Errorf("%w\nThe file was read as: %s.\nA column is a String if any value in it is not a plain number or a date such as 2024-12-31.%s",
			err, strings.Join(columns, ", "), advice)
	}
	return nil
}

// load goes through a link, because ClickHouse takes *, ? and {} in a path for a pattern.
func load(ctx context.Context, db *sqlx.DB, path, format string) error {
	dir, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "data")
	if err := os.Symlink(path, link); err != nil {
		return err
	}
	// Finding the columns would trip over blank lines at the end, which reading skips.
	lenient := driver.WithSettings(ctx, settings{"input_format_csv_allow_variable_number_of_columns": "1"})
	if _, err := db.ExecContext(lenient, "CREATE TABLE data ENGINE = MergeTree ORDER BY () EMPTY AS SELECT * FROM file(?, ?)", link, format); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "INSERT INTO data SELECT * FROM file(?, ?)", link, format)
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
			cells[i] = text(value)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return rows.Err()
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return strings.TrimSuffix(v.Format(time.DateTime+".999999999"), " 00:00:00")
	}
	return fmt.Sprint(value)
}
