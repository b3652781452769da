// Package chhttp is the engine for ClickHouse's HTTP interface.
//
// It delivers Arrow or any format of the server's. It follows no redirect, and
// opens a session on the server only once a statement needs one.
package chhttp

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

// Config says which servers to use, and how.
type Config struct {
	engine.Config
	engine.ServerConfig
	Options
}

// Options are the settings that only HTTP has.
type Options struct {
	// Path is where a reverse proxy serves ClickHouse.
	Path string
	// Proxy chooses a forward proxy. Nil is http.ProxyFromEnvironment.
	Proxy func(*http.Request) (*url.URL, error)
	// Client replaces the engine's own, and with it Proxy, Dial and all of TLS
	// but the choice of https. Its redirect policy is ignored.
	Client *http.Client
}

// Engine has every role of package engine. It is safe for concurrent use, and
// must be closed.
type Engine struct{ *core.Engine }

// New returns an engine. It connects when it is first used.
func New(config Config) (*Engine, error) {
	if _, known := codecs[config.Compression]; !known && config.Compression != "" {
		return nil, fmt.Errorf("compress: HTTP takes none, lz4, lz4hc, zstd, gzip, deflate or br, not %q", config.Compression)
	}
	e, err := core.New(core.Transport{
		Name: "HTTP", KeyColumn: "query_id",
		Dial: func(ctx context.Context, host string) (core.Link, error) { return dial(ctx, &config, host) },
	}, config.Config, config.ServerConfig)
	if err != nil {
		return nil, err
	}
	return &Engine{e}, nil
}
