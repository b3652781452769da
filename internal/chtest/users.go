package chtest

import (
	"os"
	"path/filepath"
	"testing"
)

// AddUsers restarts a server from [New] with further <profiles> and <users>.
func (s *Server) AddUsers(tb testing.TB, xml string) {
	tb.Helper()
	dir := filepath.Join(s.dir.path, "users.d")
	Must(tb, os.MkdirAll(dir, 0o700))
	Must(tb, os.WriteFile(filepath.Join(dir, "added.xml"), []byte("<clickhouse>"+xml+"</clickhouse>"), 0o600))
	Must(tb, s.Restart())
}
