package core

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// event is a frame without its number.
type event struct {
	kind     runstream.KindE
	batch    arrow.RecordBatch
	bytes    []byte
	progress runstream.Progress
	terminal runstream.Terminal
}

// producer turns a link's pieces into events.
type producer struct {
	*execution
	// failure is the link's error that is yet to be returned.
	failure error
	// header is a block without rows, which is delivered only if no other is.
	header    *block.Block
	postponed *Piece
	delivered bool
	rows      uint64
}

func (p *producer) next() (ev event, err error) {
	defer func() {
		// A corrupt stream must not take the process down from a goroutine of ours.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("decoding the result: %v", failure)
		}
	}()
	for p.failure == nil {
		var piece Piece
		if p.postponed != nil {
			piece, p.postponed = *p.postponed, nil
		} else if piece, p.failure = p.channel.Next(); p.failure != nil {
			break
		}
		p.noteAnswer()
		switch b := piece.Block; {
		case piece.Bytes != nil:
			return event{kind: runstream.KindData, bytes: piece.Bytes}, nil
		case b == nil:
			return event{kind: runstream.KindProgress, progress: progressOf(p.run.Summary)}, nil
		case len(b.Columns) == 0:
		case b.Rows == 0 && (p.header != nil || p.delivered):
			b.Recycle()
		case b.Rows == 0:
			p.header = b
		case piece.Section != "" && !p.delivered && p.header != nil:
			p.postponed = &piece
			return p.deliver(Piece{Block: p.header})
		default:
			return p.deliver(piece)
		}
	}
	if p.failure != io.EOF || p.delivered || p.run.Output != "" {
		return event{}, p.failure
	}
	if p.header == nil && p.run.Reads() {
		if p.header, err = p.describe(); err != nil {
			return event{}, fmt.Errorf("finding the columns of an empty result: %w", err)
		}
	}
	if p.header == nil || p.run.Verb == sqltext.Insert {
		return event{}, io.EOF
	}
	return p.deliver(Piece{Block: p.header})
}

func (p *producer) noteAnswer() {
	if !p.answered {
		p.mu.Lock()
		p.answered = true
		p.mu.Unlock()
	}
}

func (p *producer) deliver(piece Piece) (event, error) {
	if p.header != nil && p.header != piece.Block {
		p.header.Recycle()
	}
	p.header, p.delivered = nil, true
	batch, err := piece.Block.Batch()
	if err != nil {
		return event{}, err
	}
	if piece.Section == "" {
		p.rows += uint64(batch.NumRows())
		return event{kind: runstream.KindData, batch: batch}, nil
	}
	section := arrow.NewMetadata([]string{engine.SectionKey}, []string{piece.Section})
	schema := arrow.NewSchema(batch.Schema().Fields(), &section)
	return event{kind: runstream.KindData, batch: array.NewRecordBatch(schema, batch.Columns(), batch.NumRows())}, nil
}

func (p *producer) summary() engine.Summary {
	summary := p.run.Summary
	if p.run.Output == "" && p.run.Reads() {
		summary.ResultRows = p.rows
	}
	return summary
}

func progressOf(s engine.Summary) runstream.Progress {
	return runstream.Progress{
		ReadRows: s.ReadRows, ReadBytes: s.ReadBytes, TotalRowsToRead: s.TotalRowsToRead,
		ElapsedNs: s.ElapsedNs, MemoryUsage: s.MemoryUsage,
	}
}
