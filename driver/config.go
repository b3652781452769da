package driver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/driver/internal/registry"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/chhttp"
	"github.com/arrowhouse-go/arrowhouse/engine/native"
)

// Protocol selects an engine.
type Protocol uint8

// The protocols.
const (
	Native Protocol = iota
	HTTP
	Embedded
)

// Config is all that a DSN can say, and what only code can, such as callbacks.
// Start from [ParseDSN], or fill it in.
type Config struct {
	Protocol Protocol
	engine.Config
	// ServerConfig is for Native and HTTP.
	engine.ServerConfig
	HTTP chhttp.Options
	// Dir is for Embedded. Empty gives a scratch database.
	Dir string
}

// String says where the configuration leads. It shows no secret.
func (c Config) String() string {
	if c.Protocol == Embedded {
		return "embedded:" + c.Dir
	}
	scheme := "clickhouse"
	if c.Protocol == HTTP && c.TLS != nil {
		scheme = "https"
	} else if c.Protocol == HTTP {
		scheme = "http"
	}
	return scheme + "://" + strings.Join(c.Hosts, ",") + "/" + c.Database
}

func (c Config) newEngine() (registry.Engine, error) {
	switch c.Protocol {
	case Native:
		return native.New(native.Config{Config: c.Config, ServerConfig: c.ServerConfig})
	case HTTP:
		return chhttp.New(chhttp.Config{Config: c.Config, ServerConfig: c.ServerConfig, Options: c.HTTP})
	case Embedded:
		if registry.NewEmbedded == nil {
			return nil, errors.New(`the embedded engine is not linked in; add: import _ "github.com/arrowhouse-go/arrowhouse/driver/embedded"`)
		}
		return registry.NewEmbedded(c.Dir, c.Config)
	}
	return nil, fmt.Errorf("protocol %d is unknown", c.Protocol)
}
