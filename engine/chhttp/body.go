package chhttp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"strings"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

func (l *link) writeInsert(w io.Writer, run *core.Run) error {
	compressed, err := compressTo(w, l.encoding, l.config.CompressionLevel)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(compressed, run.Text+"\nFORMAT "+run.BodyFormat()+"\n"); err != nil {
		return err
	}
	if err := run.WriteBody(compressed, false); err != nil {
		return err
	}
	return compressed.Close()
}

func writeInputs(w io.Writer, boundary string, run *core.Run) error {
	form := multipart.NewWriter(w)
	if err := errors.Join(form.SetBoundary(boundary), form.WriteField("query", run.Text)); err != nil {
		return err
	}
	for _, input := range run.Inputs {
		part, err := form.CreateFormFile(input.Name, input.Name)
		if err == nil {
			err = core.WriteBlock(part, input.Block, false)
		}
		if err != nil {
			return err
		}
	}
	return form.Close()
}

// requestBody holds the statement. The server runs nothing without it, so its
// first read is the moment at which the request counts as sent.
type requestBody struct {
	run     *core.Run
	silence *watchdog
	// Either text is the whole body, or write produces it.
	text  *strings.Reader
	write func(io.Writer) error

	mu        sync.Mutex
	pipe      *io.PipeReader
	closed    bool
	sourceErr error
}

func (b *requestBody) Read(p []byte) (int, error) {
	source, err := b.source()
	if err != nil {
		return 0, err
	}
	b.silence.pauseUpload() // waiting for the application's rows is not the server's silence
	defer b.silence.resumeUpload()
	return source.Read(p)
}

// pipedBody is a body that write produces.
type pipedBody struct{ *requestBody }

// WriteTo copies in steps that grow with the body. Those of net/http are so
// small that passing them through the pipe would take most of an upload's time.
func (b pipedBody) WriteTo(w io.Writer) (written int64, err error) {
	for buf := make([]byte, 4<<10); ; {
		n, err := b.Read(buf)
		if err == io.EOF {
			return written, nil
		}
		if err == nil {
			n, err = w.Write(buf[:n])
		}
		if written += int64(n); err != nil {
			return written, err
		}
		if n == len(buf) && n < 1<<20 {
			buf = make([]byte, 4*n)
		}
	}
}

func (b *requestBody) source() (io.Reader, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed || !b.run.BeginSend():
		return nil, core.ErrBarred
	case b.text != nil:
		return b.text, nil
	case b.pipe == nil:
		var sink *io.PipeWriter
		b.pipe, sink = io.Pipe()
		go b.fill(sink)
	}
	return b.pipe, nil
}

func (b *requestBody) fill(sink *io.PipeWriter) {
	buffered := bufio.NewWriterSize(sink, 32<<10)
	err := b.write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil && !errors.Is(err, io.ErrClosedPipe) {
		err = fmt.Errorf("reading the rows to insert: %w", err)
		b.mu.Lock()
		b.sourceErr = err
		b.mu.Unlock()
	}
	sink.CloseWithError(err)
}

func (b *requestBody) sourceError() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.sourceErr
}

// abort breaks off a body that is still being produced.
func (b *requestBody) abort() {
	if b.run.Body != nil {
		b.Close()
	}
}

func (b *requestBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed = true; b.pipe != nil {
		b.pipe.Close()
	}
	return nil
}
