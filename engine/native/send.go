package native

import (
	"errors"
	"io"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"go.opentelemetry.io/otel/trace"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

var errCancelled = errors.New("the run was cancelled")

// upload is the sending of a body. It has a goroutine of its own, because the
// server reports after each block and stops reading if nobody listens.
type upload struct {
	done chan struct{}
	// bodyErr is the body's own failure. It is set before the Cancel that it causes.
	bodyErr error
}

func (l *link) Start(run *core.Run) error {
	l.writing.Lock()
	if !run.BeginSend() {
		l.writing.Unlock()
		return core.ErrBarred
	}
	l.run, l.zone, l.upload, l.running = run, run.ChooseZone(l.serverZone), nil, true
	l.cancelled.Store(false)
	before := l.socket.written
	err := l.sendQuery(run)
	l.torn = err != nil
	untouched := l.socket.written == before
	l.writing.Unlock()
	if err != nil && untouched {
		l.Abort()
		run.RetractSend()
		return err
	}
	if err != nil {
		return l.explainWriteError(err)
	}
	if run.Body == nil {
		return nil
	}

	for { // the table's header says that the server is ready for rows
		piece, err := l.Next()
		if err != nil {
			return err
		}
		if piece.Block != nil {
			piece.Block.Recycle()
			break
		}
	}
	l.upload = &upload{done: make(chan struct{})}
	l.socket.setUploading(true)
	go l.sendBody(run.Body, l.upload)
	return nil
}

// explainWriteError prefers the exception that a server sends before it hangs up.
func (l *link) explainWriteError(err error) error {
	l.broken.Store(true)
	if l.in.Await() == nil && l.in.Buffered()[0] == byte(proto.ServerCodeException) {
		_, err = l.Next()
	}
	return err
}

var paramQuoter = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func (l *link) sendQuery(run *core.Run) error {
	query := proto.Query{
		ID: run.ID, Body: run.Text,
		Info: proto.ClientInfo{
			ProtocolVersion: revision, Major: 1, Interface: proto.InterfaceTCP, Query: proto.ClientQueryInitial,
			InitialAddress: "0.0.0.0:0", ClientName: l.clientName, Span: trace.SpanContextFromContext(run.Context),
		},
	}
	if l.frames != nil {
		query.Compression = proto.CompressionEnabled
	}
	if body := run.Body; body != nil {
		if body.NullsAsDefaults != "" {
			// A plain INSERT over TCP would store zero in place of the DEFAULT.
			query.Body += "\nSELECT * FROM input(" + sqltext.QuoteString(body.NullsAsDefaults) + ")"
		}
		query.Body += "\nFORMAT Native"
	}
	for name, value := range run.Settings {
		// The server ignores an unknown setting that is not marked important.
		query.Settings = append(query.Settings, proto.Setting{Key: name, Value: value, Important: true})
	}
	for name, value := range run.Params {
		query.Parameters = append(query.Parameters, proto.Parameter{Key: name, Value: "'" + paramQuoter.Replace(value) + "'"})
	}
	query.EncodeAware(&l.buf, revision)

	for _, input := range run.Inputs {
		if err := l.writeData(input.Name, input.Block); err != nil {
			return err
		}
	}
	if err := l.writeData("", engine.Block{}); err != nil {
		return err
	}
	return l.flush()
}

// writeData buffers a Data packet. An empty block ends a series of them.
func (l *link) writeData(table string, b engine.Block) error {
	proto.ClientCodeData.Encode(&l.buf)
	l.buf.PutString(table)
	_, err := l.out.Write(l.buf.Buf)
	if l.buf.Reset(); err != nil {
		return err
	}
	var w io.Writer = l.out
	if l.frames != nil {
		w = l.frames
	}
	if err = core.WriteBlock(w, b, true); err == nil && l.frames != nil {
		err = l.frames.flush()
	}
	return err
}

func (l *link) sendBody(body *engine.Body, u *upload) {
	defer close(u.done)
	defer l.socket.setUploading(false)
	for b, err := range body.Blocks {
		if err != nil {
			l.writing.Lock()
			u.bodyErr = err
			l.cancelled.Store(true)
			l.sendCancel()
			l.writing.Unlock()
			return
		}
		if b.Rows > 0 && l.sendBlock(b) != nil {
			return // the reader meets the cause
		}
	}
	_ = l.sendBlock(engine.Block{}) // likewise
}

func (l *link) sendBlock(b engine.Block) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.cancelled.Load() || !l.running {
		l.sendCancel()
		return errCancelled
	}
	err := l.writeData("", b)
	if err == nil && (b.Rows == 0 || l.out.Buffered() > l.out.Size()/2) {
		err = l.out.Flush()
	}
	if err != nil {
		l.torn = true
		l.broken.Store(true)
	}
	return err
}

// Cancel leaves the packet to a sender that is in the middle of another.
func (l *link) Cancel() bool {
	l.cancelled.Store(true)
	if !l.broken.Load() && l.writing.TryLock() {
		defer l.writing.Unlock()
		l.sendCancel()
	}
	return true
}

// sendCancel sends at most one Cancel packet for a run. It needs the writing lock.
func (l *link) sendCancel() {
	if l.running && !l.torn {
		proto.ClientCodeCancel.Encode(&l.buf)
		if l.running = false; l.flush() != nil {
			l.broken.Store(true)
		}
	}
}
