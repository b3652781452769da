// Package registry lets the blank import of driver/embedded supply its engine,
// so that package driver itself does not link the dynamic loader.
package registry

import (
	"io"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// Engine is an engine that its connector closes.
type Engine interface {
	engine.DeliveryI
	io.Closer
}

// NewEmbedded is nil unless driver/embedded is imported.
var NewEmbedded func(dir string, config engine.Config) (Engine, error)
