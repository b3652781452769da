package rows

import (
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// unionReader reads Variant and Dynamic, and Nothing as a union without members.
type unionReader struct {
	cells
	members []reader
	// byName finds the members of a Dynamic, which are added as they turn up.
	byName map[string]int32
	// tags and slots locate each value: which member, and where in it.
	tags, slots []int32
	bitmap      []byte
}

func newUnionReader(c cells) (reader, error) {
	r := &unionReader{cells: c, byName: map[string]int32{}}
	for _, t := range c.t.Elems {
		if _, err := r.member(t.Name); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *unionReader) member(typeName string) (int32, error) {
	if tag, ok := r.byName[typeName]; ok {
		return tag, nil
	}
	t, err := chtype.Parse(typeName)
	if err != nil {
		return 0, err
	}
	member, err := newReader(t, r.zone)
	r.byName[t.Name], r.members = int32(len(r.members)), append(r.members, member)
	return int32(len(r.members) - 1), err
}

func (r *unionReader) bind(a arrow.Array) error {
	n := a.Len()
	r.array, r.toText = a, nil
	r.tags, r.slots = slices.Grow(r.tags[:0], n)[:n], slices.Grow(r.slots[:0], n)[:n]
	r.bitmap = append(r.bitmap[:0], make([]byte, n/8+1)...)
	r.validity = r.bitmap
	switch a := a.(type) {
	case *array.DenseUnion:
		return r.bindUnion(a)
	case *array.Struct:
		return r.bindTagged(a)
	}
	return nil
}

func (r *unionReader) bindUnion(a *array.DenseUnion) error {
	for row := range r.tags {
		if tag := a.ChildID(row); tag < len(r.members) {
			r.tags[row], r.slots[row] = int32(tag), a.ValueOffset(row)
			bitutil.SetBit(r.bitmap, row)
		}
	}
	for i, member := range r.members {
		if err := member.bind(a.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

// bindTagged sorts the encoded values into a column for each type, so that
// the ordinary readers serve them.
func (r *unionReader) bindTagged(a *array.Struct) error {
	names, values := a.Field(0).(*array.String), a.Field(1).(*array.Binary)
	var columns []*block.Column
	var decoder block.BinaryReader
	for row := range r.tags {
		if a.IsNull(row) {
			continue
		}
		tag, err := r.member(names.Value(row))
		if err != nil {
			return err
		}
		if int(tag) >= len(columns) {
			columns = append(columns, make([]*block.Column, len(r.members)-len(columns))...)
		}
		if columns[tag] == nil {
			columns[tag] = block.New(r.members[tag].base().declared, nil)
		}
		r.tags[row], r.slots[row] = tag, int32(columns[tag].Len())
		bitutil.SetBit(r.bitmap, row)
		if err := decoder.AppendTo(columns[tag], values.Value(row)); err != nil {
			return err
		}
	}
	for tag, c := range columns {
		if c == nil {
			continue
		}
		sorted, err := c.Arrow(c.Type.Arrow(r.zone))
		if err == nil {
			err = r.members[tag].bind(sorted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *unionReader) value(row int) any {
	return valueOrNil(r.members[r.tags[row]], int(r.slots[row]))
}

// scanner plans for a member when its first value comes, so a destination
// need only suit the values that occur.
func (r *unionReader) scanner(t reflect.Type, nested bool) (scanner, error) {
	var plans []scanner
	return func(row int, dst address) (err error) {
		tag := int(r.tags[row])
		if tag >= len(plans) {
			plans = append(plans, make([]scanner, len(r.members)-len(plans))...)
		}
		if plans[tag] == nil {
			scan, err := plan(r.members[tag], t, nested)
			if err != nil {
				return err
			}
			plans[tag] = scan
		}
		return plans[tag](int(r.slots[row]), dst)
	}, nil
}
