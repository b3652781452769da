package block

import (
	"fmt"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// through appends what get returns by way of put, which spares the boxing.
func through[T any](c *Column, get func(int) T, put func(T) error) putRow {
	if c.isUnion() || put == nil {
		return func(row int) error { return c.Append(get(row)) }
	}
	return func(row int) error {
		if err := put(get(row)); err != nil {
			return c.explain(get(row), err)
		}
		return nil
	}
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](c *Column, get func(int) T) putRow {
	return through(c, get, func(n T) error { return c.writer.putInt(int64(n)) })
}

func (c *Column) scalarImporter(a arrow.Array, origin *chtype.Type) putRow {
	w := c.writer
	switch a := a.(type) {
	case *array.Int8:
		return integers(c, a.Value)
	case *array.Int16:
		return integers(c, a.Value)
	case *array.Int32:
		return integers(c, a.Value)
	case *array.Int64:
		return integers(c, a.Value)
	case *array.Uint8:
		return integers(c, a.Value)
	case *array.Uint16:
		return integers(c, a.Value)
	case *array.Uint32:
		if origin != nil && origin.Kind == chtype.IPv4 {
			return through(c, func(row int) string { return IPv4(a.Value(row)).String() }, w.putString)
		}
		return integers(c, a.Value)
	case *array.Uint64:
		return through(c, a.Value, w.putUint)
	case *array.Float16:
		return through(c, func(row int) float32 { return a.Value(row).Float32() }, nil)
	case *array.Float32:
		return through(c, a.Value, nil)
	case *array.Float64:
		return through(c, a.Value, w.putFloat)
	case *array.Boolean:
		return through(c, a.Value, nil)
	case *array.FixedSizeBinary:
		return c.fixedImporter(a, origin)
	case interface{ Value(int) string }:
		return through(c, a.Value, w.putString)
	case interface{ Value(int) []byte }:
		return through(c, a.Value, nil)
	}
	if dt, ok := a.DataType().(arrow.DecimalType); ok {
		return c.decimalImporter(a, dt, origin)
	}
	return c.timeImporter(a)
}

// fixedImporter knows that wide integers are little-endian bytes.
func (c *Column) fixedImporter(a *array.FixedSizeBinary, origin *chtype.Type) putRow {
	t := origin
	if t == nil {
		t = c.Type.Base()
	}
	switch {
	case a.DataType().(*arrow.FixedSizeBinaryType).ByteWidth != t.Width:
	case t.IsInteger():
		return through(c, func(row int) *big.Int { return BigInt(new(big.Int), a.Value(row), t.IsSigned()) }, nil)
	case t.Kind == chtype.IPv6:
		return through(c, func(row int) string { return string(AppendIPv6(nil, [16]byte(a.Value(row)))) }, c.writer.putString)
	}
	return through(c, a.Value, nil)
}

func (c *Column) decimalImporter(a arrow.Array, dt arrow.DecimalType, origin *chtype.Type) putRow {
	width, scale := dt.BitWidth()/8, dt.GetScale()
	raw := func(row int) []byte { return a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+row)*width:][:width] }
	t := c.Type.Base()
	switch {
	case origin != nil && origin.Name == t.Name:
		// Copied, because arithmetic on the server can exceed a decimal's precision.
		stored := c.base()
		return func(row int) error {
			stored.data = append(stored.data, raw(row)[:t.Width]...)
			return nil
		}
	case (t.Kind == chtype.DateTime || origin != nil && origin.Kind == chtype.DateTime) && scale >= 0 && scale <= 9:
		return func(row int) error {
			ticks, ok := SmallInt(raw(row), true)
			if !ok {
				return fmt.Errorf("a number of seconds does not fit %s: %w", t.Name, errRange)
			}
			return c.Append(Instant(ticks, int(scale)).UTC())
		}
	}
	return through(c, func(row int) decimal.Decimal {
		return decimal.NewFromBigInt(BigInt(new(big.Int), raw(row), true), -scale)
	}, nil)
}

// Instant returns the time that is ticks of 10^-scale seconds after the epoch.
func Instant(ticks int64, scale int) time.Time {
	switch scale { // division by a constant is several times faster
	case 0:
		return time.Unix(ticks, 0)
	case 3:
		return time.UnixMilli(ticks)
	case 6:
		return time.UnixMicro(ticks)
	}
	perSecond := chtype.Pow10[scale]
	return time.Unix(ticks/perSecond, ticks%perSecond*chtype.Pow10[9-scale])
}

func (c *Column) timeImporter(a arrow.Array) putRow {
	var count func(row int) int64
	switch a := a.(type) {
	case *array.Date32:
		return through(c, func(row int) time.Time { return a.Value(row).ToTime() }, c.writer.putTime)
	case *array.Date64:
		return through(c, func(row int) time.Time { return a.Value(row).ToTime() }, c.writer.putTime)
	case *array.Timestamp:
		dt := a.DataType().(*arrow.TimestampType)
		location, err := chtype.Location(dt.TimeZone)
		if err != nil {
			return func(int) error { return err }
		}
		return through(c, func(row int) time.Time { return Instant(int64(a.Value(row)), 3*int(dt.Unit)).In(location) }, c.writer.putTime)
	case *array.Time32:
		count = func(row int) int64 { return int64(a.Value(row)) }
	case *array.Time64:
		count = func(row int) int64 { return int64(a.Value(row)) }
	case *array.Duration:
		count = func(row int) int64 { return int64(a.Value(row)) }
	default:
		return nil
	}
	unit := a.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	if c.Type.Base().IntervalLength() == unit {
		return integers(c, count)
	}
	return func(row int) error {
		d := time.Duration(count(row)) * unit
		if int64(d/unit) != count(row) {
			return c.explain(count(row), errRange)
		}
		return c.Append(d)
	}
}
