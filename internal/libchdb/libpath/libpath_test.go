package libpath

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// emptyMachine hides every installed library and returns the only system folder left.
func emptyMachine(t *testing.T) string {
	t.Setenv(EnvVar, "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	saved := systemDirs
	t.Cleanup(func() { systemDirs = saved })
	systemDirs = []string{t.TempDir()}
	return systemDirs[0]
}

func TestFindPrefersEnvThenSystemThenCache(t *testing.T) {
	system := filepath.Join(emptyMachine(t), FileName)
	cached, err := Cached()
	if err != nil {
		t.Fatal(err)
	}
	addAndExpect := func(path string) {
		t.Helper()
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
		if got, err := Find(); got != path || err != nil {
			t.Errorf("Find() = %q, %v; want %q", got, err, path)
		}
	}
	addAndExpect(cached)
	addAndExpect(system)
	own := filepath.Join(t.TempDir(), "own.so")
	t.Setenv(EnvVar, own)
	addAndExpect(own)
}

func TestFindNamesTheInstaller(t *testing.T) {
	emptyMachine(t)
	if _, err := Find(); !errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), InstallCommand) {
		t.Errorf("got %v", err)
	}
}

func TestFindReportsAWrongEnvVar(t *testing.T) {
	t.Setenv(EnvVar, emptyMachine(t))
	if _, err := Find(); err == nil || errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), EnvVar) {
		t.Errorf("got %v", err)
	}
}
