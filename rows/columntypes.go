package rows

import (
	"math"
	"reflect"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// ColumnTypeDatabaseTypeName returns the server's exact name.
func (r *Rows) ColumnTypeDatabaseTypeName(i int) string { return r.columns[i].declared.Name }

// ColumnTypeNullable reports whether a value can be NULL.
func (r *Rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	return r.columns[i].declared.IsNullable(), true
}

// ColumnTypeLength returns the most bytes in a string, or elements in a QBit.
func (r *Rows) ColumnTypeLength(i int) (int64, bool) {
	switch t := r.columns[i].declared.Base(); t.Kind {
	case chtype.String:
		return math.MaxInt64, true
	case chtype.FixedString:
		return int64(t.Width), true
	case chtype.QBit:
		return int64(t.Dimension), true
	}
	return 0, false
}

// ColumnTypePrecisionScale returns the digits of a Decimal. For a DateTime64
// or Time64 both are the digits of its fraction.
func (r *Rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	switch t := r.columns[i].declared.Base(); {
	case t.Kind == chtype.Decimal:
		return int64(t.Precision), int64(t.Scale), true
	case (t.Kind == chtype.DateTime || t.Kind == chtype.Time) && t.Width == 8:
		return int64(t.Scale), int64(t.Scale), true
	}
	return 0, 0, false
}

// ColumnTypeScanType returns a type that holds every value of the column.
func (r *Rows) ColumnTypeScanType(i int) reflect.Type {
	return goType(r.columns[i].declared, false)
}
