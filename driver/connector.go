package driver

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/engine"
)

// Connector is for sql.OpenDB. It holds its engine open until the DB is closed,
// also while the pool is empty.
type Connector struct {
	engine  engine.DeliveryI
	factory *conn.Factory
	// owned is the engine, if the connector made it.
	owned io.Closer
}

// NewConnector makes the engine that config describes. It connects to nothing.
func NewConnector(config Config) (*Connector, error) {
	e, err := config.newEngine()
	if err != nil {
		return nil, err
	}
	return &Connector{engine: e, factory: conn.NewFactory(e, config.Config), owned: e}, nil
}

// ConnectorFor returns a connector over any engine, which stays the caller's
// to close. onKillError hears of each call of the engine's Kill that fails;
// nil logs through slog.
func ConnectorFor(e engine.DeliveryI, onKillError func(runID string, err error)) *Connector {
	return &Connector{engine: e, factory: conn.NewFactory(e, engine.Config{OnKillError: onKillError})}
}

// Connect implements driver.Connector.
func (c *Connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.factory.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return opened, nil
}

// Driver implements driver.Connector.
func (c *Connector) Driver() driver.Driver { return Driver{c} }

// Engine returns the engine, for direct use of the contract.
func (c *Connector) Engine() engine.DeliveryI { return c.engine }

// Close waits a bounded time for the kills under way. sql.DB.Close calls it.
func (c *Connector) Close() error {
	c.factory.Wait()
	if c.owned == nil {
		return nil
	}
	return c.owned.Close()
}
