package chhttp

import (
	"bytes"
	"io"
	"math"
	"regexp"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

// A failure after the headers comes at the end of the body. Since 25.11 it is
//
//	\r\n__exception__\r\n<tag>\r\n<message>\n<length> <tag>\r\n__exception__\r\n
//
// with a random tag that a header announces, so data cannot pass for it. Older
// servers append the bare message, and data can: there, the message counts only
// if the content has already proved broken.

const (
	exceptionMarker = "\r\n__exception__\r\n"
	// maxTrailer is above the 16 KiB to which the server cuts a trailer.
	maxTrailer = 17 << 10
)

var (
	exceptionStart = regexp.MustCompile(`Code: \d+\. DB::\w*Exception: `)
	exceptionEnd   = regexp.MustCompile(`\(version [^\n]*\)\r?\n(\d+ \w+\r\n__exception__\r\n)?$`)
	trailerEnd     = regexp.MustCompile(`\n\d+ \w+\r\n__exception__\r\n$`)
)

// trailerReader passes on the content of a body, and keeps a tagged trailer
// from being read as data.
type trailerReader struct {
	src    io.Reader
	marker []byte // empty without a tag
	// held may be the start of a trailer. It is passed on once it proves not to be.
	held    []byte
	spare   []byte // content that a short buffer could not take
	trailer []byte // what follows the marker, once that is found
	// tail is the end of what has passed, for a failure that comes without a marker.
	tail     []byte
	keepTail bool
	err      error
}

func newTrailerReader(src io.Reader, tag string) *trailerReader {
	r := &trailerReader{src: src, keepTail: tag == ""}
	if tag != "" {
		r.marker = []byte(exceptionMarker + tag)
	}
	return r
}

func (r *trailerReader) Read(p []byte) (n int, err error) {
	if len(r.spare) == 0 {
		if len(p) > len(r.marker) {
			return r.fill(p)
		}
		r.spare = make([]byte, 2*len(r.marker)+1)
		n, err = r.fill(r.spare)
		r.spare = r.spare[:n]
	}
	n = copy(p, r.spare)
	r.spare = r.spare[n:]
	return n, err
}

// fill needs a buffer that is longer than the marker.
func (r *trailerReader) fill(p []byte) (int, error) {
	for r.err == nil {
		n := copy(p, r.held)
		got, err := r.src.Read(p[n:])
		n, r.err = n+got, err
		if n = r.withhold(p[:n]); n > 0 {
			r.remember(p[:n])
			return n, nil
		}
	}
	return 0, r.err
}

// skim reads about limit more bytes, for what they leave in trailer and tail.
func (r *trailerReader) skim(limit int) {
	buf := make([]byte, maxTrailer)
	for limit > 0 && r.err == nil {
		n, err := r.Read(buf)
		if limit -= n; err != nil {
			return
		}
	}
}

// withhold returns how much of data is certain to be content.
func (r *trailerReader) withhold(data []byte) int {
	r.held = r.held[:0]
	if len(r.marker) == 0 {
		return len(data)
	}
	from := max(len(data)-maxTrailer, 0) // a trailer ends the body, so it cannot start earlier
	if at := bytes.Index(data[from:], r.marker); at >= 0 {
		rest, _ := io.ReadAll(io.LimitReader(r.src, maxTrailer))
		r.trailer, r.err = append(bytes.Clone(data[from+at+len(r.marker):]), rest...), io.ErrUnexpectedEOF
		return from + at
	}
	for at := max(len(data)-len(r.marker)+1, 0); at < len(data) && r.err != io.EOF; at++ {
		if bytes.HasPrefix(r.marker, data[at:]) {
			r.held = append(r.held, data[at:]...)
			return at
		}
	}
	return len(data)
}

func (r *trailerReader) remember(data []byte) {
	if !r.keepTail {
		return
	}
	if len(r.tail) > 2*maxTrailer {
		r.tail = r.tail[:copy(r.tail, r.tail[len(r.tail)-maxTrailer:])]
	}
	r.tail = append(r.tail, data[max(len(data)-maxTrailer, 0):]...)
}

// failure returns the exception at the end of the body, or nil. clean says
// that the content was well-formed to its end, and ambiguous that this proves
// nothing without a tag.
func (r *trailerReader) failure(clean, ambiguous bool) *engine.ServerError {
	if !clean && r.keepTail {
		r.skim(maxTrailer) // the message may be what broke the content
	}
	switch {
	case r.trailer != nil && (trailerEnd.Match(r.trailer) || exceptionStart.Match(r.trailer)):
		return parseException(0, bytes.TrimLeft(r.trailer, "\r\n"))
	case r.err != nil && (!clean || ambiguous) && exceptionEnd.Match(r.tail) && exceptionStart.Match(r.tail):
		return parseException(0, lastMessage(r.tail))
	}
	return nil
}

// exception reads a body whose headers announce a failure. Data may precede it.
func (r *trailerReader) exception(code int) *engine.ServerError {
	r.keepTail = true
	r.skim(maxTrailer) // the code is a verdict even if the message is cut
	start := bytes.Clone(r.tail)
	r.skim(math.MaxInt)
	switch at := exceptionStart.FindIndex(start); {
	case r.trailer != nil:
		return parseException(code, bytes.TrimLeft(r.trailer, "\r\n"))
	case at != nil && at[0] == 0:
		return parseException(code, start)
	}
	return parseException(code, lastMessage(r.tail))
}

func lastMessage(tail []byte) []byte {
	if starts := exceptionStart.FindAllIndex(tail, -1); starts != nil {
		return tail[starts[len(starts)-1][0]:]
	}
	return tail
}

func parseException(code int, text []byte) *engine.ServerError {
	return core.NewServerError(code, string(trailerEnd.ReplaceAll(text, nil)))
}
