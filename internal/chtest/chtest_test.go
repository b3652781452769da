package chtest

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

func TestMain(m *testing.M) { Main(m) }

func expectQuery(t *testing.T, s *Server, sql, want string) {
	t.Helper()
	if got := s.Query(t, sql); got != want {
		t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

// expectQueryLog looks for the start of a query, as its end may be logged after the answer is sent.
func expectQueryLog(t *testing.T, s *Server, marker string) {
	t.Helper()
	s.Query(t, "SELECT 1 SETTINGS log_comment = '"+marker+"'")
	s.Query(t, "SYSTEM FLUSH LOGS")
	expectQuery(t, s, "SELECT count() FROM system.query_log WHERE type = 'QueryStart' AND log_comment = '"+marker+"'", "1")
}

// greet logs in over the native protocol and reads just the first byte of the answer.
func greet(t *testing.T, addr string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	var hello proto.Buffer
	proto.ClientHello{Name: "chtest", ProtocolVersion: 54429, User: UserDefault}.Encode(&hello)
	if _, err := conn.Write(hello.Buf); err != nil {
		t.Fatal(err)
	}
	code := make([]byte, 1)
	if _, err := conn.Read(code); err != nil || proto.ServerCode(code[0]) != proto.ServerCodeHello {
		t.Fatalf("the server answered %v, %v", code, err)
	}
	return conn.(*net.TCPConn)
}

func TestSharedIsOneServer(t *testing.T) {
	s := Shared(t)
	expectQuery(t, s, "SELECT 1, ''", "1\t")
	if Shared(t) != s {
		t.Error("got a second server")
	}
}

func TestDefaults(t *testing.T) {
	s := New(t)
	expectQuery(t, s, "SELECT timezone(), currentUser(), currentDatabase()", "UTC\tdefault\tdefault")
	expectQueryLog(t, s, "fresh")
	if got, want := s.NativeDSN(), "clickhouse://default@"+s.NativeAddr+"/default"; got != want {
		t.Errorf("NativeDSN() = %q, want %q", got, want)
	}
	if _, err := s.queryAs(UserDefault, "", "SELECT throwIf(number = 900000) FROM numbers(1000000)"); err == nil {
		t.Error("a late exception went unnoticed")
	}
}

func TestOptions(t *testing.T) {
	s := New(t, WithTimeZone("Asia/Tokyo"), WithConfig("<macros><shard>7</shard></macros>"))
	expectQuery(t, s, "SELECT timezone(), getMacro('shard')", "Asia/Tokyo\t7")

	if _, err := Start(WithTimeZone("Nowhere/Land")); err == nil || !strings.Contains(err.Error(), "Nowhere/Land") {
		t.Errorf("a bad zone gave %v", err)
	}
}

func TestUsers(t *testing.T) {
	s := New(t)
	s.Query(t, "CREATE TABLE t (n UInt8) ENGINE = Memory")
	statements := [...]string{
		"SELECT 1",
		"SELECT n FROM t",
		"INSERT INTO t VALUES (1)",
		"CREATE OR REPLACE TABLE u (n UInt8) ENGINE = MergeTree ORDER BY n",
		"SELECT query FROM system.processes",
	}
	for user, allowed := range map[string][len(statements)]bool{
		UserDefault:     {true, true, true, true, true},
		UserSecret:      {true, true, true, true, true},
		UserReader:      {true, true, false, false, true},
		UserPlain:       {true, true, true, true, false},
		UserPlainReader: {true, true, false, false, false},
		UserWriter:      {true, false, true, false, false},
	} {
		password := ""
		if user == UserSecret {
			password = SecretPassword
		}
		for i, sql := range statements {
			if _, err := s.queryAs(user, password, sql); (err == nil) != allowed[i] {
				t.Errorf("%s: %s: allowed should be %v, got %v", user, sql, allowed[i], err)
			}
		}
	}
	if _, err := s.queryAs(UserSecret, "wrong", "SELECT 1"); err == nil {
		t.Error("a wrong password worked")
	}
}

func TestRelayShieldsTheServerFromResets(t *testing.T) {
	s := New(t)
	for range 10 {
		conn := greet(t, s.NativeAddr)
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	eventually(t, "the connections to end", func() bool {
		return s.Query(t, "SELECT value FROM system.metrics WHERE metric = 'TCPConnection'") == "0"
	})
	greet(t, s.NativeAddr)
}

func TestRestartKeepsAddressesAndData(t *testing.T) {
	s := New(t)
	s.Query(t, "CREATE TABLE t ENGINE = MergeTree ORDER BY number AS SELECT number FROM numbers(5)")
	expectQueryLog(t, s, "before")
	greet(t, s.NativeAddr)

	s.Kill()
	for _, addr := range []string{s.NativeAddr, s.DirectNativeAddr, s.HTTPAddr} {
		if conn, err := net.Dial("tcp", addr); err == nil {
			_ = conn.Close()
			t.Errorf("%s still accepts", addr)
		}
	}
	if err := s.Restart(); err != nil {
		t.Fatal(err)
	}
	greet(t, s.NativeAddr)
	expectQuery(t, s, "SELECT sum(number) FROM t", "10")
	expectQueryLog(t, s, "after")

	dir := s.dir.path
	s.Stop()
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("Stop left %s", dir)
	}
}

func TestServerDiesWithItsParent(t *testing.T) {
	const parentVar = "CHTEST_BE_THE_PARENT"
	if os.Getenv(parentVar) != "" {
		s := New(t)
		fmt.Println(s.HTTPAddr)
		s.Query(t, "SELECT count() FROM system.numbers WHERE sleepEachRow(0.1) SETTINGS max_block_size = 1")
		return
	}

	tmp := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentVar+"=1", "TMPDIR="+tmp)
	stdout, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	orphan, err := external("clickhouse://"+strings.TrimSpace(line), "http://"+strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the server to be busy", func() bool {
		return orphan.Query(t, "SELECT count() FROM system.processes") == "2"
	})

	_ = parent.Process.Kill()
	_ = parent.Wait()
	eventually(t, "the files to go", func() bool {
		left, err := os.ReadDir(tmp)
		return err == nil && len(left) == 0
	})
	eventually(t, "the server to go", func() bool {
		_, err := orphan.queryAs(UserDefault, "", "SELECT 1")
		return err != nil
	})
}

func TestExternalServer(t *testing.T) {
	own := New(t)
	own.Query(t, "CREATE DATABASE other")
	const account = "secret:p%40ss%3Aw%2Ford%3F%23@"
	nativeDSN := "clickhouse://" + account + own.NativeAddr + "/other?compress=lz4"
	s, err := external(nativeDSN, "http://"+account+own.HTTPAddr+"/other")
	if err != nil {
		t.Fatal(err)
	}
	s.Stop()
	expectQuery(t, s, "SELECT currentUser(), currentDatabase()", "secret\tother")
	if s.NativeDSN() != nativeDSN {
		t.Errorf("NativeDSN() = %q", s.NativeDSN())
	}
	if _, err := external(nativeDSN, ""); err == nil || !strings.Contains(err.Error(), httpDSNVar) {
		t.Errorf("one DSN alone gave %v", err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}
