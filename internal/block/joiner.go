package block

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// Joiner gathers Arrow batches from any producer into one block. Arrow's own
// concatenation does not cover unions.
type Joiner struct {
	Names   []string
	Columns []*Column
	zone    string
}

// NewJoiner takes each column's type from its field.
func NewJoiner(schema *arrow.Schema) (*Joiner, error) {
	j := new(Joiner)
	for _, field := range schema.Fields() {
		t, err := chtype.FromField(field)
		if err != nil {
			return nil, err
		}
		if zone, ok := field.Metadata.GetValue(chtype.ZoneKey); ok {
			j.zone = zone
		}
		j.Names, j.Columns = append(j.Names, field.Name), append(j.Columns, New(t, nil))
	}
	return j, nil
}

// Append copies the rows of a batch.
func (j *Joiner) Append(batch arrow.RecordBatch) error {
	if int(batch.NumCols()) != len(j.Columns) {
		return fmt.Errorf("a batch has %d columns in place of %d", batch.NumCols(), len(j.Columns))
	}
	for i, c := range j.Columns {
		field := batch.Schema().Field(i)
		if field.Name != j.Names[i] {
			return fmt.Errorf("a batch has the column %q in place of %q", field.Name, j.Names[i])
		}
		if err := c.AppendArrow(batch.Column(i), field); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return nil
}

// Batch returns all rows, and spends the joiner.
func (j *Joiner) Batch() (arrow.RecordBatch, error) {
	batch, err := Of(j.Names, j.Columns, j.zone).Batch()
	if err != nil {
		return nil, err
	}
	return batch, nil
}

// EncodeFile returns the batches as an Arrow IPC file.
func EncodeFile(batches ...arrow.RecordBatch) ([]byte, error) {
	if len(batches) == 0 {
		return nil, errors.New("it needs a batch, for its columns")
	}
	whole := batches[0]
	if len(batches) > 1 { // a file cannot hold a dictionary that changes between batches
		joiner, err := NewJoiner(whole.Schema())
		for i := 0; err == nil && i < len(batches); i++ {
			err = joiner.Append(batches[i])
		}
		if err == nil {
			whole, err = joiner.Batch()
		}
		if err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(whole.Schema()))
	if err == nil {
		err = errors.Join(writer.Write(whole), writer.Close())
	}
	return file.Bytes(), err
}
