package block

import (
	"errors"
	"fmt"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// AppendExpression appends a SQL expression with the type and the exact value
// of value i. It serves where text alone would be misread.
func (c *Column) AppendExpression(dst []byte, i int) ([]byte, error) {
	dst, err := c.appendUncast(append(dst, "CAST("...), i)
	return append(sqltext.AppendString(append(dst, ", "...), c.Type.Name), ')'), err
}

func (c *Column) appendUncast(dst []byte, i int) (_ []byte, err error) {
	stored, at := c.Value(i)
	switch {
	case stored == nil:
		return append(dst, "NULL"...), nil
	case c.Type.Kind == chtype.Variant:
		// By way of a variant with one member, or a string would be taken for what it looks like.
		member := c.kids[c.tags[i]]
		dst, err = member.AppendExpression(append(dst, "CAST("...), int(c.slots[i]))
		return append(sqltext.AppendString(append(dst, ", "...), "Variant("+member.Type.Name+")"), ')'), err
	case c.Type.Kind == chtype.Dynamic:
		return stored.AppendExpression(dst, at)
	case stored.Type.Kind == chtype.DateTime && stored.Type.Width == 8:
		return fmt.Appendf(dst, "reinterpret(toInt64(%d), %s)", stored.Int(at), sqltext.QuoteString(stored.Type.Name)), nil
	case stored.Type.Kind == chtype.DateTime:
		return fmt.Appendf(dst, "%d", stored.Int(at)), nil
	case stored.Type.Kind == chtype.Map, stored.Type.Kind != chtype.JSON && stored.Type.Contains(chtype.DateTime):
		return stored.appendByElement(dst, at) // text does not cast to a map, nor to an instant before 1970
	case stored.Type.Kind == chtype.Interval:
		return stored.AppendText(dst, at)
	}
	text, err := stored.ParamText(at)
	if !errors.Is(err, ErrNoParamText) {
		return sqltext.AppendString(dst, text), err
	}
	return stored.appendByElement(dst, at)
}

func (c *Column) appendByElement(dst []byte, i int) (_ []byte, err error) {
	function, from, to := "array(", 0, len(c.kids)
	if c.Type.Kind == chtype.Tuple {
		function = "tuple("
	} else {
		from, to = c.span(i)
	}
	if c.Type.Kind == chtype.Map && from == to {
		function = "map("
	}
	dst = append(dst, function...)
	for j := from; j < to && err == nil; j++ {
		if j > from {
			dst = append(dst, ',')
		}
		if c.Type.Kind == chtype.Tuple {
			dst, err = c.kids[j].AppendExpression(dst, i)
		} else {
			dst, err = c.kids[0].AppendExpression(dst, j) // an array of pairs casts to a map
		}
	}
	return append(dst, ')'), err
}
