package main

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

// scalars has the types that chdb-go's driver scans.
var scalars = shape{"scalars", 1_000_000, `toInt64(number) AS id, toInt32(number % 100000) AS count, number / 7 AS score,
	leftPad(toString(cityHash64(number)), 30, 'x') AS name, fromUnixTimestamp64Milli(toInt64(1700000000000 + number)) AS at`,
	func() []any { return []any{new(int64), new(int32), new(float64), new(string), new(time.Time)} }}

func (l *lab) embedded() *sql.DB { return l.pool(driver.Name, "embedded:") }

func (l *lab) embeddedCases() []contest {
	return []contest{{"Scan scalar columns (embedded)", chdbGo, 4, func() (work, work, error) {
		db, definition := l.embedded(), scalars.definition(l.rows(scalars.rows))
		if _, err := db.Exec(definition); err != nil {
			return nil, nil, err
		}
		theirs, err := l.startChdbGo(definition)
		return func() (int, error) { return scalars.scan(db) }, theirs, err
	}}}
}

// startChdbGo needs a process of its own, since that driver takes the library over.
func (l *lab) startChdbGo(definition string) (work, error) {
	library, err := libpath.Find()
	if err != nil {
		return nil, err
	}
	child := exec.Command("go", "run", "./chdbgo", definition, scalars.query())
	child.Env, child.Stderr = append(os.Environ(), "CHDB_LIB_PATH="+library), os.Stderr
	requests, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := child.StdoutPipe()
	if err != nil {
		return nil, err
	}
	l.closers = append(l.closers, requests)
	answers := bufio.NewReader(output)
	return func() (n int, err error) {
		if _, err = io.WriteString(requests, "\n"); err == nil {
			_, err = fmt.Fscanln(answers, &n)
		}
		return n, err
	}, child.Start()
}
