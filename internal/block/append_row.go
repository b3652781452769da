package block

import (
	"database/sql/driver"
	"time"
)

// AppendRow appends the first of args to the first column, and so on. If a
// value does not fit, it returns that column's index.
//
// It spares the commonest pairs of column and value the dispatch of
// [Column.Append], which takes all others and explains every misfit.
func AppendRow(columns []*Column, args []driver.NamedValue) (int, error) {
	args = args[:len(columns)]
	for i, c := range columns {
		v := args[i].Value
		switch w := c.writer.(type) {
		case *numberWriter:
			if n, ok := v.(int64); ok && w.putInt(n) == nil {
				continue
			} else if n, ok := v.(uint64); ok && w.putUint(n) == nil {
				continue
			} else if n, ok := v.(int); ok && w.putInt(int64(n)) == nil {
				continue
			} else if n, ok := v.(int32); ok && w.putInt(int64(n)) == nil {
				continue
			}
		case *stringWriter:
			if s, ok := v.(string); ok && putText(w.Column, s) == nil {
				continue
			}
		case *floatWriter:
			if f, ok := v.(float64); ok && w.putFloat(f) == nil {
				continue
			}
		case *instantWriter:
			if t, ok := v.(time.Time); ok && w.putTime(t) == nil {
				continue
			}
		}
		if err := c.Append(v); err != nil {
			return i, err
		}
	}
	return 0, nil
}
