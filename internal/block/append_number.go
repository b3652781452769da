package block

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

var errNotNumber = errors.New("it is not a number")

// numberWriter serves the exact numbers: integers, Bool, intervals and decimals.
type numberWriter struct {
	refuser
	// lowest and highest bound the whole numbers that fit an int64 once they
	// are multiplied by unit, and that the type holds.
	lowest, highest, unit int64
}

func newNumberWriter(c *Column) *numberWriter {
	t := c.Type
	w := &numberWriter{refuser: refuser{c}, highest: math.MaxInt64, unit: 1}
	switch {
	case t.Kind == chtype.Bool:
		w.highest = 1
	case t.Kind == chtype.Decimal && t.Scale > 18:
		w.highest = 0
	case t.Kind == chtype.Decimal:
		w.unit = chtype.Pow10[t.Scale]
		w.highest = (chtype.Pow10[min(t.Precision, 18)] - 1) / w.unit
		w.lowest = -w.highest
	case t.IsSigned():
		w.highest >>= 64 - 8*min(t.Width, 8)
		w.lowest = -w.highest - 1
	case t.Width < 8:
		w.highest = 1<<(8*t.Width) - 1
	}
	return w
}

func (w *numberWriter) putInt(n int64) error {
	switch {
	case n < w.lowest || n > w.highest:
		return w.putDecimal(decimal.New(n, 0))
	case w.width <= 8: // as putScaled would, without the call
		w.appendFixed(uint64(n * w.unit))
	default:
		w.putScaled(n * w.unit)
	}
	return nil
}

func (w *numberWriter) putScaled(n int64) {
	if w.Type.Width <= 8 {
		w.appendFixed(uint64(n))
		return
	}
	w.data = appendUint64(w.data, int(n))
	for filled := 8; filled < w.Type.Width; filled += 8 {
		w.data = appendUint64(w.data, int(n>>63))
	}
}

func (w *numberWriter) putUint(n uint64) error {
	switch {
	case w.width == 8 && w.Type.Kind == chtype.UInt:
		w.appendFixed(n)
		return nil
	case n <= math.MaxInt64:
		return w.putInt(int64(n))
	}
	return w.putDecimal(decimal.NewFromUint64(n))
}

func (w *numberWriter) putFloat(f float64) error {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return errRange
	case w.Type.Kind != chtype.Decimal && f == math.Trunc(f):
		whole, _ := big.NewFloat(f).Int(nil)
		return w.putBig(whole)
	}
	return w.putDecimal(decimal.NewFromFloat(f))
}

func (w *numberWriter) putString(s string) error {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return w.putInt(n)
	}
	if truth := slices.Index([]string{"false", "true"}, strings.ToLower(s)); truth >= 0 && w.Type.Kind == chtype.Bool {
		return w.putInt(int64(truth))
	}
	d, err := decimal.NewFromString(s)
	if err != nil {
		return errNotNumber
	}
	return w.putDecimal(d)
}

func (w *numberWriter) putOther(v any) error {
	switch x := v.(type) {
	case bool:
		if x {
			return w.putInt(1)
		}
		return w.putInt(0)
	case float32:
		if f := float64(x); w.Type.Kind != chtype.Decimal || math.IsNaN(f) || math.IsInf(f, 0) {
			return w.putFloat(f)
		}
		return w.putDecimal(decimal.NewFromFloat32(x))
	case time.Duration:
		return w.putDuration(x)
	case *big.Int:
		return w.putDecimal(decimal.NewFromBigInt(x, 0))
	case decimal.Decimal:
		return w.putDecimal(x)
	case []byte:
		return w.putString(string(x))
	}
	return errWrongKind
}

// putDuration gives an integer the nanoseconds, as database/sql does.
func (w *numberWriter) putDuration(d time.Duration) error {
	length := w.Type.IntervalLength()
	switch {
	case w.Type.IsInteger():
		length = 1
	case length == 0:
		return errWrongKind
	case d%length != 0:
		return errInexact
	}
	return w.putInt(int64(d / length))
}

// maxShift keeps an exponent such as 1e999999999 from taking all memory.
const maxShift = 1000

