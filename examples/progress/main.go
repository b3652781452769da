// Progress runs a long query under a progress bar. Ctrl-C stops ClickHouse's
// work, and not only this program.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/driver"
	_ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func main() {
	dsn := flag.String("dsn", "embedded:", "where ClickHouse is")
	rows := flag.Uint64("rows", 10_000_000_000, "how many numbers to hash")
	flag.Parse()
	if err := run(os.Stdout, *dsn, *rows); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, dsn string, rows uint64) error {
	db, err := sql.Open("arrowhouse", dsn)
	if err != nil {
		return err
	}
	defer db.Close() // which waits for the kill

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx = driver.WithProgress(ctx, func(p runstream.Progress) {
		percent := 100 * p.ReadRows / max(p.TotalRowsToRead, p.ReadRows, 1)
		fmt.Fprintf(out, "\r[%-50s] %3d%%", strings.Repeat("#", int(percent/2)), percent)
	})
	var sum uint64
	err = db.QueryRowContext(ctx, "SELECT sum(cityHash64(number)) FROM numbers(?)", rows).Scan(&sum)
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(out, "\nstopped")
		return nil
	} else if err != nil {
		return err
	}
	fmt.Fprintln(out, "\nsum:", sum)
	return nil
}
