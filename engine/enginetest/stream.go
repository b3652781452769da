package enginetest

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

var streamRules = []rule{
	{"Frames", framesJoinIntoOneStream},
	{"FrameOwnership", framesBelongToTheConsumer},
	{"EmptyResult", emptyResultHasColumns},
	{"Dictionaries", dictionariesMayChange},
	{"BadSQL", badSQLIsAnOutcome},
	{"LateFailure", lateFailureIsTheTerminal},
	{"Close", closeIsAlwaysSafe},
	{"EndedContext", endedContextSendsNothing},
	{"Cancel", cancellingFailsTheRun},
}

var endMarker = []byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0}

func framesJoinIntoOneStream(p *probe) {
	o := p.completes(statement(manyBlocks))
	values := p.values(o)
	p.require(len(values) == manyRows, "got %d rows, want %d", len(values), manyRows)
	for i, value := range values {
		if value != strconv.Itoa(i) {
			p.require(false, "row %d is %s", i, value)
		}
	}
	p.require(bytes.HasSuffix(o.data, endMarker), "the Arrow stream of a complete run lacks its end marker")
}

func framesBelongToTheConsumer(p *probe) {
	stream := p.start(statement(manyBlocks))
	defer stream.Close()
	var copied []byte
	kept, _ := collect(p, func() (runstream.Frame[[]byte], bool) {
		frame, more := stream.Next()
		copied = append(copied, frame.Data...)
		return frame, more
	})
	stream.Close()
	p.completes(statement("SELECT number + 1 FROM numbers(1000)"))
	p.require(bytes.Equal(bytes.Join(kept, nil), copied), "the bytes of a frame changed after it was delivered")
}

func emptyResultHasColumns(p *probe) {
	o := p.completes(statement("SELECT number AS n, toString(number) AS s FROM numbers(10) WHERE n > 10"))
	schema := p.read(o, func(batch arrow.RecordBatch) { p.require(batch.NumRows() == 0, "an empty result has rows") })
	p.require(schema.NumFields() == 2 && schema.HasField("n") && schema.HasField("s"), "an empty result has the %v", schema)
}

func dictionariesMayChange(p *probe) {
	p.gives(p.try(statement("SELECT toLowCardinality(toString(intDiv(number, 2))) FROM numbers(8) SETTINGS max_block_size = 3")),
		"0", "0", "1", "1", "2", "2", "3", "3")
}

func (p *probe) failsWithCode(sql string, code int) outcome {
	o := p.fails(statement(sql))
	failure, ok := errors.AsType[*engine.ServerError](o.terminal.Cause)
	p.require(ok && failure.Code == code && failure.Name != "" && failure.Message != "",
		"%s: the cause must be a ServerError with code %d, a name and a message, and is: %v", sql, code, o.terminal.Cause)
	for _, other := range []error{engine.ErrRejected, engine.ErrNotSent, engine.ErrOutcomeUnknown} {
		p.require(!errors.Is(o.terminal.Cause, other), "%s: the server's verdict also matches %q", sql, other)
	}
	return o
}

func badSQLIsAnOutcome(p *probe) {
	p.failsWithCode("SELEC 1", 62)
	p.failsWithCode("SELECT * FROM enginetest_no_such_table", 60)
	p.gives(p.try(statement("SELECT 7")), "7")
}

func lateFailureIsTheTerminal(p *probe) {
	o := p.failsWithCode(lateFailure, 395)
	// Rows may end in the marker's bytes, so only a reader can tell.
	marked := len(o.data) > 0 && bytes.HasSuffix(o.data, endMarker) && readsToItsMarker(o.data)
	p.require(!marked, "the Arrow stream of a failed run has an end marker")
	p.gives(p.try(statement("SELECT 7")), "7")
}

func closeIsAlwaysSafe(p *probe) {
	for _, frames := range []int{0, 2} {
		stream := p.start(statement(endless))
		for range frames {
			stream.Next()
		}
		stream.Close()
		err := stream.Close()
		p.require(err == nil, "a second Close fails: %v", err)
		frame, more := stream.Next()
		p.require(!more || frame.Terminal.State == runstream.StateFailed, "a stream goes on after Close")
		p.gives(p.try(statement("SELECT 7")), "7")
	}
	stream := p.start(statement("SELECT 1"))
	collect(p, stream.Next)
	err := errors.Join(stream.Err(), stream.Close(), stream.Close())
	p.require(err == nil, "Err or Close fails after a complete run: %v", err)
}

func endedContextSendsNothing(p *probe) {
	table, drop := p.table()
	defer drop()
	late, cancel := p.cancellable()
	cancel()
	cause := late.fails(statement("INSERT INTO " + table + " SELECT 1")).terminal.Cause
	p.require(errors.Is(cause, context.Canceled) && errors.Is(cause, engine.ErrNotSent),
		"the cause must match context.Canceled and ErrNotSent, and is: %v", cause)
	p.holds(table)
}

func cancellingFailsTheRun(p *probe) {
	brief, cancel := p.cancellable()
	defer cancel()
	stream := brief.start(statement(endless))
	defer stream.Close()
	_, terminal := collect(p, func() (runstream.Frame[[]byte], bool) {
		p.require(p.ctx.Err() == nil, "the run outlives its context")
		frame, more := stream.Next()
		frame.Data = nil
		cancel()
		return frame, more
	})
	cause := p.ends(outcome{sql: endless, terminal: terminal}, runstream.StateFailed).terminal.Cause
	p.require(errors.Is(cause, context.Canceled) && !errors.Is(cause, engine.ErrNotSent),
		"the cause must match context.Canceled and not ErrNotSent, and is: %v", cause)
}

// readsToItsMarker reports whether an Arrow reader stops before it runs out of data.
func readsToItsMarker(data []byte) bool {
	const beyond = "?"
	source := strings.NewReader(string(data) + beyond)
	messages := ipc.NewMessageReader(source)
	defer messages.Release()
	for {
		if _, err := messages.Message(); err != nil {
			return source.Len() == len(beyond)
		}
	}
}
