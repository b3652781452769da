//go:build !((linux || darwin) && (amd64 || arm64) && !android && !ios)

package libchdb

import (
	"fmt"
	"runtime"
)

func open() (*library, error) {
	return nil, fmt.Errorf("libchdb exists only for Linux and macOS on amd64 and arm64, not for %s/%s: "+
		"connect to a ClickHouse server instead", runtime.GOOS, runtime.GOARCH)
}
