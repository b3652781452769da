package govalue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// MaxDuration is the longest span that ClickHouse's Time64 holds.
const MaxDuration = 1000*time.Hour - 1

// AppendLiteral appends a SQL expression whose value is exactly v.
func AppendLiteral(dst []byte, v any) ([]byte, error) { return appendLiteral(dst, v, 0) }

func appendLiteral(dst []byte, v any, depth int) ([]byte, error) {
	v, err := Resolve(v)
	if err != nil {
		return nil, err
	}
	switch x := v.(type) {
	case nil:
		return append(dst, "NULL"...), nil
	case bool:
		return strconv.AppendBool(dst, x), nil
	case string:
		return sqltext.AppendString(dst, x), nil
	case []byte:
		return sqltext.AppendString(dst, x), nil
	case json.RawMessage:
		return sqltext.AppendString(dst, []byte(x)), nil
	case int8, int16, int32, int64:
		return strconv.AppendInt(dst, reflect.ValueOf(v).Int(), 10), nil
	case uint8, uint16, uint32, uint64:
		return strconv.AppendUint(dst, reflect.ValueOf(v).Uint(), 10), nil
	case float32:
		return append(appendFloat(append(dst, "toFloat32("...), float64(x)), ')'), nil
	case float64:
		return appendFloat(dst, x), nil
	case time.Time:
		return appendTime(dst, x)
	case time.Duration:
		if x < -MaxDuration || x > MaxDuration {
			return nil, fmt.Errorf("the duration %v is beyond the 999 hours of Time64", x)
		}
		return append(AppendClock(append(dst, "toTime64('"...), int64(x), 9), "', 9)"...), nil
	case uuid.UUID:
		return fmt.Appendf(dst, "toUUID('%s')", x), nil
	case netip.Addr:
		return fmt.Appendf(dst, "to%s('%s')", scalarName(x), x), nil
	case decimal.Decimal:
		return appendDecimal(dst, x)
	case *big.Int:
		return appendBigInt(dst, x)
	}
	return appendContainer(dst, v, depth+1)
}

func appendFloat(dst []byte, f float64) []byte {
	start := len(dst)
	dst = AppendFloat(dst, f, 64)
	if !bytes.ContainsAny(dst[start:], ".en") {
		dst = append(dst, ".0"...) // or it would be an integer
	}
	return dst
}

func appendTime(dst []byte, t time.Time) ([]byte, error) {
	zone := sqltext.QuoteString(chtype.ZoneName(t))
	if fitsDateTime(t) {
		return fmt.Appendf(dst, "toDateTime(%d, %s)", t.Unix(), zone), nil
	}
	digits := fractionDigits(t)
	ticks, ok := Ticks(t, digits)
	if !ok {
		return nil, fmt.Errorf("no DateTime64 holds %s exactly", t.Format(time.RFC3339Nano))
	}
	// Ticks are exact, where the parsing of text clamps and is ambiguous.
	return fmt.Appendf(dst, "reinterpret(toInt64(%d), %s)", ticks,
		sqltext.QuoteString(fmt.Sprintf("DateTime64(%d, %s)", digits, zone))), nil
}

// The instants that ClickHouse can print: the years 0 to 9999.
const firstSecond, lastSecond = -62167219200, 253402300799

// Ticks returns t as a DateTime64 with the given scale stores it, rounded
// down, and whether it is in that type's range.
func Ticks(t time.Time, scale int) (int64, bool) {
	seconds := t.Unix()
	if seconds < firstSecond || seconds > lastSecond {
		return 0, false
	}
	fraction := int64(uint32(t.Nanosecond()) / uint32(chtype.Pow10[9-scale])) // faster than in 64 bits
	if scale <= 7 {
		return seconds*chtype.Pow10[scale] + fraction, true
	}
	high, low := bits.Mul64(uint64(seconds), uint64(chtype.Pow10[scale]))
	high -= uint64(seconds>>63) & uint64(chtype.Pow10[scale]) // makes the product signed
	low, carry := bits.Add64(low, uint64(fraction), 0)
	return int64(low), int64(high+carry) == int64(low)>>63
}

