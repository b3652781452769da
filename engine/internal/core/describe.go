package core

import (
	"io"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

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
	table, err := ReadTable(p.channel, probe)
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

// ReadTable runs a short statement to its end and returns its cells as text.
// The run's output is a TabSeparated format, or blocks.
func ReadTable(link Link, run *Run) ([][]string, error) {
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
	if err != io.EOF {
		return nil, err
	}
	return append(table, sqltext.SplitTSV(string(text))...), nil
}
