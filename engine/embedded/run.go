package embedded

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// joinable lists the formats whose chunks join into one document. The library
// starts a new document with each chunk, so any other is produced in one piece.
// So is one in which a block can have no bytes, since an empty chunk means the end.
var joinable = map[string]bool{
	"native": true, "csv": true, "tsv": true, "tabseparated": true, "tsvraw": true, "tabseparatedraw": true, "tskv": true,
	"jsoneachrow": true, "jsonlines": true, "ndjson": true, "jsoncompacteachrow": true, "jsonstringseachrow": true,
	"rowbinary": true, "lineasstring": true,
}

func streams(run *core.Run, format string) bool {
	return joinable[strings.ToLower(format)] && (run.Output == "" || run.Declared("output_format_json_array_of_rows") == "")
}

// output is the result of one run.
type output struct {
	run     *core.Run
	zone    string
	zoned   map[int]*chtype.Type // see describeZones
	started time.Time
	stream  *libchdb.Stream // nil if chunk is all there is
	chunk   *libchdb.Result
}

func (l *link) Start(run *core.Run) error {
	l.killed.Store(false)
	l.output = &output{run: run, zone: run.ChooseZone(l.instance.zone)}
	l.reader.ResetBytes(nil)
	err := l.prepare(run)
	if err == nil && !run.BeginSend() {
		err = core.ErrBarred
	}
	if err == nil {
		l.decoder.BinaryTypes = l.applied[binaryTypes] == "1"
		l.output.started = time.Now()
		watch(l)
		err = l.execute(run)
	}
	if err != nil {
		return l.finish(err)
	}
	return nil
}

func (l *link) execute(run *core.Run) (err error) {
	out, format := l.output, run.Output
	if format == "" {
		format = "Native"
	}
	if run.Output == "" && run.Verb == sqltext.Select && run.Reads() && !l.decoder.BinaryTypes {
		if out.zoned, err = l.describeZones(run); err != nil {
			return err
		}
	}
	var counters libchdb.Counters
	switch {
	case run.Body != nil:
		counters, err = l.insert(run.Text, run.BodyFormat(), run.Params, func(w *insertWriter) error { return run.WriteBody(w, false) })
	case run.Data > 0:
		counters, err = l.insertInline(run)
	case run.Verb == sqltext.Select && !run.Outfile && streams(run, format):
		out.stream, err = l.conn.StreamQuery(run.Text, format, run.Params)
	case run.Verb == sqltext.Kill && !run.Internal:
		out.chunk, err = l.runKill(run, format)
	default:
		out.chunk, err = l.conn.Query(run.Text, format, run.Params)
	}
	if err != nil {
		return translate(err)
	}
	if run.Verb == sqltext.Set {
		for _, s := range run.Statement.Settings {
			delete(l.applied, s.Name) // the value is now the session's own
		}
	}
	out.count(counters)
	if out.chunk != nil {
		out.count(out.chunk.Counters())
		l.reader.ResetBytes(out.chunk.Bytes())
	}
	run.Result.Summary = run.Summary
	return nil
}

func (o *output) count(c libchdb.Counters) {
	s := &o.run.Summary
	s.ReadRows, s.ReadBytes = s.ReadRows+c.ReadRows, s.ReadBytes+c.ReadBytes
	s.WrittenRows, s.WrittenBytes = s.WrittenRows+c.WrittenRows, s.WrittenBytes+c.WrittenBytes
	s.ResultRows, s.ResultBytes = s.ResultRows+c.ResultRows, s.ResultBytes+c.ResultBytes
	s.ElapsedNs = uint64(time.Since(o.started))
}

func (l *link) Next() (core.Piece, error) {
	out := l.output
	if len(l.reader.Buffered()) == 0 {
		if err := l.fetch(); err != nil {
			return core.Piece{}, l.finish(err)
		}
	}
	if data := l.reader.Buffered(); out.run.Output != "" {
		data = data[:min(len(data), 1<<20)]
		l.reader.Skip(len(data))
		return core.Piece{Bytes: bytes.Clone(data)}, nil
	}
	b, err := l.decoder.Read(&l.reader, out.zone)
	if err == nil {
		out.restoreZones(b)
	}
	return core.Piece{Block: b}, err
}

func (l *link) fetch() (err error) {
	out := l.output
	if out.stream == nil {
		return io.EOF
	}
	if out.chunk != nil {
		out.chunk.Close()
	}
	if out.chunk, err = out.stream.Fetch(); err != nil {
		return translate(err)
	}
	out.count(out.chunk.Counters())
	if len(out.chunk.Bytes()) == 0 {
		return io.EOF
	}
	l.reader.ResetBytes(out.chunk.Bytes())
	return nil
}

// finish frees the run's output, and returns the verdict on it.
func (l *link) finish(verdict error) error {
	out := l.output
	l.output = nil
	l.reader.ResetBytes(nil)
	if out.chunk != nil {
		out.chunk.Close()
	}
	if out.stream != nil {
		out.stream.Close()
	}
	clean := verdict == io.EOF
	if clean && out.run.Verb == sqltext.Select && !out.run.Internal {
		verdict = l.confirm(out)
	}
	unwatch(l)
	if l.soiled = verdict != io.EOF; !l.killed.Load() {
		_ = l.tidy() // marks the link broken; after a kill it waits for the next run, out of that kill's reach
	}
	return verdict
}

// confirm doubts a clean end. When a kill or a time limit strikes a query that
// has read all of its input, the library drops the remaining output in silence.
func (l *link) confirm(out *output) error {
	awaitKills()
	if l.killed.Load() {
		return core.Cancelled()
	}
	limit := out.run.TimeLimit()
	if elapsed := time.Since(out.started).Seconds(); limit > 0 && elapsed >= limit {
		return &engine.ServerError{
			Code: core.CodeTimeout, Name: "TIMEOUT_EXCEEDED",
			Message: fmt.Sprintf("Timeout exceeded: elapsed %.0f ms, maximum: %.0f ms", 1000*elapsed, 1000*limit),
		}
	}
	return io.EOF
}

func (l *link) Drain() bool {
	if l.output != nil {
		_ = l.finish(core.Cancelled()) // nobody waits for this verdict
	}
	return true
}
