// Package native is the engine for ClickHouse's TCP protocol.
//
// It delivers Arrow only. It alone carries totals and extremes, and sees every
// limit that cuts a result short.
package native

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/compress"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

// Config says which servers to use, and how.
type Config struct {
	engine.Config
	engine.ServerConfig
}

// Engine has every role of package engine. It is safe for concurrent use, and
// must be closed.
type Engine struct{ *core.Engine }

var methods = map[string]compress.Method{
	"none": compress.None, "lz4": compress.LZ4, "lz4hc": compress.LZ4HC, "zstd": compress.ZSTD,
}

// New returns an engine. It connects when it is first used.
func New(config Config) (*Engine, error) {
	if _, known := methods[config.Compression]; !known && config.Compression != "" {
		return nil, fmt.Errorf("compress: the native protocol takes none, lz4, lz4hc or zstd, not %q", config.Compression)
	}
	e, err := core.New(core.Transport{
		Name: "native", KeyColumn: "query_id", Packets: true,
		Dial: func(ctx context.Context, host string) (core.Link, error) { return dial(ctx, &config, host) },
	}, config.Config, config.ServerConfig)
	if err != nil {
		return nil, err
	}
	return &Engine{e}, nil
}
