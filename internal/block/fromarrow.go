package block

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// Importer appends the values of one Arrow array from row from up to row to.
// It returns the row at which it failed.
type Importer func(from, to int) (int, error)

// Importer returns what appends values of a, from any producer, to c.
func (c *Column) Importer(a arrow.Array, field arrow.Field) (Importer, error) {
	var origin *chtype.Type
	if _, named := field.Metadata.GetValue(chtype.MetadataKey); named {
		var err error
		if origin, err = chtype.FromField(field); err != nil {
			return nil, err
		}
	}
	return c.importer(a, origin)
}

// AppendArrow appends all values of a.
func (c *Column) AppendArrow(a arrow.Array, field arrow.Field) error {
	put, err := c.Importer(a, field)
	if err != nil {
		return err
	}
	if row, err := put(0, a.Len()); err != nil {
		return fmt.Errorf("row %d: %w", row+1, err)
	}
	return nil
}

// importer takes the ClickHouse type that a came from as origin, or nil.
func (c *Column) importer(a arrow.Array, origin *chtype.Type) (Importer, error) {
	if raw := c.sameLayout(a, origin); raw != nil {
		width := c.Type.Width
		return func(from, to int) (int, error) {
			c.data = append(c.data, raw[from*width:to*width]...)
			return to, nil
		}, nil
	}
	put, err := c.rowImporter(a, origin)
	if err != nil {
		return nil, err
	}
	return func(from, to int) (int, error) {
		for i := from; i < to; i++ {
			if err := put(i); err != nil {
				return i, err
			}
		}
		return to, nil
	}, nil
}

// sameLayout returns a's values if they are already what the wire carries.
func (c *Column) sameLayout(a arrow.Array, origin *chtype.Type) []byte {
	t := c.Type
	plain := t.IsInteger() || t.Kind == chtype.Float && t.Width > 2
	if !plain || a.Len() == 0 || a.NullN() > 0 || origin != nil && origin.Base().Name != t.Name || !arrow.TypeEqual(a.DataType(), t.Arrow("")) {
		return nil
	}
	return a.Data().Buffers()[1].Bytes()[a.Data().Offset()*t.Width:]
}

// putRow appends one row of an array.
type putRow func(row int) error

func (c *Column) rowImporter(a arrow.Array, origin *chtype.Type) (putRow, error) {
	if origin != nil {
		origin = origin.Base()
	}
	put, err := c.valueImporter(a, origin)
	if err != nil || a.NullN() == 0 {
		return put, err
	}
	_, allNull := a.(*array.Null)
	return func(row int) error {
		if allNull || a.IsNull(row) {
			return c.Append(nil)
		}
		return put(row)
	}, nil
}

func (c *Column) valueImporter(a arrow.Array, origin *chtype.Type) (putRow, error) {
	switch a := a.(type) {
	case *array.Null:
		return func(int) error { return c.Append(nil) }, nil
	case *array.Dictionary:
		put, err := c.rowImporter(a.Dictionary(), origin)
		return func(row int) error { return put(a.GetValueIndex(row)) }, err
	case *array.RunEndEncoded:
		put, err := c.rowImporter(a.Values(), origin)
		return func(row int) error { return put(a.GetPhysicalIndex(row)) }, err
	case *array.DenseUnion:
		return c.unionImporter(a, origin)
	case array.ExtensionArray:
		if ids, ok := a.Storage().(*array.FixedSizeBinary); ok && a.ExtensionType().ExtensionName() == "arrow.uuid" {
			return func(row int) error { return c.Append(uuid.UUID(ids.Value(row))) }, nil
		}
		return c.valueImporter(a.Storage(), origin)
	}
	if origin != nil && origin.IsTagged() {
		return c.taggedImporter(a)
	}
	if c.isUnion() && (origin != nil || arrow.IsNested(a.DataType().ID())) {
		return c.memberImporter(a, origin)
	}
	switch a := a.(type) {
	case array.ListLike:
		return c.listImporter(a, origin)
	case *array.Struct:
		return c.structImporter(a, origin)
	}
	if put := c.scalarImporter(a, origin); put != nil {
		return put, nil
	}
	return nil, c.cannotImport(a)
}

func (c *Column) cannotImport(a arrow.Array) error {
	return fmt.Errorf("the Arrow type %s does not convert to %s", a.DataType(), c.Type.Name)
}

func elemOf(origin *chtype.Type, i int) *chtype.Type {
	if origin == nil || i >= len(origin.Elems) {
		return nil
	}
	return origin.Elems[i]
}

