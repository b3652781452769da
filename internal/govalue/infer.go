package govalue

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

const null = "Nullable(Nothing)"

var basicNames = map[reflect.Kind]string{
	reflect.Bool: "Bool", reflect.String: "String", reflect.Float32: "Float32", reflect.Float64: "Float64",
	reflect.Int8: "Int8", reflect.Int16: "Int16", reflect.Int32: "Int32", reflect.Int64: "Int64", reflect.Int: "Int64",
	reflect.Uint8: "UInt8", reflect.Uint16: "UInt16", reflect.Uint32: "UInt32", reflect.Uint64: "UInt64", reflect.Uint: "UInt64",
}

// TypeOf returns a ClickHouse type that holds v exactly.
func TypeOf(v any) (*chtype.Type, error) { return typeOf(v, 0) }

func typeOf(v any, depth int) (*chtype.Type, error) {
	v, err := Resolve(v)
	if err != nil {
		return nil, err
	}
	name := scalarName(v)
	if name == "" {
		if name, err = containerName(v, depth+1); err != nil {
			return nil, err
		}
	}
	return chtype.Parse(name)
}

func scalarName(v any) string {
	switch x := v.(type) {
	case nil:
		return null
	case []byte, json.RawMessage:
		return "String"
	case time.Time:
		zone := sqltext.QuoteString(chtype.ZoneName(x))
		if fitsDateTime(x) {
			return "DateTime(" + zone + ")"
		}
		return fmt.Sprintf("DateTime64(%d, %s)", fractionDigits(x), zone)
	case time.Duration:
		return "Time64(9)"
	case uuid.UUID:
		return "UUID"
	case decimal.Decimal:
		digits, scale := decimalSize(x)
		if digits <= 38 {
			return fmt.Sprintf("Decimal(38, %d)", scale)
		}
		return fmt.Sprintf("Decimal(76, %d)", scale)
	case *big.Int:
		if x.BitLen() == 256 && x.Sign() > 0 {
			return "UInt256"
		}
		return "Int256"
	case netip.Addr:
		if x.Is4() {
			return "IPv4"
		}
		return "IPv6"
	}
	return basicNames[reflect.TypeOf(v).Kind()]
}

func fitsDateTime(t time.Time) bool { return t.Nanosecond() == 0 && uint64(t.Unix()) < 1<<32 }

// fractionDigits is the fewest digits of 3, 6 and 9 that hold t's fraction, or
// 7 or 8 where those do and nanoseconds would overflow.
func fractionDigits(t time.Time) int {
	candidates := []int{3, 6}
	if !time.Unix(0, t.UnixNano()).Equal(t) {
		candidates = append(candidates, 7, 8)
	}
	for _, digits := range candidates {
		if int64(t.Nanosecond())%chtype.Pow10[9-digits] == 0 {
			return digits
		}
	}
	return 9
}

// decimalSize counts all digits of d and those after the point.
func decimalSize(d decimal.Decimal) (digits, scale int) {
	exponent := int(d.Exponent())
	scale = max(-exponent, 0)
	return max(d.NumDigits()+max(exponent, 0), scale), scale
}

func containerName(v any, depth int) (string, error) {
	if depth > MaxDepth {
		return "", ErrTooDeep
	}
	rv := reflect.ValueOf(v)
	if rv.Kind() == reflect.Map {
		keys, values := entries(rv)
		key, err := elemType(rv.Type().Key(), keys, depth)
		if err != nil {
			return "", err
		}
		value, err := elemType(rv.Type().Elem(), values, depth)
		return "Map(" + key + ", " + value + ")", err
	}
	elems, ok := Elements(v)
	if !ok {
		return "", fmt.Errorf("a %T has no ClickHouse counterpart", v)
	}
	if _, isTuple := v.(Tuple); !isTuple && IsList(v) {
		elem, err := elemType(rv.Type().Elem(), elems, depth)
		return "Array(" + elem + ")", err
	}
	names := make([]string, len(elems))
	for i, elem := range elems {
		t, err := typeOf(elem, depth)
		if err != nil {
			return "", err
		}
		if names[i] = t.Name; rv.Kind() == reflect.Struct {
			names[i] = sqltext.QuoteIfNeeded(Fields(rv.Type())[i].Name) + " " + t.Name
		}
	}
	return "Tuple(" + strings.Join(names, ", ") + ")", nil
}

func elemType(static reflect.Type, values []any, depth int) (string, error) {
	if name := basicNames[static.Kind()]; name != "" && IsPlain(static) {
		return name, nil
	}
	t, err := commonType(values, depth)
	if err != nil {
		return "", err
	}
	return t.Name, nil
}

func entries(m reflect.Value) (keys, values []any) {
	for key, value := range m.Seq2() {
		keys, values = append(keys, key.Interface()), append(values, value.Interface())
	}
	return keys, values
}

// commonType returns a type that holds each of values exactly, which is Dynamic
// if they have no closer one.
func commonType(values []any, depth int) (*chtype.Type, error) {
	common := chtype.MustParse("Nothing")
	for _, v := range values {
		t, err := typeOf(v, depth)
		if err != nil {
			return nil, err
		}
		if t.Name != common.Name {
			if common, err = chtype.Parse(widen(common, t)); err != nil {
				return nil, err
			}
		}
	}
	return common, nil
}

// widen names a type that holds the values of both a and b.
func widen(a, b *chtype.Type) string {
	switch {
	case a.Name == b.Name || b.Kind == chtype.Nothing:
		return a.Name
	case a.Kind == chtype.Nothing:
		return b.Name
	case a.Kind == chtype.Nullable || b.Kind == chtype.Nullable:
		if base, err := chtype.Parse(widen(a.Base(), b.Base())); err == nil && base.IsScalar() {
			return "Nullable(" + base.Name + ")"
		}
	case a.IsInteger() && b.IsInteger() && a.Kind == b.Kind:
		return wider(a, b).Name
	case a.IsInteger() && b.IsInteger():
		return fmt.Sprintf("Int%d", min(16*wider(a, b).Width, 256))
	case a.Kind == chtype.IPv4 && b.Kind == chtype.IPv6, a.Kind == chtype.IPv6 && b.Kind == chtype.IPv4:
		return "IPv6"
	case a.Kind != b.Kind:
	case a.Kind == chtype.Float:
		return "Float64"
	case a.Kind == chtype.Decimal:
		return fmt.Sprintf("Decimal(%d, %d)", wider(a, b).Precision, max(a.Scale, b.Scale))
	case a.Kind == chtype.DateTime && wider(a, b).Width == 4:
		return a.Name
	case a.Kind == chtype.DateTime:
		return fmt.Sprintf("DateTime64(%d, %s)", max(a.Scale, b.Scale), sqltext.QuoteString(a.Zone))
	case a.Kind == chtype.Array:
		return "Array(" + widen(a.Elem(), b.Elem()) + ")"
	case a.Kind == chtype.Map:
		return "Map" + strings.TrimPrefix(widen(a.Elem(), b.Elem()), "Tuple")
	case a.Kind == chtype.Tuple && len(a.Elems) == len(b.Elems) && slices.Equal(a.Fields, b.Fields):
		names := make([]string, len(a.Elems))
		for i := range names {
			if names[i] = widen(a.Elems[i], b.Elems[i]); a.Fields != nil {
				names[i] = sqltext.QuoteIfNeeded(a.Fields[i]) + " " + names[i]
			}
		}
		return "Tuple(" + strings.Join(names, ", ") + ")"
	}
	return "Dynamic"
}

func wider(a, b *chtype.Type) *chtype.Type {
	if b.Width > a.Width {
		return b
	}
	return a
}
