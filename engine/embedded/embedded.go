// Package embedded is the engine that runs ClickHouse inside the process,
// through chDB's library libchdb. It never downloads the library.
//
// Importing it makes a program dynamically linked. It needs no cgo.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

// Config says where the data lives.
type Config struct {
	engine.Config
	// Dir holds the data, and is created if need be. Without it the engine has
	// a scratch database of its own, which Close drops. A process has either
	// scratch databases or one Dir at a time.
	Dir string
}

// Engine has every role of package engine, and is cleared for confined data.
// It is safe for concurrent use, and must be closed.
type Engine struct {
	*core.Engine
	lease *lease
}

// New returns an engine. It loads the library and opens Dir when it is first
// used, and holds them until Close.
func New(config Config) (*Engine, error) {
	if config.Dir == "" && config.Database != "" {
		return nil, errors.New("database: a scratch engine has a database of its own; name a directory to choose one")
	}
	if _, taken := config.Settings[markerSetting]; taken {
		return nil, fmt.Errorf("the embedded engine uses the setting %s itself", markerSetting)
	}
	if config.Dir != "" {
		var err error
		if config.Dir, err = filepath.Abs(config.Dir); err != nil { // before the working directory can change
			return nil, err
		}
	}
	lease := &lease{dir: config.Dir, database: config.Database}
	e, err := core.New(core.Transport{
		Name: "embedded", KeyColumn: "Settings['" + markerSetting + "']", InProcess: true, Close: lease.end,
		Dial: func(ctx context.Context, _ string) (core.Link, error) {
			return lease.dial(ctx, config.Settings["readonly"])
		},
	}, config.Config, engine.ServerConfig{Hosts: []string{""}})
	if err != nil {
		return nil, err
	}
	return &Engine{e, lease}, nil
}

// Close waits a bounded time for the kills under way. The directory is given
// up once the sessions that are still open have been closed too.
func (e *Engine) Close() error {
	e.lease.close()
	return e.Engine.Close()
}
