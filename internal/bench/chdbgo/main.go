// Command chdbgo scans a table through chdb-go for each line of its input, and
// prints the number of rows. Its arguments create the table and query it.
package main

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	_ "github.com/chdb-io/chdb-go/chdb/driver"
)

func main() {
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func serve(definition, query string) error {
	dir, err := os.MkdirTemp("", "chdbgo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sql.Open("chdb", "session="+dir)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(definition); err != nil {
		return err
	}
	dest := []any{new(int64), new(int32), new(float64), new(string), new(time.Time)}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		rows, err := db.Query(query)
		if err != nil {
			return err
		}
		n := 0
		for ; rows.Next() && err == nil; n++ {
			err = rows.Scan(dest...)
		}
		if err = errors.Join(err, rows.Err(), rows.Close()); err != nil {
			return err
		}
		fmt.Println(n)
	}
	return nil
}
