package rows

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// frameBytes joins the payloads of a stream that has only bytes.
type frameBytes struct{ *Cursor }

func (c frameBytes) fill() bool {
	for len(c.unread) == 0 {
		var ok bool
		if c.unread, ok = pull(c.Cursor, c.run.Stream.Next); !ok {
			return false
		}
	}
	return true
}

func (c frameBytes) Read(p []byte) (int, error) {
	if !c.fill() {
		return 0, io.EOF
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// decodeNext reads Arrow IPC. Its reader cannot tell a cut from an end, so
// only the terminal decides.
func (c *Cursor) decodeNext() (arrow.RecordBatch, error) {
	for {
		if c.decoder == nil {
			if !(frameBytes{c}).fill() {
				return nil, c.outcome
			}
			var err error
			if c.decoder, err = ipc.NewReader(frameBytes{c}); err != nil {
				return nil, c.failDecoding(err)
			}
			c.empty = true
		}
		if c.decoder.Next() {
			batch := c.decoder.RecordBatch()
			batch.Retain()
			c.empty = false
			return batch, nil
		}
		schema, err := c.decoder.Schema(), c.decoder.Err()
		c.dropDecoder()
		if err != nil {
			return nil, c.failDecoding(err)
		}
		if c.empty {
			return emptyBatch(schema), nil
		}
	}
}

func (c *Cursor) dropDecoder() {
	if c.decoder != nil {
		c.decoder.Release()
		c.decoder = nil
	}
}

func (c *Cursor) failDecoding(cause error) error {
	cause = fmt.Errorf("%w: the engine's bytes are no Arrow stream: %s", runstream.ErrMalformed, cause.Error())
	if c.unread = nil; c.outcome == nil {
		c.conclude(false, cause)
	} else if c.failure() == nil {
		c.outcome = engine.InRun(c.run.ID, cause)
	}
	return c.outcome
}

func emptyBatch(schema *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 0)
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, 0)
}
