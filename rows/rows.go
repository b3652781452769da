package rows

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// Rows is the result of a query, pulled batch by batch.
type Rows struct {
	cursor  *Cursor
	names   []string
	columns []column

	batch    arrow.RecordBatch
	row, len int
	// later holds totals and extremes. They wait until the terminal is known.
	later []arrow.RecordBatch
	// end is what follows the last row, once it is known.
	end error
}

var _ interface {
	driver.RowsNextResultSet
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypeLength
	driver.RowsColumnTypeNullable
	driver.RowsColumnTypePrecisionScale
	driver.RowsColumnTypeScanType
} = (*Rows)(nil)

// Open waits for the first rows or the terminal. It fails, and closes the
// cursor, if the run does so before any row.
func Open(cursor *Cursor) (*Rows, error) {
	r := &Rows{cursor: cursor}
	err := r.nextBatch()
	if err != nil && err != io.EOF && !errors.Is(err, runstream.ErrTruncated) {
		r.Close()
		return nil, err
	}
	r.row = -1
	return r, nil
}

func sectionOf(batch arrow.RecordBatch) string {
	if !batch.Schema().HasMetadata() {
		return ""
	}
	section, _ := batch.Schema().Metadata().GetValue(engine.SectionKey)
	return section
}

// nextBatch moves to the first row of the next batch that has any.
func (r *Rows) nextBatch() error {
	for r.dropBatch(); r.end == nil; r.dropBatch() {
		batch, err := r.cursor.Next()
		switch {
		case err != nil:
			r.end = err
		case sectionOf(batch) != "":
			r.later = append(r.later, batch)
		default:
			if r.end = r.bind(batch); r.end == nil && r.len > 0 {
				return nil
			}
		}
	}
	return r.end
}

func (r *Rows) dropBatch() {
	if r.batch != nil {
		recycle(r.batch)
	}
	r.batch, r.row, r.len = nil, 0, 0
}

func (r *Rows) bind(batch arrow.RecordBatch) error {
	r.batch = batch
	schema := batch.Schema()
	if r.columns == nil {
		r.names, r.columns = make([]string, schema.NumFields()), make([]column, schema.NumFields())
		for i := range r.columns {
			r.names[i] = schema.Field(i).Name
			if err := r.columns[i].init(schema.Field(i)); err != nil {
				return engine.InRun(r.cursor.run.ID, err)
			}
		}
	}
	if schema.NumFields() != len(r.columns) {
		return engine.InRun(r.cursor.run.ID, errSchemaChanged)
	}
	_, trusted := batch.(*block.Batch)
	for i := range r.columns {
		if err := r.columns[i].bind(batch.Column(i), schema.Field(i), trusted); err != nil {
			return engine.InRun(r.cursor.run.ID, fmt.Errorf("column %q: %w", r.names[i], err))
		}
	}
	r.len = int(batch.NumRows())
	return nil
}

var errSchemaChanged = errors.New("the columns changed in the middle of the result")

// NextRow moves to the next row.
func (r *Rows) NextRow() error {
	if r.row++; r.row < r.len {
		return nil
	}
	return r.nextBatch()
}

// Next implements driver.Rows. From Go 1.27 on, database/sql calls it only
// through a wrapper that hides ScanColumn.
func (r *Rows) Next(dest []driver.Value) error {
	if err := r.NextRow(); err != nil {
		return err
	}
	for i := range r.columns {
		if c := &r.columns[i]; c.cells.isNull(r.row) {
			dest[i] = nil
		} else {
			dest[i] = c.reader.value(r.row)
		}
	}
	return nil
}

// HasNextResultSet reports whether the statement asked for totals or extremes.
func (r *Rows) HasNextResultSet() bool { return len(r.later) > 0 || r.cursor.omitted != "" }

// NextResultSet moves to the totals or extremes.
func (r *Rows) NextResultSet() error {
	err := r.nextBatch()
	for err == nil {
		err = r.nextBatch()
	}
	switch {
	case err != io.EOF:
		return err
	case r.cursor.omitted != "":
		return engine.InRun(r.cursor.run.ID, fmt.Errorf("this engine cannot deliver %s; only the native protocol carries them", r.cursor.omitted))
	case len(r.later) == 0:
		return io.EOF
	}
	batch := r.later[0]
	r.later = r.later[1:]
	err = r.bind(batch)
	r.row = -1
	return err
}

// Close implements driver.Rows. See [Cursor.Close].
func (r *Rows) Close() error {
	unread := r.row < 0
	r.dropBatch()
	for _, batch := range r.later {
		batch.Release()
	}
	end := r.end
	if r.later, r.end = nil, errClosed; unread && errors.Is(end, runstream.ErrTruncated) {
		return end
	}
	return r.cursor.Close()
}

// Columns returns the names.
func (r *Rows) Columns() []string { return r.names }
