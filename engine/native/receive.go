package native

import (
	"fmt"
	"io"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

var sections = map[proto.ServerCode]string{proto.ServerCodeTotals: "totals", proto.ServerCodeExtremes: "extremes"}

func (l *link) Next() (core.Piece, error) {
	for {
		if err := l.in.Await(); err != nil && l.socket.stopped() {
			return core.Piece{}, errInterrupted
		} else if err != nil {
			l.in.Fail(err)
		}
		var piece core.Piece
		var err error
		var deliver bool
		switch code := proto.ServerCode(l.in.Byte()); code {
		case proto.ServerCodeData, proto.ServerCodeTotals, proto.ServerCodeExtremes:
			l.in.Bytes() // a table name
			piece.Block, err = l.data.Read(l.blocksIn, l.zone)
			piece.Section, deliver = sections[code], true
		case proto.ServerCodeProgress:
			deliver = l.readProgress()
		case proto.ServerCodeProfile:
			l.readProfile()
		case proto.ServerProfileEvents, proto.ServerCodeLog:
			err = l.readEvents(code)
		case proto.ServerCodeTableColumns:
			l.in.Bytes() // a table name
			if description, body := l.in.Text(), l.run.Body; body != nil && body.OnColumns != nil && l.in.Err() == nil {
				body.OnColumns(description)
			}
		case proto.ServerCodeException:
			if err = l.readException(); l.in.Err() == nil {
				return core.Piece{}, l.finish(err)
			}
		case proto.ServerCodeEndOfStream:
			return core.Piece{}, l.finish(io.EOF)
		default:
			l.in.Corruptf("packet %d is unknown", code)
		}
		if l.in.Fail(err); l.in.Err() != nil {
			l.broken.Store(true)
			return core.Piece{}, l.in.Err()
		}
		if deliver {
			return piece, nil
		}
	}
}

// finish closes the run with the server's last word on it.
func (l *link) finish(verdict error) error {
	failed := verdict != io.EOF
	if l.upload != nil && failed {
		l.Abort() // the server drops the connection too, and the sender may be stuck on it
	}
	l.writing.Lock()
	cancelled := l.cancelled.Load()
	l.running, l.run, l.doubtful = false, nil, failed || cancelled
	var bodyErr error
	if l.upload != nil {
		bodyErr = l.upload.bodyErr
	}
	l.writing.Unlock()
	if l.upload != nil {
		<-l.upload.done
	}
	switch {
	case bodyErr != nil:
		return fmt.Errorf("reading the rows to insert: %w", bodyErr)
	case cancelled && !failed:
		return core.Cancelled() // the server ends a cancelled run as it ends a complete one
	}
	return verdict
}

func (l *link) readException() error {
	code := int32(l.in.Uint(4))
	l.in.Bytes() // its class
	message := l.in.Text()
	l.in.Bytes() // its stack trace
	l.in.Byte()  // whether another is nested, which no server does any more
	if l.in.Err() != nil {
		return l.in.Err()
	}
	return core.NewServerError(int(code), message)
}

// readProgress adds a packet's increments, and reports whether any rows moved.
func (l *link) readProgress() bool {
	s := &l.run.Summary
	before := *s
	for _, counter := range [...]*uint64{&s.ReadRows, &s.ReadBytes, &s.TotalRowsToRead, &s.WrittenRows, &s.WrittenBytes, &s.ElapsedNs} {
		*counter += l.in.Uvarint()
	}
	return *s != before
}

func (l *link) readProfile() {
	s := &l.run.Summary
	s.ResultRows = l.in.Uvarint()
	l.in.Uvarint() // blocks
	s.ResultBytes = l.in.Uvarint()
	l.in.Byte() // the rest concerns LIMIT
	l.in.Uvarint()
	l.in.Byte()
}

// readEvents reads a block of log lines or profile events, which are never compressed.
func (l *link) readEvents(code proto.ServerCode) error {
	l.in.Bytes() // a table name
	b, err := l.events.Read(l.in, "UTC")
	if err != nil {
		return err
	}
	defer b.Recycle()
	const nameAt, valueAt = 4, 5
	if code != proto.ServerProfileEvents || len(b.Columns) <= valueAt {
		return nil
	}
	names, values := b.Columns[nameAt], b.Columns[valueAt]
	if names.Type.Kind == chtype.String && values.Type.Width == 8 {
		l.noteEvents(names, values)
	}
	return nil
}

func (l *link) noteEvents(names, values *block.Column) {
	for i := range names.Len() {
		switch string(names.Bytes(i)) {
		case "OverflowBreak", "OverflowAny":
			l.run.Broke = l.run.Broke || values.Int(i) > 0
		case "MemoryTrackerPeakUsage":
			l.run.Summary.MemoryUsage = max(l.run.Summary.MemoryUsage, uint64(max(values.Int(i), 0)))
		}
	}
}
