package chhttp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// script is the answer of a mock, which stands in for servers of other versions.
type script struct {
	status             int
	version, tag, code string
	trailer            string
	// cut leaves out the final chunk.
	cut bool
}

func (s script) deliver(t *testing.T, encoding, format, content string, pieceSize int) (string, error) {
	t.Helper()
	var body bytes.Buffer
	compressor, err := compressTo(&body, codecs[encoding], 0)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(compressor, content+s.trailer)
	compressor.Close()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sql, _ := io.ReadAll(r.Body)
		w.Header().Set("X-ClickHouse-Query-Id", "id")
		if string(sql) != "SELECT late" {
			if strings.Contains(string(sql), "version()") {
				_, _ = io.WriteString(w, "extremes\t0\t0\t"+s.version+"\n")
			}
			return
		}
		for name, value := range map[string]string{
			"X-ClickHouse-Exception-Tag": s.tag, "X-ClickHouse-Exception-Code": s.code, "Content-Encoding": codecs[encoding],
		} {
			if value != "" {
				w.Header().Set(name, value)
			}
		}
		w.WriteHeader(s.status)
		for piece := range slices.Chunk(body.Bytes(), pieceSize) {
			_, _ = w.Write(piece)
			w.(http.Flusher).Flush()
		}
		if s.cut {
			panic(http.ErrAbortHandler)
		}
	}))
	defer mock.Close()
	e, err := New(Config{ServerConfig: engine.ServerConfig{Hosts: []string{mock.Listener.Addr().String()}, Compression: encoding}})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	stream, _, err := e.Deliver(t.Context(), engine.Request{SQL: "SELECT late", Format: format})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var frames runstream.Collector[[]byte]
	for frame, more := stream.Next(); more; frame, more = stream.Next() {
		_ = frames.Push(frame) // Err repeats a refusal
	}
	return string(bytes.Join(frames.Data(), nil)), frames.Err()
}

// nativeBlock holds one string of under 128 bytes.
func nativeBlock(value string) string {
	return "\x01\x00\x02\xff\xff\xff\xff\x00\x01\x01\x01s\x06String\x00" + string(rune(len(value))) + value
}

func TestLateExceptionsOfEveryVersion(t *testing.T) {
	tagged := trailerOf(testTag)
	for name, s := range map[string]script{
		"tagged":                   {200, "26.1", testTag, "", tagged, true},
		"tagged, ended by a proxy": {200, "26.1", testTag, "", tagged, false},
		"untagged":                 {200, "25.8", "", "", testMessage, true},
		"untagged after a marker":  {200, "25.8", "", "", "__exception__\r\n" + testMessage, true},
		"untagged, ended cleanly":  {200, "24.8", "", "", testMessage, false},
		"status 200 with a code":   {200, "25.8", "", "395", testMessage, false},
		"status 500 after data":    {500, "26.1", testTag, "395", testMessage, false},
		"status 500 and a trailer": {500, "26.1", testTag, "395", tagged, true},
	} {
		for encoding := range codecs {
			for format, content := range map[string]string{"": nativeBlock("row"), "CSV": "row\n"} {
				for _, pieceSize := range []int{3, 1 << 20} {
					_, err := s.deliver(t, encoding, format, content, pieceSize)
					if failure, ok := errors.AsType[*engine.ServerError](err); !ok || failure.Code != 395 || failure.Message != "boom" {
						t.Errorf("%s, %s, format %q, pieces of %d: %v", name, encoding, format, pieceSize, err)
					}
				}
			}
		}
	}
}

func TestRowsThatLookLikeAnException(t *testing.T) {
	for _, s := range []script{{status: 200, version: "26.1", tag: testTag}, {status: 200, version: "25.8"}} {
		for encoding := range codecs {
			if s.tag == "" && encoding != "none" {
				continue // such a server ends a failed compressed stream like a good one
			}
			row := exceptionMarker + testMessage
			for format, content := range map[string]string{"": nativeBlock(row), "TSVRaw": row} {
				if got, err := s.deliver(t, encoding, format, content, 5); err != nil || !strings.Contains(got, row) {
					t.Errorf("%s, %s, format %q: got %.40q, %v", s.version, encoding, format, got, err)
				}
			}
		}
	}
}
