package libchdb

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

func TestUnusableLibrarySaysWhatToDo(t *testing.T) {
	garbage := filepath.Join(t.TempDir(), libpath.FileName)
	if err := os.WriteFile(garbage, []byte("text"), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{garbage: "cannot use " + garbage, libc(t): "too old"} {
		t.Setenv(libpath.EnvVar, path)
		_, err := open()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), libpath.InstallCommand) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// libc stands in for an old libchdb: it loads, and lacks the symbols.
func libc(t *testing.T) string {
	mappings, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	for field := range strings.FieldsSeq(string(mappings)) {
		if name := filepath.Base(field); strings.HasPrefix(name, "libc.so") || strings.HasPrefix(name, "libc-") {
			return field
		}
	}
	t.Fatal("libc is not mapped")
	return ""
}
