package rows

import (
	"fmt"
	"math/big"
	"net"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/runstream"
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

var (
	anyType      = reflect.TypeFor[any]()
	stringType   = reflect.TypeFor[string]()
	bytesType    = reflect.TypeFor[[]byte]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	uuidType     = reflect.TypeFor[uuid.UUID]()
	decimalType  = reflect.TypeFor[decimal.Decimal]()
	bigIntType   = reflect.TypeFor[big.Int]()
	ipType       = reflect.TypeFor[net.IP]()

	scalarTypes = map[chtype.Kind]reflect.Type{
		chtype.Bool: reflect.TypeFor[bool](), chtype.Interval: reflect.TypeFor[int64](),
		chtype.Date: timeType, chtype.DateTime: timeType, chtype.Time: durationType, chtype.IPv4: ipType, chtype.IPv6: ipType,
		chtype.Nothing: anyType, chtype.Variant: anyType, chtype.Dynamic: anyType,
	}
	numberTypes = map[arrow.Type]reflect.Type{
		arrow.INT8: reflect.TypeFor[int8](), arrow.INT16: reflect.TypeFor[int16](),
		arrow.INT32: reflect.TypeFor[int32](), arrow.INT64: reflect.TypeFor[int64](),
		arrow.UINT8: reflect.TypeFor[uint8](), arrow.UINT16: reflect.TypeFor[uint16](),
		arrow.UINT32: reflect.TypeFor[uint32](), arrow.UINT64: reflect.TypeFor[uint64](),
		arrow.FLOAT32: reflect.TypeFor[float32](), arrow.FLOAT64: reflect.TypeFor[float64](),
		arrow.FIXED_SIZE_BINARY: reflect.PointerTo(bigIntType),
	}
)

// goType is the type that holds any value of t. nested is for values inside a
// container, where a UUID or Decimal is not left as text for a Scanner.
func goType(t *chtype.Type, nested bool) reflect.Type {
	switch t.Kind {
	case chtype.LowCardinality:
		return goType(t.Elem(), nested)
	case chtype.Nullable:
		inner := goType(t.Elem(), nested)
		if inner.Kind() == reflect.Pointer || inner == anyType {
			return inner
		}
		return reflect.PointerTo(inner)
	case chtype.Int, chtype.UInt, chtype.Float:
		return numberTypes[t.Arrow("").ID()]
	case chtype.Array, chtype.QBit:
		return reflect.SliceOf(goType(t.Elem(), true))
	case chtype.Map:
		key := goType(t.Elem().Elems[0], true)
		if !key.Comparable() || key.Kind() == reflect.Pointer || key == decimalType || key == anyType {
			return reflect.TypeFor[[][2]any]()
		}
		return reflect.MapOf(key, goType(t.Elem().Elems[1], true))
	case chtype.Tuple:
		if t.IsPoint() {
			return reflect.TypeFor[[]float64]()
		} else if t.Fields != nil {
			return reflect.TypeFor[map[string]any]()
		}
		return reflect.TypeFor[[]any]()
	case chtype.UUID:
		if nested {
			return uuidType
		}
	case chtype.Decimal:
		if nested {
			return decimalType
		}
	}
	if scalar, ok := scalarTypes[t.Kind]; ok {
		return scalar
	}
	return stringType
}

// column is a reader at the top level.
type column struct {
	reader   reader
	cells    *cells
	declared *chtype.Type
	field    arrow.Field

	// scan serves destinations of destType.
	destType typeWord
	scan     scanner
}

func (c *column) init(field arrow.Field) (err error) {
	if c.declared, err = chtype.FromField(field); err != nil {
		return err
	}
	zone, _ := field.Metadata.GetValue(chtype.ZoneKey)
	if c.reader, err = newReader(c.declared, zone); err == nil {
		c.field, c.cells = field, c.reader.base()
	}
	return err
}

// bind converts an array of another producer into the layout that readers know.
func (c *column) bind(a arrow.Array, field arrow.Field, trusted bool) error {
	if !field.Metadata.Equal(c.field.Metadata) || !trusted && !arrow.TypeEqual(field.Type, c.field.Type) {
		return errSchemaChanged
	}
	if trusted {
		return c.reader.bind(a)
	}
	if err := checkLayout(a); err != nil {
		return fmt.Errorf("%w: %w", runstream.ErrMalformed, err)
	}
	if own := c.declared.Arrow(c.cells.zone); !arrow.TypeEqual(own, a.DataType()) || a.NullN() > 0 && !c.declared.IsNullable() {
		converted := block.New(c.declared, nil)
		err := converted.AppendArrow(a, field)
		if err == nil {
			a, err = converted.Arrow(own)
		}
		if err != nil {
			return err
		}
	}
	return c.reader.bind(a)
}
