package block

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

// The reasons why a value does not fit.
var (
	errWrongKind = errors.New("it is another kind of value")
	errRange     = errors.New("it is out of range")
	errInexact   = errors.New("it would lose digits")
)

// ErrNull is why nil does not fit a type.
var ErrNull = errors.New("NULL needs a Nullable type")

// misfit says which value does not fit which type, and why.
type misfit struct {
	value    string
	typeName string
	reason   error
}

func (m *misfit) Error() string {
	return m.value + " does not fit " + m.typeName + ": " + m.reason.Error()
}
func (m *misfit) Unwrap() error { return m.reason }

// explain names the value in err, unless an element of it is already named.
func (c *Column) explain(v any, err error) error {
	if _, named := errors.AsType[*misfit](err); named || err == nil {
		return err
	}
	value := fmt.Sprintf("a %T", v)
	switch x := v.(type) {
	case nil:
		value = "nil"
	case string:
		value = fmt.Sprintf("%.60q", x)
	case time.Time:
		value = x.Format(time.RFC3339Nano)
	case *big.Int:
		value = fmt.Sprintf("%.80s", x.String())
	default:
		if kind := reflect.TypeOf(v).Kind(); govalue.BasicType(kind) != nil {
			value = fmt.Sprint(v)
		}
	}
	return &misfit{value, c.Type.Name, err}
}

// writer appends values to a column of one kind. It takes the commonest Go
// types unboxed, and every other resolved value through putOther.
type writer interface {
	putInt(int64) error
	putUint(uint64) error
	putFloat(float64) error
	putString(string) error
	putTime(time.Time) error
	putOther(any) error
}

// refuser is embedded by writers, which override what they accept.
type refuser struct{ *Column }

func (refuser) putInt(int64) error      { return errWrongKind }
func (refuser) putUint(uint64) error    { return errWrongKind }
func (refuser) putFloat(float64) error  { return errWrongKind }
func (refuser) putString(string) error  { return errWrongKind }
func (refuser) putTime(time.Time) error { return errWrongKind }
func (refuser) putOther(any) error      { return errWrongKind }

func newWriter(c *Column) writer {
	base := refuser{c}
	switch t := c.Type; t.Kind {
	case chtype.Nullable, chtype.LowCardinality:
		return c.kids[0].writer // a value that is not NULL leaves no trace in either
	case chtype.Bool, chtype.Int, chtype.UInt, chtype.Interval, chtype.Decimal:
		return newNumberWriter(c)
	case chtype.Float:
		return &floatWriter{base}
	case chtype.String:
		return &stringWriter{base}
	case chtype.FixedString:
		return &fixedStringWriter{base}
	case chtype.UUID:
		return &uuidWriter{base}
	case chtype.Enum:
		return &enumWriter{base}
	case chtype.IPv4, chtype.IPv6:
		return &ipWriter{base}
	case chtype.Date:
		return &dateWriter{base}
	case chtype.DateTime:
		return &instantWriter{base}
	case chtype.Time:
		return &clockWriter{base}
	case chtype.Array, chtype.QBit:
		return &arrayWriter{refuser: base, verbatim: verbatimSlices[t.Elem().Name]}
	case chtype.Map:
		return &mapWriter{refuser: base}
	case chtype.Tuple:
		return &tupleWriter{refuser: base}
	case chtype.JSON:
		return &jsonWriter{base}
	}
	return &base
}

// Append appends a Go value, or says why it does not fit. After an error the
// column needs a Truncate. Nothing of v is kept.
func (c *Column) Append(v any) (err error) {
	if c.isUnion() {
		return c.explain(v, c.appendToUnion(v))
	}
	switch x := v.(type) {
	case nil:
		err = c.appendNil()
	case int:
		err = c.writer.putInt(int64(x))
	case int64:
		err = c.writer.putInt(x)
	case int32:
		err = c.writer.putInt(int64(x))
	case int16:
		err = c.writer.putInt(int64(x))
	case int8:
		err = c.writer.putInt(int64(x))
	case uint64:
		err = c.writer.putUint(x)
	case uint32:
		err = c.writer.putInt(int64(x))
	case uint16:
		err = c.writer.putInt(int64(x))
	case uint8:
		err = c.writer.putInt(int64(x))
	case float64:
		err = c.writer.putFloat(x)
	case string:
		err = c.writer.putString(x)
	case time.Time:
		err = c.writer.putTime(x)
	case bool, float32, uuid.UUID, decimal.Decimal, time.Duration, []byte, json.RawMessage:
		err = c.writer.putOther(v)
	default:
		err = c.appendUncommon(v)
	}
	if err != nil {
		return c.explain(v, err)
	}
	return nil
}