func appendDecimal(dst []byte, d decimal.Decimal) ([]byte, error) {
	digits, scale := decimalSize(d)
	switch {
	case digits <= 38:
		return fmt.Appendf(dst, "toDecimal128('%s', %d)", d, scale), nil
	case digits <= 76:
		return fmt.Appendf(dst, "toDecimal256('%s', %d)", d, scale), nil
	}
	return nil, fmt.Errorf("a decimal of %d digits is beyond the 76 of Decimal256", digits)
}

func appendBigInt(dst []byte, n *big.Int) ([]byte, error) {
	switch {
	case n.IsInt64() || n.IsUint64():
		return n.Append(dst, 10), nil
	case !FitsBits(n, 256, n.Sign() < 0):
		return nil, fmt.Errorf("an integer of %d bits is beyond Int256 and UInt256", n.BitLen())
	}
	return fmt.Appendf(dst, "to%s('%s')", scalarName(n), n), nil
}

// FitsBits reports whether an integer type of the given size holds n.
func FitsBits(n *big.Int, size int, signed bool) bool {
	switch {
	case !signed:
		return n.Sign() >= 0 && n.BitLen() <= size
	case n.Sign() < 0 && n.BitLen() == size:
		return n.TrailingZeroBits() == uint(size-1)
	}
	return n.BitLen() < size
}

func appendContainer(dst []byte, v any, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	if rv := reflect.ValueOf(v); rv.Kind() == reflect.Map {
		return appendMap(dst, rv, depth)
	}
	elems, ok := Elements(v)
	if !ok {
		return nil, fmt.Errorf("a %T has no literal", v)
	}
	open, end := "tuple(", byte(')')
	if isArray(v, elems) {
		open, end = "[", ']'
	} else if len(elems) > 1 {
		open = "(" // one node for the server's parser, where a function has many
	}
	dst, err := appendList(append(dst, open...), elems, depth)
	return append(dst, end), err
}

// isArray is false for a Tuple, a struct, and a []any of unlike values, which
// is how an unnamed tuple scans.
func isArray(v any, elems []any) bool {
	switch v.(type) {
	case Tuple:
		return false
	case []any:
		common, err := commonType(elems, 0)
		return err != nil || common.Kind != chtype.Dynamic
	}
	return IsList(v)
}

func appendList(dst []byte, elems []any, depth int) ([]byte, error) {
	for i, elem := range elems {
		if i > 0 {
			dst = append(dst, ',')
		}
		var err error
		if dst, err = appendLiteral(dst, elem, depth); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendMap sorts the entries, so that equal arguments give equal statements.
func appendMap(dst []byte, m reflect.Value, depth int) ([]byte, error) {
	keys, values := entries(m)
	pairs := make([][]byte, len(keys))
	for i := range pairs {
		var err error
		if pairs[i], err = appendList(nil, []any{keys[i], values[i]}, depth); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(pairs, bytes.Compare)
	return fmt.Appendf(dst, "map(%s)", bytes.Join(pairs, []byte{','})), nil
}

// AppendFloat appends the shortest text that reads back as f, laid out as
// ClickHouse does it.
func AppendFloat(dst []byte, f float64, size int) []byte {
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case abs == 0 || abs >= 1e-5 && abs < 1e20:
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	}
	mantissa, exponentText, _ := bytes.Cut(strconv.AppendFloat(nil, f, 'e', -1, size), []byte{'e'})
	exponent, _ := strconv.Atoi(string(exponentText))
	if exponent >= -6 && exponent < 21 {
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	}
	return fmt.Appendf(dst, "%se%d", mantissa, exponent)
}

// AppendClock appends a span of ticks as hours, minutes and seconds.
func AppendClock(dst []byte, ticks int64, scale int) []byte {
	magnitude := uint64(ticks)
	if ticks < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	perSecond := uint64(chtype.Pow10[scale])
	seconds := magnitude / perSecond
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if scale > 0 {
		dst = fmt.Appendf(dst, ".%0*d", scale, magnitude%perSecond)
	}
	return dst
}
