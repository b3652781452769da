package libchdb

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/install"
)

func TestMain(m *testing.M) {
	if _, err := install.Ensure(context.Background()); err != nil {
		log.Fatal(err)
	}
	// One session stays open so that the engine starts once, not once a test.
	keeper, err := Connect(nil)
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	keeper.Close()
	os.Exit(code)
}

func connect(t *testing.T) *Conn {
	t.Helper()
	conn, err := Connect(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func expectOutput(t *testing.T, conn *Conn, sql string, params map[string]string, want string) {
	t.Helper()
	result, err := conn.Query(sql, "TSVRaw", params)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	if got := string(result.Bytes()); got != want {
		t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

func expectCode(t *testing.T, err error, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failure.Message, "Code: "+code+".") {
		t.Errorf("got %v, want exception %s", err, code)
	}
}

func TestQuery(t *testing.T) {
	conn := connect(t)
	expectOutput(t, conn, "SELECT {a:String}, {b:String}, {n:UInt8} + 1",
		map[string]string{"a": "x\x00y", "b": "", "n": "41"}, "x\x00y\t\t42\n")
	expectOutput(t, conn, "SELECT 1 WHERE 0", nil, "")
	_, err := conn.Query("SELECT FROM WHERE (", "TSV", nil)
	expectCode(t, err, "62")
}

func TestConnectRefusesASecondPath(t *testing.T) {
	if _, err := Connect([]string{"--path=" + t.TempDir()}); !errors.Is(err, ErrConnect) {
		t.Errorf("got %v", err)
	}
}

func TestStreamDeliversChunks(t *testing.T) {
	conn := connect(t)
	stream, err := conn.StreamQuery("SELECT number FROM numbers({n:UInt32})", "TSV", map[string]string{"n": "200000"})
	if err != nil {
		t.Fatal(err)
	}
	var lines, chunks int
	var counted uint64
	for done := false; !done; chunks++ {
		chunk, err := stream.Fetch()
		if err != nil {
			t.Fatal(err)
		}
		lines += bytes.Count(chunk.Bytes(), []byte("\n"))
		counted += chunk.Counters().ResultRows
		done = len(chunk.Bytes()) == 0
		chunk.Close()
	}
	if lines != 200000 || counted != 200000 || chunks < 3 {
		t.Errorf("%d lines, counted as %d, in %d chunks", lines, counted, chunks)
	}
	stream.Close()
	expectOutput(t, conn, "SELECT 1", nil, "1\n")
}

func TestStreamFailures(t *testing.T) {
	conn := connect(t)
	_, err := conn.StreamQuery("CREATE TEMPORARY TABLE t (n UInt8)", "TSV", nil)
	expectCode(t, err, "36")

	stream, err := conn.StreamQuery("SELECT throwIf(number = 200000) FROM system.numbers", "TSV", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	for {
		chunk, err := stream.Fetch()
		if err != nil {
			expectCode(t, err, "395")
			return
		}
		if len(chunk.Bytes()) == 0 {
			t.Fatal("the stream ended without an error")
		}
		chunk.Close()
	}
}

func TestHandlesGuardAgainstMisuse(t *testing.T) {
	conn := connect(t)
	endless := func() *Stream {
		stream, err := conn.StreamQuery("SELECT number FROM system.numbers", "TSV", nil)
		if err != nil {
			t.Fatal(err)
		}
		return stream
	}
	first := endless()
	if _, err := conn.Query("SELECT 1", "TSV", nil); !errors.Is(err, ErrBusy) {
		t.Errorf("query beside a stream: %v", err)
	}
	first.Close()
	second := endless()
	first.Close() // must leave the second alone
	chunk, err := second.Fetch()
	if err != nil {
		t.Fatal(err)
	}

	conn.Close()
	if !bytes.HasPrefix(chunk.Bytes(), []byte("0\n1\n")) {
		t.Error("the chunk did not outlive its connection")
	}
	chunk.Close()
	chunk.Close()
	if chunk.Bytes() != nil {
		t.Error("a closed chunk has bytes")
	}
	if _, err := second.Fetch(); !errors.Is(err, ErrClosed) {
		t.Errorf("fetch after Close: %v", err)
	}
	if _, err := conn.Query("SELECT 1", "TSV", nil); !errors.Is(err, ErrClosed) {
		t.Errorf("query after Close: %v", err)
	}
}

func TestInsert(t *testing.T) {
	conn := connect(t)
	expectOutput(t, conn, "CREATE TEMPORARY TABLE t (n UInt8)", nil, "")
	begin := func(chunks ...string) *Insert {
		in, err := conn.StreamInsert("INSERT INTO {table:Identifier}", "TSV", map[string]string{"table": "t"})
		if err != nil {
			t.Fatal(err)
		}
		for _, chunk := range chunks {
			if err := in.Append([]byte(chunk)); err != nil {
				t.Fatal(err)
			}
		}
		return in
	}

	if counters, err := begin("1\n2", "", "0\n").Done(); err != nil || counters.WrittenRows != 2 {
		t.Errorf("Done() = %+v, %v", counters, err)
	}
	abandoned := begin("100\n")
	abandoned.Close()
	if err := abandoned.Append([]byte("1\n")); !errors.Is(err, ErrClosed) {
		t.Errorf("append after Close: %v", err)
	}
	malformed := begin()
	err := malformed.Append([]byte("text\n"))
	if err == nil { // the engine parses on a thread of its own, so either call may report it
		_, err = malformed.Done()
	}
	malformed.Close()
	expectCode(t, err, "27")
	_, err = conn.StreamInsert("INSERT INTO missing", "TSV", nil)
	expectCode(t, err, "60")

	expectOutput(t, conn, "SELECT sum(n) FROM t", nil, "21\n")
}

func TestGoKeepsItsSignalHandlers(t *testing.T) {
	expectOutput(t, connect(t), "SELECT 1", nil, "1\n")
	defer func() {
		if recover() == nil {
			t.Error("a nil dereference did not panic")
		}
	}()
	var missing *Error
	t.Log(missing.Message)
}
