package core

import (
	"context"
	"io"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

// boundBy makes a body fail if ctx has ended by the time that it does. A source
// that watches ctx simply stops, which would otherwise pass for a whole upload.
func boundBy(ctx context.Context, body *engine.Body) *engine.Body {
	if body == nil || ctx.Done() == nil {
		return body
	}
	bound := *body
	if body.Reader != nil {
		bound.Reader = boundReader{ctx, body.Reader}
		return &bound
	}
	bound.Blocks = func(yield func(engine.Block, error) bool) {
		for b, err := range body.Blocks {
			if !yield(b, err) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(engine.Block{}, contextError(ctx))
		}
	}
	return &bound
}

type boundReader struct {
	ctx    context.Context
	source io.Reader
}

func (r boundReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	if r.ctx.Err() != nil {
		return 0, contextError(r.ctx)
	}
	return n, err
}

// WriteBlock writes b in the Native format. revised is as in [block.Decoder].
func WriteBlock(w io.Writer, b engine.Block, revised bool) error {
	header := block.AppendHeader(nil, len(b.Columns), b.Rows, revised)
	for _, c := range b.Columns {
		header = block.AppendColumnHeader(header, c.Name, c.Type, revised)
		if _, err := w.Write(header); err != nil {
			return err
		}
		header = header[:0]
		if _, err := w.Write(c.Data); err != nil {
			return err
		}
	}
	if len(header) == 0 {
		return nil
	}
	_, err := w.Write(header)
	return err
}

// WriteBody writes the run's body in [Run.BodyFormat].
func (r *Run) WriteBody(w io.Writer, revised bool) error {
	if r.Body.Reader != nil {
		_, err := io.Copy(w, r.Body.Reader)
		return err
	}
	for b, err := range r.Body.Blocks {
		if err == nil {
			err = WriteBlock(w, b, revised)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
