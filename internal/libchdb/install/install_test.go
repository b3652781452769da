package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

const content = "not really a library"

// fakeNPM is an npm on PATH that serves the files beside it and logs its calls.
type fakeNPM struct {
	dir       string
	integrity string // of the archive that it serves
}

func newFakeNPM(t *testing.T, member string) fakeNPM {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	members := tar.NewWriter(zipped)
	headerErr := members.WriteHeader(&tar.Header{Name: member, Size: int64(len(content))})
	_, writeErr := members.Write([]byte(content))
	if err := errors.Join(headerErr, writeErr, members.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	sum := sha512.Sum512(archive.Bytes())

	npm := fakeNPM{dir: t.TempDir(), integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	npm.write(t, "lib.tgz", archive.String())
	npm.write(t, "integrity", npm.integrity)
	npm.write(t, "npm", `#!/bin/sh
here=$(dirname "$0")
echo "$@" >> "$here/calls"
case $1 in
pack) cp "$here/lib.tgz" . && echo lib.tgz ;;
view) cat "$here/integrity" ;;
esac
`)
	t.Setenv("PATH", npm.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return npm
}

func (npm fakeNPM) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(npm.dir, name), []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func expectFailure(t *testing.T, rel release, want string) {
	t.Helper()
	dir := t.TempDir()
	err := install(t.Context(), rel, filepath.Join(dir, libpath.FileName))
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "lock" {
		t.Errorf("left behind %v", left)
	}
}

func TestConcurrentInstallsDownloadOnce(t *testing.T) {
	npm := newFakeNPM(t, "package/libchdb.so")
	path := filepath.Join(t.TempDir(), "new", libpath.FileName)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := install(t.Context(), release{"lib", npm.integrity}, path); err != nil {
				t.Error(err)
			}
			expectFile(t, path, content)
		})
	}
	wg.Wait()
	expectFile(t, filepath.Join(npm.dir, "calls"), "pack lib@"+libpath.Version+"\n")
}

func TestPinnedHashOverrulesTheRegistry(t *testing.T) {
	newFakeNPM(t, "package/libchdb.so")
	expectFailure(t, release{"lib", "sha512-other"}, `expected "sha512-other"`)
}

func TestUnpinnedReleaseIsCheckedAgainstTheRegistry(t *testing.T) {
	npm := newFakeNPM(t, "package/libchdb.so")
	path := filepath.Join(t.TempDir(), libpath.FileName)
	if err := install(t.Context(), release{name: "lib"}, path); err != nil {
		t.Fatal(err)
	}
	expectFile(t, path, content)

	npm.write(t, "integrity", "sha512-other")
	expectFailure(t, release{name: "lib"}, `expected "sha512-other"`)
}

func TestArchiveWithoutTheLibrary(t *testing.T) {
	npm := newFakeNPM(t, "package/index.js")
	expectFailure(t, release{"lib", npm.integrity}, "no package/libchdb.so")
}

func TestFailingNPMIsQuoted(t *testing.T) {
	npm := newFakeNPM(t, "package/libchdb.so")
	npm.write(t, "npm", "#!/bin/sh\necho no such version >&2\nexit 1\n")
	expectFailure(t, release{"lib", npm.integrity}, "no such version")
}

func TestMissingNPMNamesTheOtherInstaller(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	expectFailure(t, release{name: "lib"}, "curl -sL https://lib.chdb.io | bash")
}

func TestEnsureUsesAnInstalledLibrary(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	own := filepath.Join(t.TempDir(), "own.so")
	if err := os.WriteFile(own, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv(libpath.EnvVar, own)
	if got, err := Ensure(t.Context()); got != own || err != nil {
		t.Errorf("Ensure() = %q, %v; want %q", got, err, own)
	}
}
