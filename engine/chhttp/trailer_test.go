package chhttp

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	testTag     = "abcdefghijklmnop"
	testMessage = "Code: 395. DB::Exception: boom. (FUNCTION_THROW_IF_VALUE_IS_NON_ZERO) (version 25.8.1.1)\n"
)

func trailerOf(tag string) string {
	return fmt.Sprintf("%s%s\r\n%s%d %s%s", exceptionMarker, tag, testMessage, len(testMessage), tag, exceptionMarker)
}

// pieces yields its text a few bytes at a time, and then end.
type pieces struct {
	text string
	size int
	end  error
}

func (p *pieces) Read(buf []byte) (int, error) {
	if p.text == "" {
		return 0, p.end
	}
	n := copy(buf, p.text[:min(p.size, len(p.text))])
	p.text = p.text[n:]
	return n, nil
}

// checkTrailer reads content alone, and then followed by a trailer.
func checkTrailer(t *testing.T, content string, size int, oneByte bool) {
	t.Helper()
	read := func(r io.Reader) ([]byte, error) {
		if oneByte {
			r = iotest.OneByteReader(r)
		}
		return io.ReadAll(r)
	}
	r := newTrailerReader(&pieces{content, size, io.EOF}, testTag)
	if got, err := read(r); err != nil || string(got) != content || r.failure(true, true) != nil {
		t.Fatalf("%.80q in pieces of %d became %.80q, %v", content, size, got, err)
	}
	for _, end := range []error{io.EOF, io.ErrUnexpectedEOF} {
		r = newTrailerReader(&pieces{content + trailerOf(testTag), size, end}, testTag)
		got, err := read(r)
		failure := r.failure(false, false)
		if err == nil || string(got) != content || failure == nil || failure.Code != 395 || failure.Message != "boom" {
			t.Fatalf("%.80q and a trailer in pieces of %d became %.80q, %v, %v", content, size, got, err, failure)
		}
	}
}

var lookalikes = []string{
	"", "1\n2\n", "\r", "\r\n", exceptionMarker, exceptionMarker + testTag[:15], testMessage,
	trailerOf("ponmlkjihgfedcba"),
}

func TestTrailerAtEveryBoundary(t *testing.T) {
	for _, content := range lookalikes {
		for size := 1; size < 200; size++ {
			checkTrailer(t, content, size, size%2 == 0)
		}
		checkTrailer(t, strings.Repeat("x", 3*maxTrailer)+content, 1<<20, false)
	}
}

func TestCutTrailerIsNeverData(t *testing.T) {
	trailer := trailerOf(testTag)
	for cut := range len(trailer) {
		got, err := io.ReadAll(newTrailerReader(&pieces{"rows" + trailer[:cut], 7, io.ErrUnexpectedEOF}, testTag))
		if err == nil || string(got) != "rows" {
			t.Fatalf("cut at %d: got %q, %v", cut, got, err)
		}
	}
}

func TestUntaggedMessageCountsOnlyInBrokenContent(t *testing.T) {
	for _, size := range []int{1, 13, 1 << 20} {
		body := strings.Repeat("Code: 1. DB::Exception: a row\n", 2000) + testMessage
		r := newTrailerReader(&pieces{body, size, io.EOF}, "")
		if got, err := io.ReadAll(r); err != nil || string(got) != body || r.failure(true, false) != nil {
			t.Errorf("pieces of %d: data is taken for a failure", size)
		}
		if failure := r.failure(false, false); failure == nil || failure.Code != 395 {
			t.Errorf("pieces of %d: got %v", size, failure)
		}
	}
}

func FuzzTrailer(f *testing.F) {
	for i, content := range lookalikes {
		f.Add([]byte(content), uint8(i), i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, body []byte, size uint8, oneByte bool) {
		for _, tag := range []string{"", testTag} {
			if failure := newTrailerReader(&pieces{string(body), int(size) + 1, io.EOF}, tag).exception(7); failure.Code != 7 {
				t.Errorf("the header's code became %d", failure.Code)
			}
		}
		if !bytes.Contains(body, []byte(testTag)) {
			checkTrailer(t, string(body), int(size)+1, oneByte)
		}
	})
}
