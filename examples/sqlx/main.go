// Sqlx writes a batch of structs with named arguments, and reads some back.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/jmoiron/sqlx"

	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
)

func main() {
	dsn := flag.String("dsn", "embedded:", "where ClickHouse is")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *dsn); err != nil {
		log.Fatal(err)
	}
}

type book struct {
	ID    uint32   `db:"id"`
	Title string   `db:"title"`
	Tags  []string `db:"tags"`
}

func run(ctx context.Context, out io.Writer, dsn string) error {
	db, err := sqlx.ConnectContext(ctx, "arrowhouse", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE books (id UInt32, title String, tags Array(String)) ENGINE = MergeTree ORDER BY id"); err != nil {
		return err
	}
	books := []book{{1, "Emma", []string{"novel"}}, {2, "Walden", nil}, {3, "Ulysses", []string{"novel", "long"}}}
	if _, err := db.NamedExecContext(ctx, "INSERT INTO books (id, title, tags) VALUES (:id, :title, :tags)", books); err != nil {
		return err
	}
	var found []book // A slice binds as it is, without sqlx.In.
	if err := db.SelectContext(ctx, &found, "SELECT * FROM books WHERE id IN (?) ORDER BY id", []int{1, 3}); err != nil {
		return err
	}
	fmt.Fprintln(out, found)
	return nil
}
