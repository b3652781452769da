// Package driver is a database/sql driver for ClickHouse, named "arrowhouse".
//
//	db, err := sql.Open("arrowhouse", "clickhouse://user:secret@host:9000/db")
//
// A DSN that begins with http:// or https:// uses HTTP. One that begins with
// embedded: runs ClickHouse in the process, and needs a blank import of
// package driver/embedded.
//
// Options such as [WithSettings] travel in a call's context. [Select],
// [QueryArrow], [Insert] and [InsertArrow] skip database/sql's row loop.
// Errors match those of packages engine and runstream.
package driver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// Name is the name under which the driver is registered.
const Name = "arrowhouse"

// ErrNotRolledBack is what Rollback returns when a statement of the
// transaction may already have changed something.
var ErrNotRolledBack = conn.ErrNotRolledBack

// Tuple is an argument that is a tuple, where a []any of like values would be an array.
type Tuple = govalue.Tuple

func init() { sql.Register(Name, Driver{}) }

// Driver is the driver.Driver, for libraries that wrap one.
type Driver struct {
	// connector is set on what [Connector.Driver] returns.
	connector *Connector
}

// OpenConnector parses a DSN. It connects to nothing.
func (Driver) OpenConnector(dsn string) (driver.Connector, error) {
	config, err := ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	return NewConnector(config)
}

// Open returns a connection with an engine to itself. database/sql uses
// OpenConnector, whose connections share one.
func (d Driver) Open(dsn string) (driver.Conn, error) {
	opened, err := d.OpenConnector(dsn)
	if err != nil {
		return nil, err
	}
	connector := opened.(*Connector)
	c, err := connector.factory.Connect(context.Background())
	if err != nil {
		connector.Close()
		return nil, err
	}
	return soleConn{c, connector}, nil
}

type soleConn struct {
	*conn.Conn
	connector *Connector
}

func (c soleConn) Close() error { return errors.Join(c.Conn.Close(), c.connector.Close()) }
