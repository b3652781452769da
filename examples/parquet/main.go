// Parquet writes the result of a query to a Parquet file, one Arrow batch at a time.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/arrowhouse-go/arrowhouse/driver"
	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
)

func main() {
	dsn := flag.String("dsn", "embedded:", "where ClickHouse is")
	path := flag.String("o", "squares.parquet", "the file to write")
	flag.Parse()
	if err := run(context.Background(), *dsn, *path); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dsn, path string) error {
	db, err := sql.Open("arrowhouse", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	batches, err := driver.QueryArrow(ctx, db, "SELECT number AS n, toString(n * n) AS square FROM numbers(?)", 100_000)
	if err != nil {
		return err
	}
	defer batches.Release()

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	writer, err := pqarrow.NewFileWriter(batches.Schema(), file, nil, pqarrow.DefaultWriterProps())
	for err == nil && batches.Next() {
		err = writer.Write(batches.RecordBatch())
	}
	// Only a whole result gets the footer that makes the file readable.
	if err := errors.Join(err, batches.Err()); err != nil {
		return err
	}
	return writer.Close()
}
