package rows

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

type integer interface {
	int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// rawValues returns the bytes of an array of fixed-width values.
func rawValues(a arrow.Array, width int) []byte {
	if a.Len() == 0 {
		return nil
	}
	return a.Data().Buffers()[1].Bytes()[a.Data().Offset()*width:][:a.Len()*width]
}

func valuesOf[T number](a arrow.Array) []T {
	return arrow.GetData[T](rawValues(a, int(reflect.TypeFor[T]().Size())))
}

func newNumberReader(c cells) reader {
	switch goType(c.t, false).Kind() {
	case reflect.Int8:
		return &numberReader[int8]{cells: c}
	case reflect.Int16:
		return &numberReader[int16]{cells: c}
	case reflect.Int32:
		return &numberReader[int32]{cells: c}
	case reflect.Int64:
		return &numberReader[int64]{cells: c}
	case reflect.Uint8:
		return &numberReader[uint8]{cells: c}
	case reflect.Uint16:
		return &numberReader[uint16]{cells: c}
	case reflect.Uint32:
		return &numberReader[uint32]{cells: c}
	case reflect.Uint64:
		return &numberReader[uint64]{cells: c}
	case reflect.Float32:
		return &numberReader[float32]{cells: c}
	case reflect.Float64:
		return &numberReader[float64]{cells: c}
	}
	return &wideReader{cells: c}
}

type numberReader[S number] struct {
	cells
	values []S
	boxer  boxer[S]
}

func (r *numberReader[S]) bind(a arrow.Array) error {
	r.set(a)
	r.values = valuesOf[S](a)
	return nil
}

func (r *numberReader[S]) value(row int) any { return r.boxer.box(r.values[row]) }

// sliceScanner copies a run of values into a new slice of their own type.
func (r *numberReader[S]) sliceScanner(elem reflect.Type) func(from, to int, dst address) {
	if elem != reflect.TypeFor[S]() || r.declared.IsNullable() {
		return nil
	}
	return func(from, to int, dst address) { *at[[]S](dst) = append(make([]S, 0, to-from), r.values[from:to]...) }
}

func (r *numberReader[S]) scanner(t reflect.Type, _ bool) (scanner, error) {
	isFloat := r.t.Kind == chtype.Float
	switch kind := t.Kind(); {
	case t == durationType && r.t.Kind == chtype.Interval:
		return r.toDuration, nil
	case kind == reflect.TypeFor[S]().Kind():
		return func(row int, dst address) error {
			*at[S](dst) = r.values[row]
			return nil
		}, nil
	case kind == reflect.Float64 && isFloat:
		return storing(func(row int) float64 { return widenByText(float32(r.values[row])) }), nil
	case kind == reflect.Float64:
		return storing(func(row int) float64 { return float64(r.values[row]) }), nil
	case kind == reflect.Float32:
		return r.toFloat32, nil
	case kind == reflect.Bool && !isFloat:
		return r.toBool, nil
	case t == decimalType && !isFloat:
		return storing(func(row int) decimal.Decimal {
			if v := r.values[row]; v > 0 {
				return decimal.NewFromUint64(uint64(v))
			}
			return decimal.NewFromInt(int64(r.values[row]))
		}), nil
	}
	return r.integerScanner(t.Kind()), nil
}

// widenByText makes 0.1 stay 0.1, as database/sql does.
func widenByText(f float32) float64 {
	var buf [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(buf[:0], float64(f), 'g', -1, 32)), 64)
	return wide
}

func (r *numberReader[S]) toFloat32(row int, dst address) error {
	v := r.values[row]
	if math.IsInf(float64(float32(v)), 0) && !math.IsInf(float64(v), 0) {
		return misfit(v, "float32")
	}
	*at[float32](dst) = float32(v)
	return nil
}

func (r *numberReader[S]) toDuration(row int, dst address) error {
	count, unit := time.Duration(r.values[row]), r.t.IntervalLength()
	if unit == 0 || count*unit/unit != count {
		return fmt.Errorf("an %s of %d does not fit a time.Duration", r.t.Name, int64(count))
	}
	*at[time.Duration](dst) = count * unit
	return nil
}

func (r *numberReader[S]) toBool(row int, dst address) error {
	v := r.values[row]
	if v != 0 && v != 1 {
		return misfit(v, "bool")
	}
	*at[bool](dst) = v == 1
	return nil
}

func misfit[S number](v S, goType string) error { return fmt.Errorf("%v does not fit a %s", v, goType) }

func (r *numberReader[S]) integerScanner(kind reflect.Kind) scanner {
	switch kind {
	case reflect.Int:
		return toInteger[int](r)
	case reflect.Int8:
		return toInteger[int8](r)
	case reflect.Int16:
		return toInteger[int16](r)
	case reflect.Int32:
		return toInteger[int32](r)
	case reflect.Int64:
		return toInteger[int64](r)
	case reflect.Uint:
		return toInteger[uint](r)
	case reflect.Uint8:
		return toInteger[uint8](r)
	case reflect.Uint16:
		return toInteger[uint16](r)
	case reflect.Uint32:
		return toInteger[uint32](r)
	case reflect.Uint64:
		return toInteger[uint64](r)
	}
	return nil
}

func toInteger[D integer, S number](r *numberReader[S]) scanner {
	// Some processors clamp a float to the highest integer, which converts back unchanged.
	highest := ^D(0)
	if highest < 0 {
		highest = D(uint64(1)<<(reflect.TypeFor[D]().Bits()-1) - 1)
	}
	clamps := r.t.Kind == chtype.Float && S(highest) == S(highest-1)
	return func(row int, dst address) error {
		v := r.values[row]
		converted := D(v)
		if S(converted) != v || (converted < 0) != (v < 0) || clamps && converted == highest {
			return misfit(v, reflect.TypeFor[D]().String())
		}
		*at[D](dst) = converted
		return nil
	}
}

type boolReader struct {
	cells
	values *array.Boolean
}

func (r *boolReader) bind(a arrow.Array) error {
	r.set(a)
	r.values = a.(*array.Boolean)
	return nil
}

func (r *boolReader) get(row int) bool  { return r.values.Value(row) }
func (r *boolReader) value(row int) any { return r.get(row) }

func (r *boolReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	if t.Kind() == reflect.Bool {
		return storing(r.get), nil
	}
	return nil, nil
}
