package rows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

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

var errOutside = errors.New("an offset or index of an Arrow array points outside its data")

// checkLayout makes sure that reading another producer's array stays inside
// its buffers. Arrow's full validation would also refuse strings that are not
// UTF-8, which ClickHouse allows, and arrays of the null type read from IPC.
func checkLayout(a arrow.Array) (err error) {
	defer func() {
		if recover() != nil { // an accessor ran past a short buffer
			err = errOutside
		}
	}()
	if a.Len() == 0 || a.DataType().ID() == arrow.NULL {
		return nil
	}
	if a.NullN() > 0 && a.DataType().ID() != arrow.DENSE_UNION && 8*len(a.NullBitmapBytes()) < a.Data().Offset()+a.Len() {
		return errOutside
	}
	inside := func(int) bool { return true }
	var children []arrow.Array
	switch a := a.(type) {
	case array.ExtensionArray:
		children = append(children, a.Storage())
	case *array.String:
		return cmp.Or(array.Validate(a), checkOffsets(a.ValueOffsets()))
	case *array.LargeString:
		return cmp.Or(array.Validate(a), checkOffsets(a.ValueOffsets()))
	case *array.StringView:
		inside = func(row int) bool { return a.IsNull(row) || len(a.Value(row)) == a.ValueLen(row) }
	case *array.Dictionary:
		children = append(children, a.Dictionary())
		inside = func(row int) bool { return a.IsNull(row) || uint(a.GetValueIndex(row)) < uint(children[0].Len()) }
	case array.ListLike:
		children = append(children, a.ListValues())
		inside = func(row int) bool {
			from, to := a.ValueOffsets(row)
			return 0 <= from && from <= to && to <= int64(children[0].Len())
		}
	case *array.Struct:
		for i := range a.NumField() {
			if children = append(children, a.Field(i)); a.Field(i).Len() < a.Len() {
				return errOutside
			}
		}
	case *array.DenseUnion:
		for i := range a.NumFields() {
			children = append(children, a.Field(i))
		}
		inside = func(row int) bool {
			return a.TypeCode(row) >= 0 && a.ChildID(row) >= 0 && uint(a.ValueOffset(row)) < uint(children[a.ChildID(row)].Len())
		}
	case *array.RunEndEncoded:
		children = append(children, a.RunEndsArr(), a.Values())
		inside = func(row int) bool { return a.GetPhysicalIndex(row) < a.Values().Len() }
	default:
		return array.ValidateFull(a)
	}
	for row := range a.Len() {
		if !inside(row) {
			return errOutside
		}
	}
	for _, child := range children {
		if err := checkLayout(child); err != nil {
			return err
		}
	}
	return nil
}

// checkOffsets relies on array.Validate for the last offset.
func checkOffsets[T int32 | int64](offsets []T) error {
	if offsets[0] < 0 || !slices.IsSorted(offsets) {
		return errOutside
	}
	return nil
}