// appendUncommon plans once for each type.
func (c *Column) appendUncommon(v any) error {
	t := reflect.TypeOf(v)
	direct, planned := c.plans[t]
	if !planned {
		if c.plans == nil {
			c.plans = map[reflect.Type]Appender{}
		}
		direct = c.directAppender(t)
		c.plans[t] = direct
	}
	if direct == nil {
		return c.appendUnresolved(v)
	}
	return direct(reflect.ValueOf(v))
}

func (c *Column) appendUnresolved(v any) error {
	if number, ok := v.(json.Number); ok && c.Type.Base().Kind == chtype.String {
		return c.writer.putString(string(number))
	}
	resolved, err := govalue.Resolve(v)
	if err != nil {
		return err
	}
	switch resolved.(type) {
	case nil, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float64, string, time.Time:
		return c.Append(resolved)
	}
	return c.writer.putOther(resolved)
}

// AcceptNil makes nil append the type's zero, or NULL, where it would be an
// error. That is right for a table's column, and wrong for an element.
func (c *Column) AcceptNil() { c.acceptsNil = true }

func (c *Column) appendNil() error {
	if !c.acceptsNil && !c.Type.IsNullable() {
		return ErrNull
	}
	c.appendZero()
	return nil
}

// Appender appends Go values of one type. Its errors are for [Column.Explain].
type Appender func(reflect.Value) error

// Appender returns what appends values of type t as [Column.Append] does. For
// common types it boxes nothing.
func (c *Column) Appender(t reflect.Type) Appender {
	if direct := c.directAppender(t); direct != nil {
		return direct
	}
	return func(v reflect.Value) error { return c.Append(v.Interface()) }
}

// Explain names the value in an error of an [Appender], which may be nil.
func (c *Column) Explain(v reflect.Value, err error) error {
	if err == nil {
		return nil
	}
	return c.explain(v.Interface(), err)
}

// directAppender returns nil for a type that needs [govalue.Resolve], as any
// does whose values could lead back to themselves.
func (c *Column) directAppender(t reflect.Type) Appender {
	w, zero := c.writer, reflect.Zero(t)
	switch kind := t.Kind(); {
	case c.isUnion():
	case t == reflect.TypeFor[time.Time]():
		return func(v reflect.Value) error {
			instant, _ := reflect.TypeAssert[time.Time](v)
			return w.putTime(instant)
		}
	case govalue.IsNullStruct(t) && t.Field(0).Type.Kind() != reflect.Interface:
		elem := c.Appender(t.Field(0).Type)
		return func(v reflect.Value) error {
			if !v.Field(1).Bool() {
				return c.appendNil()
			}
			v = v.Field(0)
			return c.Explain(v, elem(v))
		}
	case !govalue.IsPlain(t):
	case zero.CanInt():
		return func(v reflect.Value) error { return w.putInt(v.Int()) }
	case zero.CanUint() && kind != reflect.Uintptr:
		return func(v reflect.Value) error { return w.putUint(v.Uint()) }
	case kind == reflect.Float64, kind == reflect.Float32 && c.Type.Base().Kind == chtype.Float:
		return func(v reflect.Value) error { return w.putFloat(v.Float()) }
	case kind == reflect.String:
		return func(v reflect.Value) error { return w.putString(v.String()) }
	case kind == reflect.Pointer && t.Elem().Kind() != reflect.Pointer && t.Elem().Kind() != reflect.Interface:
		elem := c.Appender(t.Elem())
		return func(v reflect.Value) error {
			if v.IsNil() {
				return c.appendNil()
			}
			v = v.Elem()
			return c.Explain(v, elem(v))
		}
	case kind == reflect.Slice && (c.Type.Kind == chtype.Array || c.Type.Kind == chtype.QBit):
		return w.(*arrayWriter).putList
	case kind == reflect.Map && c.Type.Kind == chtype.Map:
		return w.(*mapWriter).putMap
	}
	return nil
}

// appenderCache keeps a column's Appender for the Go type that came last.
type appenderCache struct {
	goType   reflect.Type
	appender Appender
}

func (a *appenderCache) get(c *Column, t reflect.Type) Appender {
	if a.goType != t {
		a.goType, a.appender = t, c.Appender(t)
	}
	return a.appender
}
