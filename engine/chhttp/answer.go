package chhttp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

const codeSessionNotFound = 372

// answer is the response to one run.
type answer struct {
	link     *link
	run      *core.Run
	ctx      context.Context
	response *http.Response
	silence  *watchdog

	decompressed io.ReadCloser
	content      *trailerReader
	zone         string
	// whole says that the body was read to a clean end.
	whole bool
}

// Read reads the body as it came, under the read timeout.
func (a *answer) Read(p []byte) (int, error) {
	a.silence.beginRead()
	n, err := a.response.Body.Read(p)
	a.silence.endRead()
	if a.whole = err == io.EOF; err != nil && !a.whole && a.ctx.Err() != nil {
		err = context.Cause(a.ctx)
	}
	return n, err
}

// open reads the headers, and returns the failure that they announce.
func (a *answer) open() error {
	resp, header := a.response, a.response.Header
	code, _ := strconv.Atoi(header.Get("X-ClickHouse-Exception-Code"))
	encoding := header.Get("Content-Encoding")
	if code == 0 && (resp.StatusCode != http.StatusOK || header.Get("X-ClickHouse-Query-Id") == "" && header.Get("X-ClickHouse-Summary") == "") {
		return a.foreign()
	}
	if resp.ContentLength < 0 && len(resp.TransferEncoding) == 0 && resp.ProtoMajor < 2 && !resp.Uncompressed && code == 0 {
		return errors.New("the answer has neither a length nor chunks, so a cut could not be told from its end; the proxy must speak HTTP/1.1")
	}

	var err error
	if a.decompressed, err = decompress(encoding, a); errors.Is(err, io.EOF) && a.whole {
		a.decompressed = http.NoBody
	} else if err != nil {
		a.decompressed = nil
		return err
	}
	a.content = newTrailerReader(a.decompressed, header.Get("X-ClickHouse-Exception-Tag"))
	if code != 0 {
		return a.finish(a.content.exception(code))
	}

	a.run.Summary = parseSummary(header.Get("X-ClickHouse-Summary"))
	a.run.Result = engine.Result{ContentType: header.Get("Content-Type"), Summary: a.run.Summary, CacheHit: header.Get("Age") != ""}
	a.zone = a.run.ChooseZone(header.Get("X-ClickHouse-Timezone"))
	if format := header.Get("X-ClickHouse-Format"); a.run.Output == "" && format != "" && format != "Native" && a.run.Verb != sqltext.Insert {
		return fmt.Errorf("the answer is in FORMAT %s, which the driver does not read; remove that clause", format)
	}
	a.link.reader.Reset(a.content)
	return nil
}

// foreign describes a reply that is not ClickHouse's own.
func (a *answer) foreign() error {
	defer a.link.Abort()
	text, _ := io.ReadAll(io.LimitReader(a, 300))
	a.whole = false // its end says nothing about the run
	status, location := a.response.Status, a.response.Header.Get("Location")
	switch {
	case bytes.Contains(text, []byte("is for clickhouse-client")):
		return errors.New("this port speaks ClickHouse's native protocol, not HTTP; use a clickhouse:// DSN or the HTTP port")
	case location != "":
		target, _, _ := strings.Cut(location, "?")
		return fmt.Errorf("the answer is a redirect (%s) to %q, and none is followed", status, target)
	}
	return fmt.Errorf("a proxy or another server answered in place of ClickHouse: %s: %q", status, bytes.TrimSpace(text))
}

func parseSummary(header string) engine.Summary {
	var s struct {
		ReadRows        uint64 `json:"read_rows,string"`
		ReadBytes       uint64 `json:"read_bytes,string"`
		WrittenRows     uint64 `json:"written_rows,string"`
		WrittenBytes    uint64 `json:"written_bytes,string"`
		TotalRowsToRead uint64 `json:"total_rows_to_read,string"`
		ResultRows      uint64 `json:"result_rows,string"`
		ResultBytes     uint64 `json:"result_bytes,string"`
		ElapsedNs       uint64 `json:"elapsed_ns,string"`
		MemoryUsage     uint64 `json:"memory_usage,string"`
	}
	_ = json.Unmarshal([]byte(header), &s) // what does not parse stays unreported
	return engine.Summary(s)
}

func (l *link) Next() (core.Piece, error) {
	a := l.answer
	if a.run.Output != "" {
		return a.nextChunk()
	}
	err := l.reader.Await()
	if err == nil {
		var piece core.Piece
		if piece.Block, err = l.decoder.Read(&l.reader, a.zone); err == nil {
			return piece, nil
		}
	}
	return core.Piece{}, a.conclude(err, false)
}

func (a *answer) nextChunk() (core.Piece, error) {
	reader := &a.link.reader
	if err := reader.Await(); err != nil {
		ambiguous := a.link.hidesFailures || a.response.Header.Get("Content-Encoding") != ""
		return core.Piece{}, a.conclude(err, ambiguous)
	}
	return core.Piece{Bytes: bytes.Clone(reader.Take(len(reader.Buffered())))}, nil
}

// conclude decides what the end of the content means. If ambiguous, an
// untagged failure may look like a clean end.
func (a *answer) conclude(err error, ambiguous bool) error {
	clean := err == io.EOF
	if failure := a.content.failure(clean, ambiguous); failure != nil {
		return a.finish(failure)
	}
	if !clean {
		return err
	}
	// A decompressor may stop before the last chunk, which alone proves the end.
	if _, err := io.Copy(io.Discard, a); err != nil {
		return fmt.Errorf("reading the end of the answer: %w", err)
	}
	if a.run.Stateful || a.run.Resumes {
		a.link.inSession = true
		a.link.switched = a.link.switched || a.run.Verb == sqltext.Use
	}
	return a.finish(io.EOF)
}

// finish closes the exchange with the server's verdict.
func (a *answer) finish(verdict error) error {
	l := a.link
	a.close()
	l.failed = verdict != io.EOF && l.inSession // the session may stay locked for a moment
	if core.HasCode(verdict, codeSessionNotFound) {
		l.inSession = false
		return fmt.Errorf("%w: %w", engine.ErrSessionLost, verdict)
	}
	return verdict
}

func (a *answer) close() {
	if a.decompressed != nil {
		a.decompressed.Close()
	}
	a.response.Body.Close()
	a.link.upload.Close()
	a.link.Abort() // frees the request's context
	a.link.answer = nil
}

func (l *link) Drain() bool {
	a := l.answer
	if a == nil {
		l.Abort()
		return !l.failed
	}
	defer a.close()
	if a.content == nil {
		return false
	}
	_, err := io.Copy(io.Discard, a.content)
	return a.content.failure(err == nil, false) != nil || err == nil && a.whole
}
