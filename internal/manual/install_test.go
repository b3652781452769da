//go:build !race

package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

const owner = "github.com/arrowhouse-go"

// TestInstalling follows docs/install.md, with a module cache of its own.
func TestInstalling(t *testing.T) {
	ch.Library(t)
	repository, cache, proxy := t.TempDir(), t.TempDir(), t.TempDir()
	git := []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=" + root, "GIT_CONFIG_GLOBAL=" + os.DevNull}
	run(t, repository, git[2:], "git", "init", "--bare", "--initial-branch=main", ".")
	run(t, root, git, "git", "add", "--all")
	run(t, root, git, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=test")

	// Other modules come from the usual cache where it has them.
	others := "file://" + run(t, root, nil, "go", "env", "GOMODCACHE") + "/cache/download," + run(t, root, nil, "go", "env", "GOPROXY")
	outsider := func(env ...string) []string {
		return append(env, "GOMODCACHE="+cache, "GOFLAGS=-modcacherw -buildvcs=false", "GOSUMDB=off", "GOTOOLCHAIN=local", "GIT_ALLOW_PROTOCOL=file")
	}
	t.Run("git", func(t *testing.T) {
		runPrograms(t, "main", outsider("GOPROXY="+others, "GOPRIVATE="+owner,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module))
	})
	t.Run("file proxy", func(t *testing.T) {
		ch.Must(t, os.Mkdir(filepath.Join(proxy, "github.com"), 0o700))
		ch.Must(t, os.Rename(filepath.Join(cache, "cache", "download", owner), filepath.Join(proxy, owner)))
		ch.Must(t, os.RemoveAll(filepath.Join(cache, owner)))
		ch.Must(t, os.RemoveAll(filepath.Join(cache, "cache", "vcs")))
		zips, err := filepath.Glob(filepath.Join(proxy, dialect, "@v", "*.zip"))
		if err != nil || len(zips) != 1 {
			t.Fatalf("the proxy has the zips %q: %v", zips, err)
		}
		runPrograms(t, strings.TrimSuffix(filepath.Base(zips[0]), ".zip"), outsider("GOPROXY=file://"+proxy+","+others, "GOPRIVATE=", "GONOPROXY="))
	})
}

func runPrograms(t *testing.T, version string, env []string) {
	for _, program := range []struct {
		page, prints string
		modules      []string
	}{
		{"README.md", "5050", []string{module}},
		{"docs/integrations.md", "Final [go sql]", []string{module, dialect}},
	} {
		dir := t.TempDir()
		for _, b := range blocksOf(t, filepath.Join(root, program.page)) {
			if strings.Contains(b.code, "package main\n") {
				write(t, filepath.Join(dir, "main.go"), b.code)
				break
			}
		}
		get := []string{"go", "get"}
		for _, path := range program.modules {
			get = append(get, path+"@"+version)
		}
		run(t, dir, env, "go", "mod", "init", "example.com/app")
		run(t, dir, env, get...)
		run(t, dir, env, "go", "get", ".")
		if os.Getenv("ARROWHOUSE_TEST_FULL") == "" {
			// Build what was fetched against the usual cache, whose other modules are already compiled.
			for _, path := range program.modules {
				run(t, dir, env, "go", "mod", "edit", "-replace="+path+"="+run(t, dir, env, "go", "list", "-m", "-f={{.Dir}}", path))
			}
			ch.Equal(t, run(t, dir, nil, "go", "run", "."), program.prints)
		} else {
			ch.Equal(t, run(t, dir, env, "go", "run", "."), program.prints)
		}
	}
}
