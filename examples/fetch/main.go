// Fetch turns the keys that a search index ranked into full records, in that order.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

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

func run(ctx context.Context, out io.Writer, dsn string) error {
	db, err := sql.Open("arrowhouse", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, `CREATE TABLE pages ENGINE = MergeTree ORDER BY id
		AS SELECT number AS id, concat('page ', toString(id)) AS title FROM numbers(100000)`)
	if err != nil {
		return err
	}
	fetcher, err := driver.NewFetcher(ctx, db, "pages", "id")
	if err != nil {
		return err
	}

	builder := array.NewRecordBuilder(memory.DefaultAllocator, fetcher.KeySchema())
	defer builder.Release()
	builder.Field(0).(*array.Uint64Builder).AppendValues([]uint64{90210, 7, 4242}, nil)
	keys := builder.NewRecordBatch()
	defer keys.Release()

	records, err := fetcher.Fetch(ctx, keys)
	if err != nil {
		return err // a *driver.KeyError lists the keys that have no record
	}
	defer records.Release()
	fmt.Fprintln(out, records.Column(1))
	return nil
}
