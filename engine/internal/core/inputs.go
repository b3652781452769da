package core

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

// Input is a temporary table of one run.
type Input struct {
	Name  string
	Block engine.Block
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

	joiner, err := block.NewJoiner(reader.Schema())
	for i := 0; err == nil && i < reader.NumRecords(); i++ {
		var batch arrow.RecordBatch
		if batch, err = reader.RecordBatch(i); err == nil {
			err = joiner.Append(batch)
		}
	}
	if err != nil {
		return input, err
	}

	input = Input{Name: name, Block: engine.Block{Rows: joiner.Columns[0].Len()}}
	for i, c := range joiner.Columns {
		input.Block.Columns = append(input.Block.Columns, engine.BlockColumn{Name: joiner.Names[i], Type: c.Type.Name, Data: c.AppendNative(nil)})
	}
	return input, nil
}
