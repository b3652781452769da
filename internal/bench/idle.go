package main

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
)

// idleDriver does nothing, so it measures what database/sql itself costs.
type idleDriver struct {
	rows    int
	columns []string
}

func (d idleDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d idleDriver) Open(string) (driver.Conn, error)             { return d, nil }
func (d idleDriver) Driver() driver.Driver                        { return d }
func (d idleDriver) Prepare(string) (driver.Stmt, error)          { return d, nil }
func (d idleDriver) Begin() (driver.Tx, error)                    { return d, nil }
func (idleDriver) Close() error                                   { return nil }
func (idleDriver) Commit() error                                  { return nil }
func (idleDriver) Rollback() error                                { return nil }
func (idleDriver) NumInput() int                                  { return -1 }
func (idleDriver) CheckNamedValue(*driver.NamedValue) error       { return nil }

func (idleDriver) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }

func (idleDriver) ExecContext(context.Context, []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), nil
}

func (d idleDriver) Query([]driver.Value) (driver.Rows, error) {
	return &idleRows{left: d.rows, names: d.columns}, nil
}

type idleRows struct {
	left  int
	names []string
}

func (r *idleRows) Columns() []string { return r.names }
func (*idleRows) Close() error        { return nil }

func (r *idleRows) NextRow() error {
	if r.left--; r.left < 0 {
		return io.EOF
	}
	return nil
}

// Next serves Go 1.26, where only a table of integers scans.
func (r *idleRows) Next(dest []driver.Value) error {
	for i := range dest {
		dest[i] = uint64(0)
	}
	return r.NextRow()
}
