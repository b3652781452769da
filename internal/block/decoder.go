package block

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// maxColumns limits the columns of a block.
const maxColumns = 1 << 20

// Block is a decoded group of rows.
type Block struct {
	Rows    int
	Names   []string
	Columns []*Column

	zone   string
	schema *arrow.Schema // nil until needed, and again when the header changes
	home   *sync.Pool
}

// Decoder reads the blocks of one connection, and reuses those that come back
// through Recycle.
type Decoder struct {
	// Revised says that blocks have the extra fields of protocol revision 54460.
	Revised bool
	// BinaryTypes says that headers encode types rather than name them.
	BinaryTypes bool

	recycled sync.Pool
	lastRows int
	sizes    []int // of the previous block's columns
	source   source
}

// Read decodes the next block. A DateTime that names no time zone gets zone.
func (d *Decoder) Read(r *wire.Reader, zone string) (*Block, error) {
	s := &d.source
	*s = source{Reader: r, binaryTypes: d.BinaryTypes}
	if d.Revised {
		skipBlockInfo(s)
	}
	width := s.Count("columns in a block", maxColumns)
	rows := s.Count("rows in a block", maxValues)
	if width == 0 {
		return &Block{}, s.Err()
	}
	b, _ := d.recycled.Get().(*Block)
	if b == nil || b.zone != zone || len(b.Columns) != width {
		b = &Block{zone: zone, home: &d.recycled}
	}
	b.Rows = rows
	for i := 0; i < width && s.Err() == nil; i++ {
		c := b.readHeader(s, i)
		if d.Revised && s.Byte() != 0 {
			s.Corruptf("a column has a custom serialization")
		}
		if rows > 0 {
			d.presize(c, i)
			c.readPrefix(s)
			c.read(s, rows)
		}
		if err := s.Err(); err != nil {
			return nil, fmt.Errorf("column %.100q: %w", b.Names[i], err)
		}
	}
	d.remember(b)
	return b, s.Err()
}

func skipBlockInfo(s *source) {
	for s.Err() == nil {
		switch field := s.Uvarint(); field {
		case 0:
			return
		case 1:
			s.Take(1)
		case 2:
			s.Take(4)
		default:
			s.Corruptf("a block has the unknown field %d", field)
		}
	}
}

// readHeader returns an empty column i of the name and type that come next.
func (b *Block) readHeader(s *source, i int) *Column {
	if i == len(b.Columns) {
		b.Names, b.Columns = append(b.Names, ""), append(b.Columns, nil)
	}
	if name := s.Bytes(); string(name) != b.Names[i] {
		b.Names[i], b.schema = string(name), nil
	}
	c := b.Columns[i]
	var typeName string
	if s.binaryTypes {
		typeName = s.typeName()
	} else if raw := s.Bytes(); c != nil && string(raw) == c.Type.Name {
		typeName = c.Type.Name // spares an allocation
	} else {
		typeName = string(raw)
	}
	if c != nil && typeName == c.Type.Name {
		c.Truncate(0)
		return c
	}
	b.Columns[i], b.schema = New(s.parseType(typeName), ClockIn(b.zone)), nil
	return b.Columns[i]
}

// presize gives a new string column the room that the previous block's took.
func (d *Decoder) presize(c *Column, i int) {
	if c.Type.Kind == chtype.String && cap(c.data) == 0 && i < len(d.sizes) && d.lastRows > 0 {
		c.data = make([]byte, 0, d.sizes[i]+d.sizes[i]/32+shortString)
		c.ends = make([]int32, 1, d.lastRows+1)
	}
}

func (d *Decoder) remember(b *Block) {
	d.lastRows, d.sizes = b.Rows, d.sizes[:0]
	for _, c := range b.Columns {
		d.sizes = append(d.sizes, len(c.data))
	}
}

// Recycle gives the block's memory back to its decoder.
func (b *Block) Recycle() {
	if b.home != nil {
		b.home.Put(b)
	}
}

// Of returns a block of columns that were filled by appends.
func Of(names []string, columns []*Column, zone string) *Block {
	b := &Block{Names: names, Columns: columns, zone: zone}
	if len(columns) > 0 {
		b.Rows = columns[0].Len()
	}
	return b
}

// Batch is a block as Arrow. It shares the block's memory.
type Batch struct {
	arrow.RecordBatch
	block *Block
}

// Recycle gives the batch's memory back to its decoder.
func (b *Batch) Recycle() { b.block.Recycle() }

// Batch converts the block, which is fit only for Recycle afterwards.
func (b *Block) Batch() (*Batch, error) {
	if b.schema == nil {
		fields := make([]arrow.Field, len(b.Columns))
		for i, c := range b.Columns {
			fields[i] = c.Type.Field(b.Names[i], b.zone)
		}
		b.schema = arrow.NewSchema(fields, nil)
	}
	arrays := make([]arrow.Array, len(b.Columns))
	for i, c := range b.Columns {
		var err error
		if arrays[i], err = c.Arrow(b.schema.Field(i).Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", b.Names[i], err)
		}
	}
	return &Batch{array.NewRecordBatch(b.schema, arrays, int64(b.Rows)), b}, nil
}

// AppendHeader starts a block. revised is as in [Decoder].
func AppendHeader(dst []byte, columns, rows int, revised bool) []byte {
	if revised {
		dst = append(dst, 1, 0, 2, 0xff, 0xff, 0xff, 0xff, 0) // no overflow, no bucket
	}
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(columns)), uint64(rows))
}

// AppendColumnHeader starts a column of a block.
func AppendColumnHeader(dst []byte, name, typeName string, revised bool) []byte {
	dst = wire.AppendString(wire.AppendString(dst, name), typeName)
	if revised {
		dst = append(dst, 0) // the default serialization
	}
	return dst
}
