// Package embedded enables DSNs that begin with "embedded:".
//
//	import _ "github.com/arrowhouse-go/arrowhouse/driver/embedded"
//
// It also registers the driver. At run time it needs the library libchdb,
// which the command in the folder install fetches.
package embedded

import (
	_ "github.com/arrowhouse-go/arrowhouse/driver" // registers the driver
	"github.com/arrowhouse-go/arrowhouse/driver/internal/registry"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/embedded"
)

func init() {
	registry.NewEmbedded = func(dir string, config engine.Config) (registry.Engine, error) {
		return embedded.New(embedded.Config{Config: config, Dir: dir})
	}
}
