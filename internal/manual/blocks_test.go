//go:build !race

package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

const (
	module  = "github.com/arrowhouse-go/arrowhouse"
	dialect = module + "/driver/gormdialect"
)

var root, _ = filepath.Abs("../..")

// A block that is not a whole program may use these without importing them.
var importable = []string{
	"bytes", "context", "crypto/tls", "database/sql", "errors", "fmt", "io", "iter", "log", "log/slog", "math/big", "net", "net/http",
	"net/netip", "os", "slices", "strings", "testing", "time", "encoding/json",
	module + "/driver", module + "/engine", module + "/engine/chhttp", module + "/engine/embedded", module + "/engine/enginetest",
	module + "/engine/native", module + "/runstream", module + "/runstream/runid", dialect,
	"github.com/apache/arrow-go/v18/arrow", "github.com/apache/arrow-go/v18/arrow/array", "github.com/apache/arrow-go/v18/arrow/ipc",
	"github.com/apache/arrow-go/v18/arrow/memory", "github.com/google/uuid", "github.com/jmoiron/sqlx", "github.com/shopspring/decimal",
	"gorm.io/gorm", "gorm.io/gorm/clause", "github.com/XSAM/otelsql", "github.com/pressly/goose/v3",
	"github.com/golang-migrate/migrate/v4", "github.com/golang-migrate/migrate/v4/database/clickhouse",
}

type block struct {
	file string
	line int
	code string
}

var fenced = regexp.MustCompile("(?ms)^ *```go\r?\n(.*?)^ *```")

func blocksOf(t *testing.T, file string) (blocks []block) {
	t.Helper()
	data, err := os.ReadFile(file)
	ch.Must(t, err)
	text := string(data)
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		blocks = append(blocks, block{file, 1 + strings.Count(text[:at[2]], "\n"), text[at[2]:at[3]]})
	}
	return blocks
}

var (
	majorVersion = regexp.MustCompile(`/v\d+$`)
	notCode      = regexp.MustCompile("\"(?:[^\"\\\\\n]|\\\\.)*\"|`[^`]*`|//.*")
)

// source makes a file of a block. The compiler's errors point into the page.
func (b block) source() string {
	code := fmt.Sprintf("//line %s:%d\n%s", b.file, b.line, b.code)
	if strings.Contains(b.code, "package main\n") {
		return strings.Replace(code, "package main", "package block", 1) // which needs no linking
	}
	text := "package block\n"
	body := "func _(ctx context.Context, db *sql.DB) (err error) {\n{\n" + code + "\n}\nreturn err\n}\n"
	for _, path := range importable {
		name := filepath.Base(majorVersion.ReplaceAllString(path, ""))
		if regexp.MustCompile(`[^\w.]` + name + `\.[A-Z]`).MatchString(notCode.ReplaceAllString(body, "")) {
			text += fmt.Sprintf("import %q\n", path)
		}
	}
	return text + body
}

func write(t *testing.T, path, content string) {
	t.Helper()
	ch.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	ch.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

// run returns the output of a command that must succeed.
func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(append(os.Environ(), "GOWORK=off"), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestEveryBlockCompiles(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	ch.Must(t, err)
	dir := t.TempDir()
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		for _, b := range blocksOf(t, page) {
			write(t, filepath.Join(dir, fmt.Sprint(strings.TrimSuffix(filepath.Base(page), ".md"), b.line), "block.go"), b.source())
		}
	}
	// The module of the compatibility tests has every library that the pages mention.
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, "internal", "compat", name))
		ch.Must(t, err)
		write(t, filepath.Join(dir, name), string(data))
	}
	run(t, dir, nil, "go", "mod", "edit", "-module=example.com/blocks", "-replace="+module+"="+root,
		"-require="+dialect+"@v0.0.0", "-replace="+dialect+"="+filepath.Join(root, "driver", "gormdialect"))
	run(t, dir, nil, "go", "build", "-mod=mod", "./...")
}
