// Package install fetches libchdb into the user's cache folder.
//
// chDB's makers publish the library in npm packages, and the npm client does the download, so the
// user's mirror and proxy settings apply. The archive for linux/amd64 is checked against a hash
// pinned here. No hash is pinned for linux/arm64, darwin/amd64 and darwin/arm64: those are checked
// against the hash that npm reports from the registry's metadata, which catches a damaged download
// but not a dishonest registry.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

// release is the npm package for one platform.
type release struct {
	name      string
	integrity string // in npm's notation; empty where none is pinned
}

func (r release) spec() string { return r.name + "@" + libpath.Version }

var releases = map[string]release{
	"linux/amd64": {
		name:      "@chdb/lib-linux-x64-gnu",
		integrity: "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
	},
	"linux/arm64":  {name: "@chdb/lib-linux-arm64-gnu"},
	"darwin/amd64": {name: "@chdb/lib-darwin-x64"},
	"darwin/arm64": {name: "@chdb/lib-darwin-arm64"},
}

// Ensure returns the path of the library that the driver would load, calling [Pinned] if there is none.
func Ensure(ctx context.Context) (string, error) {
	path, err := libpath.Find()
	if errors.Is(err, libpath.ErrNotFound) {
		return Pinned(ctx)
	}
	return path, err
}

// Pinned returns the path of release [libpath.Version] in the cache folder, downloading it if need
// be. Processes that call it at the same time share one download.
func Pinned(ctx context.Context) (string, error) {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	rel, ok := releases[platform]
	if !ok {
		return "", fmt.Errorf("libchdb is not published for %s: connect to a ClickHouse server instead", platform)
	}
	path, err := libpath.Cached()
	if err != nil {
		return "", err
	}
	if err := install(ctx, rel, path); err != nil {
		return "", fmt.Errorf("install libchdb: %w", err)
	}
	return path, nil
}

func install(ctx context.Context, rel release, path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); err == nil {
		return nil
	}

	// The name is fixed so that what a killed installer left behind is cleared by the next.
	staging := filepath.Join(dir, "staging")
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	archive, err := download(ctx, rel, staging)
	if err != nil {
		return err
	}
	unpacked := filepath.Join(staging, libpath.FileName)
	if err := extract(archive, "package/"+libpath.FileName, unpacked); err != nil {
		return fmt.Errorf("unpack %s: %w", rel.spec(), err)
	}
	// Readers take no lock, so the file must appear whole or not at all.
	return os.Rename(unpacked, path)
}