func (w *numberWriter) putDecimal(d decimal.Decimal) error {
	t := w.Type
	shift := int(d.Exponent()) + t.Scale
	// NumDigits can be one short for a power of ten, so the last digit takes the slow way.
	if t.Kind == chtype.Decimal && shift >= 0 && d.NumDigits()+shift < min(t.Precision, 18) {
		w.putScaled(d.CoefficientInt64() * chtype.Pow10[shift])
		return nil
	}
	n := d.Coefficient()
	switch {
	case n.Sign() == 0:
	case shift > maxShift:
		return errRange
	case shift < -maxShift:
		return errInexact
	case shift > 0:
		n.Mul(n, bigPow10(shift))
	case shift < 0:
		if _, rest := n.QuoRem(n, bigPow10(-shift), new(big.Int)); rest.Sign() != 0 {
			return errInexact
		}
	}
	return w.putBig(n)
}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// putBig appends a number that is already scaled.
func (w *numberWriter) putBig(n *big.Int) error {
	t := w.Type
	if !govalue.FitsBits(n, 8*t.Width, t.IsSigned()) || t.Kind == chtype.Bool && n.BitLen() > 1 ||
		t.Kind == chtype.Decimal && n.CmpAbs(bigPow10(t.Precision)) >= 0 {
		return errRange
	}
	w.data = append(w.data, make([]byte, t.Width)...)
	raw := n.FillBytes(w.data[len(w.data)-t.Width:])
	if slices.Reverse(raw); n.Sign() < 0 {
		negate(raw)
	}
	return nil
}

// floatWriter rounds a float to the column's precision, since a Go constant
// such as 0.1 is a float64. Exact numbers must stay exact.
type floatWriter struct{ refuser }

// rounded returns the nearest value that the column holds, and its bits.
func (w *floatWriter) rounded(f float64) (float64, uint64) {
	if w.Type.Width == 8 {
		return f, math.Float64bits(f)
	}
	raw := math.Float32bits(float32(f))
	if w.Type.Width == 4 {
		return float64(float32(f)), uint64(raw)
	}
	raw >>= 16 // the server cuts a BFloat16 off too
	return float64(math.Float32frombits(raw << 16)), uint64(raw)
}

func (w *floatWriter) putFloat(f float64) error {
	if w.Type.Width == 8 {
		w.appendFixed(math.Float64bits(f))
		return nil
	}
	stored, raw := w.rounded(f)
	if stored != f && (stored == 0 || math.IsInf(stored, 0)) {
		return errRange
	}
	w.appendFixed(raw)
	return nil
}

func (w *floatWriter) putInt(n int64) error {
	if -256 <= n && n <= 256 || w.Type.Width == 8 && -1<<53 <= n && n <= 1<<53 {
		return w.putFloat(float64(n))
	}
	return w.putBig(big.NewInt(n))
}

func (w *floatWriter) putUint(n uint64) error {
	if n <= math.MaxInt64 {
		return w.putInt(int64(n))
	}
	return w.putBig(new(big.Int).SetUint64(n))
}

func (w *floatWriter) putBig(n *big.Int) error {
	f, accuracy := n.Float64()
	if stored, _ := w.rounded(f); accuracy != big.Exact || stored != f {
		return errInexact
	}
	return w.putFloat(f)
}

func (w *floatWriter) putString(s string) error {
	f, err := strconv.ParseFloat(s, 8*max(w.Type.Width, 4))
	if errors.Is(err, strconv.ErrRange) {
		return errRange
	} else if err != nil {
		return errNotNumber
	}
	return w.putFloat(f)
}

func (w *floatWriter) putOther(v any) error {
	switch x := v.(type) {
	case float32:
		return w.putFloat(float64(x))
	case *big.Int:
		return w.putBig(x)
	case decimal.Decimal:
		if exponent := x.Exponent(); exponent > maxShift || exponent < -maxShift {
			return errRange
		}
		f := x.InexactFloat64()
		if math.IsInf(f, 0) || !decimal.NewFromFloat(f).Equal(x) {
			return errInexact
		}
		return w.putFloat(f)
	}
	return errWrongKind
}
