package enginetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

var dataRules = []rule{
	{"Inputs", func(p *probe) { p.requireSupport(inputsLastOneRun(p), "Inputs") }},
	{"BodyReader", func(p *probe) { bodyIsStored(p, readerBody) }},
	{"BodyBlocks", func(p *probe) { bodyIsStored(p, blocksBody) }},
	{"Formats", formatsComeWhole},
	{"FormatClause", formatClauseIsNeverMisread},
}

// inputs returns the table enginetest_in, with one batch for each of batches.
func (p *probe) inputs(batches ...[]int64) map[string][]byte {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema))
	p.require(err == nil, "writing an input: %v", err)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	for _, values := range batches {
		builder.Field(0).(*array.Int64Builder).AppendValues(values, nil)
		batch := builder.NewRecordBatch()
		err = errors.Join(err, writer.Write(batch))
		batch.Release()
	}
	err = errors.Join(err, writer.Close())
	p.require(err == nil, "writing an input: %v", err)
	return map[string][]byte{"enginetest_in": file.Bytes()}
}

// inputsLastOneRun reports false if the engine rejects inputs.
func inputsLastOneRun(p *probe) bool {
	const read = "SELECT n FROM enginetest_in ORDER BY n"
	unseen := func(by *probe, when string) {
		p.require(by.try(statement(read)).terminal.State == runstream.StateFailed, "another run sees an input %s", when)
	}
	o := p.try(engine.Request{SQL: read, Inputs: p.inputs([]int64{3, 1}, []int64{2})})
	if o.rejected {
		return false
	}
	p.gives(o, "1", "2", "3")
	unseen(p, "after a complete run")
	p.gives(p.try(engine.Request{SQL: read, Inputs: p.inputs()}))

	p.fails(engine.Request{SQL: "SELECT throwIf(n = 1) FROM enginetest_in", Inputs: p.inputs([]int64{1})})
	unseen(p, "after a failed run")

	stream := p.start(engine.Request{SQL: endless + " WHERE number NOT IN enginetest_in", Inputs: p.inputs([]int64{1})})
	defer stream.Close()
	stream.Next()
	unseen(p.on(p.engine), "while its run lasts")
	p.gives(p.on(p.engine).try(engine.Request{SQL: read, Inputs: p.inputs([]int64{9})}), "9")
	stream.Close()
	unseen(p, "after an early Close")
	return true
}

// readerBody and blocksBody hold the rows 1, 2 and 3, and then fail with end, unless that is nil.
func readerBody(end error) *engine.Body {
	rows := io.Reader(strings.NewReader("1\n2\n3\n"))
	if end != nil {
		rows = io.MultiReader(rows, iotest.ErrReader(end))
	}
	return &engine.Body{Format: "CSV", Reader: iotest.OneByteReader(rows)}
}

func blocksBody(end error) *engine.Body {
	block := func(data ...byte) engine.Block {
		return engine.Block{Rows: len(data), Columns: []engine.BlockColumn{{Name: "n", Type: "UInt8", Data: data}}}
	}
	return &engine.Body{Blocks: func(yield func(engine.Block, error) bool) {
		if yield(block(1, 2), nil) && yield(block(3), nil) && end != nil {
			yield(engine.Block{}, end)
		}
	}}
}

func bodyIsStored(p *probe, body func(end error) *engine.Body) {
	table, drop := p.table()
	defer drop()
	o := p.try(engine.Request{SQL: "INSERT INTO " + table, Body: body(nil)})
	if o.rejected {
		p.holds(table)
	}
	p.requireSupport(!o.rejected, "this kind of Body")
	p.ends(o, runstream.StateComplete)
	p.holds(table, "1", "2", "3")

	broken := errors.New("the source broke")
	cause := p.fails(engine.Request{SQL: "INSERT INTO " + table, Body: body(broken)}).terminal.Cause
	p.require(errors.Is(cause, broken), "the cause must match the body's error, and is: %v", cause)
	o = p.try(engine.Request{SQL: "SELECT 1", Body: body(nil)})
	p.require(o.terminal.State != runstream.StateComplete, "the body of a SELECT is dropped")
}

func formatsComeWhole(p *probe) {
	const rows = 5000
	supported := false
	for _, f := range []struct{ name, head, row string }{
		{"CSV", "", "%d\n"}, {"TSVWithNames", "n\n", "%d\n"}, {"JSONEachRow", "", "{\"n\":%d}\n"},
	} {
		o := p.try(engine.Request{SQL: "SELECT toInt32(number) AS n FROM numbers(5000) SETTINGS max_block_size = 100", Format: f.name})
		if o.rejected {
			continue
		}
		supported = true
		want := []byte(f.head)
		for n := range rows {
			want = fmt.Appendf(want, f.row, n)
		}
		p.ends(o, runstream.StateComplete)
		p.require(bytes.Equal(o.data, want), "%s: got %d bytes, %.30q..., want %d bytes, %.30q...", f.name, len(o.data), o.data, len(want), want)
		p.fails(engine.Request{SQL: lateFailure, Format: f.name})
	}
	o := p.try(engine.Request{SQL: "SELECT 1", Format: "EnginetestNoSuchFormat"})
	p.require(o.terminal.State != runstream.StateComplete, "an unknown format is dropped")
	p.requireSupport(supported, "formats other than ArrowStream")
}

func formatClauseIsNeverMisread(p *probe) {
	for _, sql := range []string{"SELECT 7 FORMAT CSV", "SELECT 7 format JSON SETTINGS max_threads = 1", "SELECT 7 FORMAT Null"} {
		if o := p.try(statement(sql)); o.terminal.State == runstream.StateComplete {
			p.gives(o, "7")
		}
	}
	p.gives(p.try(statement("SELECT 'FORMAT CSV' AS format -- FORMAT CSV")), "FORMAT CSV")
}
