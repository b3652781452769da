package rows

import (
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// reader gives the values of one column, or of one level inside it. It is made
// once for a result and bound to each batch. Nothing that it returns refers to
// the batch.
type reader interface {
	base() *cells
	bind(a arrow.Array) error
	// value returns a value that is not NULL as it scans into any.
	value(row int) any
	// scanner returns what stores a value that is not NULL in a t, or nil if
	// the reader has no way of its own.
	scanner(t reflect.Type, nested bool) (scanner, error)
}

// scanner stores one row's value.
type scanner func(row int, dst address) error

// cells is what all readers have.
type cells struct {
	// declared includes any Nullable and LowCardinality; t does not.
	declared, t *chtype.Type
	zone        string

	array    arrow.Array
	validity []byte // nil without NULLs
	offset   int

	// textual and toText turn values back into a column that can print them.
	textual *block.Column
	toText  block.Importer
}

func (c *cells) base() *cells { return c }

func (c *cells) set(a arrow.Array) {
	c.array, c.validity, c.offset, c.toText = a, nil, a.Data().Offset(), nil
	if a.NullN() > 0 {
		c.validity = a.NullBitmapBytes()
	}
}

func (c *cells) isNull(row int) bool {
	bit := uint(row + c.offset)
	return c.validity != nil && c.validity[bit/8]&(1<<(bit%8)) == 0
}

// text returns a value as ClickHouse prints it.
func (c *cells) text(row int) (text []byte, err error) {
	if c.textual == nil {
		c.textual = block.New(c.declared, block.ClockIn(c.zone))
	}
	if c.toText == nil {
		if c.toText, err = c.textual.Importer(c.array, c.declared.Field("", c.zone)); err != nil {
			return nil, err
		}
	}
	c.textual.Truncate(0)
	if _, err := c.toText(row, row+1); err != nil {
		return nil, err
	}
	return c.textual.AppendText(nil, 0)
}

func valueOrNil(r reader, row int) any {
	if r.base().isNull(row) {
		return nil
	}
	return r.value(row)
}

func newReader(declared *chtype.Type, zone string) (reader, error) {
	t := declared.Base()
	c := cells{declared: declared, t: t, zone: zone}
	if declared.IsDictionary() || t.Kind == chtype.Enum {
		return newDictionaryReader(c)
	}
	switch t.Kind {
	case chtype.Bool:
		return &boolReader{cells: c}, nil
	case chtype.Int, chtype.UInt, chtype.Float, chtype.Interval:
		return newNumberReader(c), nil
	case chtype.Decimal:
		return &decimalReader{cells: c}, nil
	case chtype.String, chtype.FixedString, chtype.JSON:
		return &stringReader{cells: c}, nil
	case chtype.UUID:
		return &uuidReader{cells: c}, nil
	case chtype.IPv4, chtype.IPv6:
		return &ipReader{cells: c}, nil
	case chtype.Date, chtype.DateTime:
		return newTimeReader(c)
	case chtype.Time:
		return &durationReader{cells: c}, nil
	case chtype.Array, chtype.Map, chtype.QBit:
		return newListReader(c)
	case chtype.Tuple:
		return newTupleReader(c)
	case chtype.Variant, chtype.Dynamic, chtype.Nothing:
		return newUnionReader(c)
	}
	return nil, block.Supported(t)
}
