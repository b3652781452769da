package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestMain(m *testing.M) { ch.Main(m) }

func TestBuiltInTable(t *testing.T) {
	var out strings.Builder
	ch.Must(t, run(t.Context(), &out, nil))
	ch.Equal(t, out.String(), "Lisbon    11.75 km\nOslo      12.00 km\nQuito      3.00 km\n")
}

func TestFiles(t *testing.T) {
	const query, want = "SELECT max(day) AS last, sum(km) AS km FROM data", "last        km\n2024-02-01  16.5\n"
	dir := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		ch.Must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	parquet := filepath.Join(dir, "trips.parquet")
	ch.Exec(t, ch.NewEngine(t, ch.Embedded).Open(t), "INSERT INTO FUNCTION file(?) SELECT toDate('2024-02-01') AS day, 16.5 AS km", parquet)
	semicolons := write("semicolons.csv", "day;km\n2024-01-15;4.5\n2024-02-01;12\n")
	for _, args := range [][]string{
		{parquet},
		{write("*{a,b}?'.csv", "day,km\n2024-01-15,4.5\n2024-02-01,12\n")},
		{write("windows.csv", "\ufeff\"day\",\"km\"\r\n\"2024-01-15\",4.5\r\n\"2024-02-01\",1.2e1\r\n\r\n")},
		{"-set", "format_csv_delimiter=;", semicolons},
	} {
		var out strings.Builder
		ch.Must(t, run(t.Context(), &out, append(args, query)))
		ch.Equal(t, out.String(), want)
	}
	ch.Fails(t, run(t.Context(), io.Discard, []string{semicolons, query}), nil, "`day;km`", "format_csv_delimiter")
	ch.Fails(t, run(t.Context(), io.Discard, []string{filepath.Join(dir, "none.csv"), query}), os.ErrNotExist)
}
