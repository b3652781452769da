//go:build go1.27

package rows

import (
	"database/sql/driver"
	"errors"
	"reflect"
)

var _ driver.RowsColumnScanner = (*Rows)(nil)

// ScanColumn stores a value of the current row in dest, without boxing it.
func (r *Rows) ScanColumn(_ driver.ScanContext, index int, dest any) error {
	c := &r.columns[index]
	destType, dst := split(dest)
	if destType != c.destType || dst == (address{}) || uint(r.row) >= uint(r.len) {
		return r.scanAnew(c, dest)
	}
	return c.scan(r.row, dst)
}

// scanAnew chooses the column's scanner when the type of its destination changes.
func (r *Rows) scanAnew(c *column, dest any) error {
	v := reflect.ValueOf(dest)
	switch {
	case uint(r.row) >= uint(r.len):
		return errors.New("there is no current row")
	case v.Kind() != reflect.Pointer:
		if scanner, ok := dest.(interface{ Scan(any) error }); ok {
			return scanner.Scan(valueOrNil(c.reader, r.row))
		}
		return errors.New("the destination is not a pointer")
	case v.IsNil():
		return errors.New("the destination is a nil pointer")
	}
	scan, err := plan(c.reader, v.Type().Elem(), false)
	if err != nil {
		return err
	}
	destType, dst := split(dest)
	c.destType, c.scan = destType, scan
	return scan(r.row, dst)
}
