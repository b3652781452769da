package driver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

func stopAt(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// openCities returns a scratch database with one small table.
func openCities() *sql.DB {
	db, err := sql.Open("arrowhouse", "embedded:")
	stopAt(err)
	_, err = db.Exec(`CREATE TABLE cities (name String, people UInt32) ENGINE = MergeTree ORDER BY name;
		INSERT INTO cities VALUES ('Bern', 134000), ('Oslo', 717000)`)
	stopAt(err)
	return db
}

type exampleCity struct {
	Name   string
	People int
}

func Example() {
	db, err := sql.Open("arrowhouse", "embedded:")
	stopAt(err)
	defer db.Close()
	var sum int
	stopAt(db.QueryRow("SELECT sum(number) FROM numbers(100) WHERE number IN (?)", []int{2, 40}).Scan(&sum))
	fmt.Println(sum)
	// Output: 42
}

// In a transaction, a prepared INSERT collects its rows and sends them at Commit.
func Example_batch() {
	db := openCities()
	defer db.Close()
	tx, err := db.Begin()
	stopAt(err)
	batch, err := tx.Prepare("INSERT INTO cities")
	stopAt(err)
	_, err = batch.Exec("Riga", 605000)
	stopAt(err)
	stopAt(tx.Commit())
	var count int
	stopAt(db.QueryRow("SELECT count() FROM cities").Scan(&count))
	fmt.Println(count)
	// Output: 3
}

func Example_serverError() {
	db := openCities()
	defer db.Close()
	_, err := db.Exec("SELECT * FROM towns")
	if failure, ok := errors.AsType[*engine.ServerError](err); ok {
		fmt.Println(failure.Code, failure.Name)
	}
	// Output: 60 UNKNOWN_TABLE
}

func ExampleNewConnector() {
	config, err := driver.ParseDSN("embedded:?max_threads=3")
	stopAt(err)
	config.OnKillError = func(runID string, err error) { log.Println(runID, "may still be running:", err) }
	connector, err := driver.NewConnector(config)
	stopAt(err)
	db := sql.OpenDB(connector)
	defer db.Close()
	var threads int
	stopAt(db.QueryRow("SELECT getSetting('max_threads')").Scan(&threads))
	fmt.Println(threads)
	// Output: 3
}

func ExampleSelect() {
	db := openCities()
	defer db.Close()
	for city, err := range driver.Select[exampleCity](context.Background(), db, "SELECT * FROM cities WHERE people > ?", 500_000) {
		stopAt(err)
		fmt.Println(city.Name, city.People)
	}
	// Output: Oslo 717000
}

func ExampleInsert() {
	db := openCities()
	defer db.Close()
	fmt.Println(driver.Insert(context.Background(), db, "cities", slices.Values([]exampleCity{{"Riga", 605000}, {"Graz", 302000}})))
	// Output: 2 <nil>
}

func ExampleQueryArrow() {
	db := openCities()
	defer db.Close()
	batches, err := driver.QueryArrow(context.Background(), db, "SELECT people FROM cities ORDER BY name")
	stopAt(err)
	defer batches.Release()
	for batches.Next() {
		fmt.Println(batches.RecordBatch().Column(0))
	}
	stopAt(batches.Err())
	// Output: [134000 717000]
}

func ExampleInsertArrow() {
	from, to := openCities(), openCities()
	defer from.Close()
	defer to.Close()
	batches, err := driver.QueryArrow(context.Background(), from, "SELECT * FROM cities")
	stopAt(err)
	defer batches.Release()
	fmt.Println(driver.InsertArrow(context.Background(), to, "cities", batches))
	// Output: 2 <nil>
}

func ExampleImport() {
	db := openCities()
	defer db.Close()
	result, err := driver.Import(context.Background(), db, "cities", "CSV", strings.NewReader("Riga,605000\n"))
	stopAt(err)
	fmt.Println(result.RowsAffected())
	// Output: 1 <nil>
}

func ExampleExport() {
	db := openCities()
	defer db.Close()
	_, err := driver.Export(context.Background(), db, os.Stdout, "JSONEachRow", "SELECT * FROM cities ORDER BY name")
	stopAt(err)
	// Output:
	// {"name":"Bern","people":134000}
	// {"name":"Oslo","people":717000}
}

func ExampleWithSettings() {
	db := openCities()
	defer db.Close()
	ctx := driver.WithSettings(context.Background(), map[string]string{"aggregate_functions_null_for_empty": "1"})
	var largest sql.NullInt64
	stopAt(db.QueryRowContext(ctx, "SELECT max(people) FROM cities WHERE name = 'Atlantis'").Scan(&largest))
	fmt.Println(largest.Valid)
	// Output: false
}

func ExampleWithCap() {
	db := openCities()
	defer db.Close()
	ctx := driver.WithCap(context.Background(), engine.RowCap{MaxResultRows: 10, Breaks: true})
	for _, err := range driver.Select[uint64](ctx, db, "SELECT number FROM system.numbers") {
		if errors.Is(err, runstream.ErrTruncated) {
			fmt.Println("there is more")
		}
	}
	// Output: there is more
}

func ExampleWithSummary() {
	db := openCities()
	defer db.Close()
	ctx := driver.WithSummary(context.Background(), func(s engine.Summary) { fmt.Println(s.WrittenRows, "rows written") })
	_, err := db.ExecContext(ctx, "INSERT INTO cities SELECT toString(number), 0 FROM numbers(5)")
	stopAt(err)
	// Output: 5 rows written
}

func ExampleKill() {
	db := openCities()
	defer db.Close()
	ctx := context.Background()
	rows, err := db.QueryContext(driver.WithRunID(ctx, "endless"), "SELECT number FROM system.numbers")
	stopAt(err)
	defer rows.Close()
	stopAt(driver.Kill(ctx, db, "endless"))
	for rows.Next() {
		continue // Only the run's own outcome says that it stopped.
	}
	if failure, ok := errors.AsType[*engine.ServerError](rows.Err()); ok {
		fmt.Println(failure.Name)
	}
	// Output: QUERY_WAS_CANCELLED
}
