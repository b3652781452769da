// Bulkload streams rows from an iterator into a table, in bounded memory.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
)

func main() {
	dsn := flag.String("dsn", "embedded:", "where ClickHouse is")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *dsn); err != nil {
		log.Fatal(err)
	}
}

type reading struct {
	Sensor int
	At     time.Time
	Value  float64
}

func readings(yield func(reading) bool) {
	start := time.Now()
	for i := range 200_000 {
		if !yield(reading{Sensor: i % 100, At: start.Add(time.Duration(i) * time.Millisecond), Value: float64(i % 2)}) {
			return
		}
	}
}

func run(ctx context.Context, out io.Writer, dsn string) error {
	db, err := sql.Open("arrowhouse", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, "CREATE TABLE readings (sensor UInt8, at DateTime64(3), value Float64) ENGINE = MergeTree ORDER BY (sensor, at)")
	if err != nil {
		return err
	}
	loaded, err := driver.Insert(ctx, db, "readings", readings)
	if err != nil {
		return err
	}
	var mean float64
	if err := db.QueryRowContext(ctx, "SELECT avg(value) FROM readings").Scan(&mean); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d rows, mean %v\n", loaded, mean)
	return nil
}
