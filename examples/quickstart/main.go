// Quickstart runs ClickHouse inside the process, and queries it with sqlx.
//
// With no arguments it loads a small table and sums it up. Given a CSV or
// Parquet file and a query, it answers that; the file is the table "data".
//
//	quickstart [-set name=value]... sales.csv 'SELECT city, sum(amount) FROM data GROUP BY city'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/jmoiron/sqlx"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, os.Args[1:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, args []string) error {
	settings := fileSettings()
	flags := flag.NewFlagSet("quickstart", flag.ContinueOnError)
	flags.Var(settings, "set", "a ClickHouse setting for reading the file, as name=value")
	if err := flags.Parse(args); err != nil {
		return err
	}
	db, err := sqlx.Open("arrowhouse", "embedded:")
	if err != nil {
		return err
	}
	defer db.Close()

	switch flags.NArg() {
	case 0:
		return sumUpTrips(ctx, out, db)
	case 2:
		return answer(ctx, out, db, flags.Arg(0), flags.Arg(1), settings)
	}
	return errors.New("usage: quickstart [-set name=value]... FILE 'SELECT ... FROM data'")
}

type trip struct {
	City string  `db:"city"`
	Km   float64 `db:"km"`
}

func sumUpTrips(ctx context.Context, out io.Writer, db *sqlx.DB) error {
	_, err := db.ExecContext(ctx, "CREATE TABLE trips (city String, km Float64) ENGINE = MergeTree ORDER BY city")
	if err != nil {
		return err
	}
	trips := []trip{{"Lisbon", 4.5}, {"Oslo", 12}, {"Lisbon", 7.25}, {"Quito", 3}}
	if _, err := db.NamedExecContext(ctx, "INSERT INTO trips (city, km) VALUES (:city, :km)", trips); err != nil {
		return err
	}
	var totals []trip
	err = db.SelectContext(ctx, &totals, "SELECT city, sum(km) AS km FROM trips GROUP BY city ORDER BY city")
	if err != nil {
		return err
	}
	for _, total := range totals {
		fmt.Fprintf(out, "%-8s %6.2f km\n", total.City, total.Km)
	}
	return nil
}
