package core

import (
	"context"
	"io"

	"github.com/arrowhouse-go/arrowhouse/engine"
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
