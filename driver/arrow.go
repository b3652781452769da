package driver

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/rows"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// QueryArrow runs a query and returns its main rows as Arrow batches. Each
// field has the exact ClickHouse type under [engine.TypeKey].
//
// The reader's Err is the run's outcome once Next is false. Release is always
// due, and kills a run that is not over.
func QueryArrow(ctx context.Context, db Queryer, query string, args ...any) (array.RecordReader, error) {
	cursor, holder, err := capture(ctx, db, query, args)
	if err != nil {
		return nil, err
	}
	r := &batchReader{cursor: cursor, holder: holder, schema: arrow.NewSchema(nil, nil)}
	r.refs.Store(1)
	if r.early = r.Next(); !r.early && r.err != nil && !errors.Is(r.err, runstream.ErrTruncated) {
		return nil, r.err
	}
	return r, nil
}

// Batches are not recycled, because callers keep values that point into them.
// In a small program each large one would so start a collection, after which
// the runtime gives back the memory that the next one needs. A ballast, held
// once that much has been read, spaces the collections out.
const ballastBytes = 16 << 20

type batchReader struct {
	refs   atomic.Int64
	cursor *rows.Cursor
	holder io.Closer
	schema *arrow.Schema
	batch  arrow.RecordBatch
	// early says that batch was read ahead, and is yet to be handed out.
	early bool
	ended bool
	err   error

	bytesRead uint64
	ballast   []byte
}

func (r *batchReader) Next() bool {
	if r.early {
		r.early = false
		return true
	}
	for r.dropBatch(); !r.ended; r.dropBatch() {
		batch, err := r.cursor.Next()
		if err != nil {
			if r.end(); err != io.EOF {
				r.err = err
			}
			break
		}
		r.batch = batch
		if _, section := batch.Schema().Metadata().GetValue(engine.SectionKey); section {
			continue
		}
		if r.schema.NumFields() == 0 {
			r.schema = batch.Schema()
		}
		r.weigh(batch)
		if batch.NumRows() > 0 {
			return true
		}
	}
	return false
}

func (r *batchReader) weigh(batch arrow.RecordBatch) {
	for _, column := range batch.Columns() {
		r.bytesRead += column.Data().SizeInBytes()
	}
	if r.bytesRead >= ballastBytes && r.ballast == nil {
		r.ballast = make([]byte, ballastBytes)
	}
}

func (r *batchReader) dropBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *batchReader) end() {
	r.ended, r.ballast = true, nil
	r.holder.Close()
}

func (r *batchReader) Schema() *arrow.Schema          { return r.schema }
func (r *batchReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *batchReader) Record() arrow.RecordBatch      { return r.batch }
func (r *batchReader) Err() error                     { return r.err }
func (r *batchReader) Retain()                        { r.refs.Add(1) }

func (r *batchReader) Release() {
	if r.refs.Add(-1) == 0 {
		r.dropBatch()
		r.end()
	}
}
