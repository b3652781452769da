// Package libpath finds libchdb on this machine. It neither loads nor downloads the library.
package libpath

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	// EnvVar names the library's file and overrides the search, as it does for chDB's own bindings.
	EnvVar = "CHDB_LIB_PATH"
	// Version is the release that the driver is tested with and that the installer fetches.
	Version = "26.7.3-stable.1"
	// InstallCommand is what error messages tell the user to run.
	InstallCommand = "go run github.com/arrowhouse-go/arrowhouse/driver/embedded/install"
	// FileName is the library's name, on macOS too.
	FileName = "libchdb.so"
)

// ErrNotFound means that the search came up empty, so installing the library would help.
var ErrNotFound = errors.New("libchdb is not installed")

var systemDirs = []string{"/usr/local/lib", "/opt/homebrew/lib", "/usr/lib", "/usr/lib64"}

// Find returns the absolute path of the library. It looks at [EnvVar], then in the system's
// library folders, then at [Cached].
func Find() (string, error) {
	if path := os.Getenv(EnvVar); path != "" {
		// Carrying on with the search would run some other engine than the one asked for.
		if !isFile(path) {
			return "", fmt.Errorf("%s=%s is not a file: point it at %s, or unset it and run `%s`",
				EnvVar, path, FileName, InstallCommand)
		}
		return filepath.Abs(path)
	}

	var candidates []string
	for _, dir := range systemDirs {
		candidates = append(candidates, filepath.Join(dir, FileName))
	}
	// A user without a home folder has no cache to search.
	if path, err := Cached(); err == nil {
		candidates = append(candidates, path)
	}
	for _, path := range candidates {
		if isFile(path) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: run `%s`, or set %s to the library's file (looked for %s)",
		ErrNotFound, InstallCommand, EnvVar, strings.Join(candidates, ", "))
}

// Cached returns the path at which the installer puts the library, whether or not it is there yet.
func Cached() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache folder: %w", err)
	}
	release := fmt.Sprintf("libchdb-%s-%s-%s", Version, runtime.GOOS, runtime.GOARCH)
	return filepath.Join(cache, "arrowhouse", release, FileName), nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
