// Customengine puts an engine of its own under database/sql. An engine needs
// only Deliver; this one answers any text with its words, as Arrow bytes.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

type wordEngine struct{}

func (wordEngine) Deliver(_ context.Context, req engine.Request) (engine.StreamI, engine.Result, error) {
	// What an engine cannot honour it rejects, and never ignores.
	if req.Format != "" && req.Format != "ArrowStream" || req.Body != nil || req.Cap != (engine.RowCap{}) ||
		len(req.Inputs)+len(req.Params)+len(req.Settings) > 0 {
		return nil, engine.Result{}, engine.Rejectf("this engine takes only text, and gives only Arrow")
	}
	data, err := encode(strings.Fields(req.SQL))
	if err != nil { // any other failure is the run's terminal
		return &stream{{Seq: 1, Kind: runstream.KindTerminal, Terminal: runstream.Failed(err)}}, engine.Result{}, nil
	}
	return &stream{
		{Seq: 1, Kind: runstream.KindData, Data: data},
		{Seq: 2, Kind: runstream.KindTerminal, Terminal: runstream.Complete()},
	}, engine.Result{}, nil
}

func encode(words []string) ([]byte, error) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "word", Type: arrow.BinaryTypes.String}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	builder.Field(0).(*array.StringBuilder).AppendValues(words, nil)
	batch := builder.NewRecordBatch()
	defer batch.Release()
	var data bytes.Buffer
	writer := ipc.NewWriter(&data, ipc.WithSchema(schema))
	err := errors.Join(writer.Write(batch), writer.Close())
	return data.Bytes(), err
}

// stream holds the frames that are yet to be pulled.
type stream []runstream.Frame[[]byte]

func (s *stream) Next() (frame runstream.Frame[[]byte], ok bool) {
	if ok = len(*s) > 0; ok {
		frame, *s = (*s)[0], (*s)[1:]
	}
	return frame, ok
}

func (*stream) Err() error { return nil }

func (s *stream) Close() error {
	*s = nil
	return nil
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	db := sql.OpenDB(driver.ConnectorFor(wordEngine{}, nil))
	defer db.Close()
	for word, err := range driver.Select[string](ctx, db, "any engine fits") {
		if err != nil {
			return err
		}
		fmt.Fprintln(out, word)
	}
	return nil
}
