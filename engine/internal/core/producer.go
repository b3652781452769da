package core

import (
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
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
	if p.failure != io.EOF || p.delivered || p.run.Output != "" { //nolint:errorlint // see isVerdict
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

// describe asks for the columns of a result that came as no bytes at all.
// SHOW and its kin cannot be described, but they are cheap and have no effect,
// so they run again in a format that always has a header.
func (p *producer) describe() (*block.Block, error) {
	run := p.run
	probe := &Run{
		Statement: run.Statement, ID: run.ID + "-columns", Context: run.Context, Output: "TSVWithNamesAndTypes",
		Params: run.Params, Settings: run.Settings, Inputs: run.Inputs, Assigned: run.Assigned, Resumes: run.Resumes,
		rawParams: run.rawParams, profile: run.profile,
	}
	if run.Verb == sqltext.Select {
		probe.Text, probe.Verb = "DESCRIBE ("+run.Text+"\n)", sqltext.Inspect
	}
	p.mu.Lock()
	p.key = p.channel.Key(probe.ID)
	p.mu.Unlock()
	table, err := readTable(p.channel, probe)
	if err != nil || len(table) < 2 {
		return nil, err
	}

	names, typeNames := table[0], table[1]
	if run.Verb == sqltext.Select {
		names, typeNames = nil, nil
		for _, row := range table[2:] {
			names, typeNames = append(names, row[0]), append(typeNames, row[1])
		}
	}
	columns := make([]*block.Column, len(names))
	for i := range columns {
		t, err := chtype.Parse(chtype.OneLine(typeNames[i]))
		if err == nil {
			err = block.Supported(t)
		}
		if err != nil {
			return nil, err
		}
		columns[i] = block.New(t, nil)
	}
	return block.Of(names, columns, run.zone), nil
}

// readTable runs a short statement to its end and returns its cells as text.
// The run's output is a TabSeparated format, or blocks.
func readTable(link Link, run *Run) ([][]string, error) {
	var table [][]string
	var text []byte
	err := link.Start(run)
	for err == nil {
		var piece Piece
		piece, err = link.Next()
		text = append(text, piece.Bytes...)
		for row := 0; piece.Block != nil && row < piece.Block.Rows; row++ {
			cells := make([]string, len(piece.Block.Columns))
			for i, c := range piece.Block.Columns {
				cell, _ := c.AppendText(nil, row)
				cells[i] = string(cell)
			}
			table = append(table, cells)
		}
	}
	if err != io.EOF { //nolint:errorlint // see isVerdict
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = sqltext.Unescape(cell)
		}
		table = append(table, cells)
	}
	return table, nil
}
