package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Input is a temporary table of one run.
type Input struct {
	Name string
	// Structure lists the columns as in CREATE TABLE.
	Structure string
	Block     engine.Block
}

func decodeInputs(files map[string][]byte) ([]Input, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var inputs []Input
	for _, name := range slices.Sorted(maps.Keys(files)) {
		input, err := decodeInput(name, files[name])
		if err != nil {
			return nil, engine.Rejectf("input %s: %w", name, err)
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func decodeInput(name string, file []byte) (input Input, err error) {
	defer func() {
		if failure := recover(); failure != nil { // arrow-go trusts a file's offsets
			err = fmt.Errorf("the Arrow IPC file is corrupt: %v", failure)
		}
	}()
	reader, err := ipc.NewFileReader(bytes.NewReader(file))
	if err != nil {
		return input, fmt.Errorf("not an Arrow IPC file: %w", err)
	}
	defer reader.Close()
	if reader.Schema().NumFields() == 0 {
		return input, errors.New("it has no columns")
	}

	var names, definitions []string
	var columns []*block.Column
	for _, field := range reader.Schema().Fields() {
		t, err := chtype.FromField(field)
		if err != nil {
			return input, err
		}
		names, columns = append(names, field.Name), append(columns, block.New(t, nil))
		definitions = append(definitions, sqltext.QuoteName(field.Name)+" "+t.Name)
	}
	for i := range reader.NumRecords() {
		batch, err := reader.RecordBatch(i)
		if err != nil {
			return input, err
		}
		for j, c := range columns {
			if err := c.AppendArrow(batch.Column(j), batch.Schema().Field(j)); err != nil {
				return input, fmt.Errorf("column %q: %w", names[j], err)
			}
		}
	}

	input = Input{Name: name, Structure: strings.Join(definitions, ", "), Block: engine.Block{Rows: columns[0].Len()}}
	for i, c := range columns {
		input.Block.Columns = append(input.Block.Columns,
			engine.BlockColumn{Name: names[i], Type: c.Type.Name, Data: [][]byte{c.AppendNative(nil)}})
	}
	return input, nil
}