// base is the column inside Nullable and LowCardinality.
func (c *Column) base() *Column {
	for c.Type != c.Type.Base() {
		c = c.kids[0]
	}
	return c
}

func (c *Column) listImporter(a array.ListLike, origin *chtype.Type) (putRow, error) {
	list := c.base()
	if list.ends == nil || list.Type.Kind == chtype.String || list.Type.Kind == chtype.JSON {
		return nil, c.cannotImport(a)
	}
	putElems, err := list.kids[0].importer(a.ListValues(), elemOf(origin, 0))
	return func(row int) error {
		from, to := a.ValueOffsets(row)
		if list.Type.Kind == chtype.QBit && int(to-from) != list.Type.Dimension {
			return fmt.Errorf("a list of %d elements does not fit %s", to-from, list.Type.Name)
		}
		if at, err := putElems(int(from), int(to)); err != nil {
			return fmt.Errorf("element %d: %w", at-int(from)+1, err)
		}
		list.endList()
		return nil
	}, err
}

// structImporter goes by name if both sides have names, and else by position.
func (c *Column) structImporter(a *array.Struct, origin *chtype.Type) (putRow, error) {
	tuple, fields := c.base(), a.DataType().(*arrow.StructType)
	if tuple.Type.Kind != chtype.Tuple || len(tuple.kids) != a.NumField() {
		return nil, c.cannotImport(a)
	}
	puts := make([]putRow, len(tuple.kids))
	for i, kid := range tuple.kids {
		from := i
		if tuple.Type.Fields != nil && (origin == nil || origin.Fields != nil) {
			var ok bool
			if from, ok = fields.FieldIdx(tuple.Type.Fields[i]); !ok {
				return nil, fmt.Errorf("%w: it has no field %q", c.cannotImport(a), tuple.Type.Fields[i])
			}
		}
		var err error
		if puts[i], err = kid.rowImporter(a.Field(from), elemOf(origin, from)); err != nil {
			return nil, err
		}
	}
	return func(row int) error {
		if len(puts) == 0 {
			tuple.appendZero()
		}
		for _, put := range puts {
			if err := put(row); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (c *Column) unionImporter(a *array.DenseUnion, origin *chtype.Type) (putRow, error) {
	puts := make([]putRow, a.NumFields())
	for i := range puts {
		var err error
		if puts[i], err = c.rowImporter(a.Field(i), elemOf(origin, i)); err != nil {
			return nil, err
		}
	}
	return func(row int) error { return puts[a.ChildID(row)](int(a.ValueOffset(row))) }, nil
}

// member returns the kid of a union for values of type t.
func (c *Column) member(t *chtype.Type) int32 {
	if c.Type.Kind == chtype.Dynamic {
		return c.kidFor(t)
	}
	closest := slices.MinFunc(c.kids, func(a, b *Column) int { return distance(t, a.Type) - distance(t, b.Type) })
	return int32(slices.Index(c.kids, closest))
}

// memberImporter stores a whole array under one member of a union.
func (c *Column) memberImporter(a arrow.Array, origin *chtype.Type) (putRow, error) {
	t := origin
	if t == nil {
		var err error
		if t, err = chtype.FromField(arrow.Field{Type: a.DataType()}); err != nil {
			return nil, err
		}
	}
	// A Dynamic drops its kids between blocks, so look for each row.
	var kid *Column
	var put putRow
	return func(row int) (err error) {
		tag := c.member(t)
		if kid != c.kids[tag] {
			kid = c.kids[tag]
			if put, err = kid.valueImporter(a, origin); err != nil {
				return err
			}
		}
		if err = put(row); err == nil {
			c.tag(tag)
		}
		return err
	}, nil
}

// taggedImporter reads our own Arrow form of a Dynamic.
func (c *Column) taggedImporter(a arrow.Array) (putRow, error) {
	if !c.isUnion() || !arrow.TypeEqual(a.DataType(), dynamicType.Arrow("")) {
		return nil, c.cannotImport(a)
	}
	names, values := a.(*array.Struct).Field(0).(*array.String), a.(*array.Struct).Field(1).(*array.Binary)
	var reader BinaryReader
	return func(row int) error {
		t, err := chtype.Parse(names.Value(row))
		if err != nil {
			return err
		}
		tag := c.member(t)
		if c.kids[tag].Type.Name != t.Name {
			return fmt.Errorf("%s has no member %s", c.Type.Name, t.Name)
		}
		if err := reader.AppendTo(c.kids[tag], values.Value(row)); err != nil {
			return err
		}
		c.tag(tag)
		return nil
	}, nil
}
