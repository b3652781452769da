package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// download puts the release's archive in dir, checks its hash and returns its path.
func download(ctx context.Context, rel release, dir string) (string, error) {
	want := rel.integrity
	if want == "" {
		var err error
		if want, err = npm(ctx, dir, "view", rel.spec(), "dist.integrity"); err != nil {
			return "", err
		}
	}
	name, err := npm(ctx, dir, "pack", rel.spec())
	if err != nil {
		return "", err
	}
	archive := filepath.Join(dir, name)
	got, err := integrity(archive)
	if err != nil {
		return "", err
	}
	if got != want {
		return "", fmt.Errorf("%s has hash %q, expected %q; nothing was installed", rel.spec(), got, want)
	}
	return archive, nil
}

// npm runs the client in dir and returns what it printed.
func npm(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "npm", args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("npm is not on PATH: install Node.js and try again, " +
			"or use chDB's own installer: `curl -sL https://lib.chdb.io | bash`")
	}
	if err != nil {
		return "", fmt.Errorf("npm %s: %w\n%s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(out)), nil
}
