// Package govalue makes sense of the Go values that applications pass: it
// unwraps them, names their ClickHouse types and writes them as literals.
package govalue

import (
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// Tuple is a ClickHouse tuple, where a plain []any would be an array.
type Tuple []any

// MaxDepth bounds how far a value is followed, which ends cycles.
const MaxDepth = 100

// ErrTooDeep is the error for a value that is nested beyond [MaxDepth].
var ErrTooDeep = fmt.Errorf("the value is cyclic or nested more than %d levels deep", MaxDepth)

var (
	timeType    = reflect.TypeFor[time.Time]()
	uuidType    = reflect.TypeFor[uuid.UUID]()
	decimalType = reflect.TypeFor[decimal.Decimal]()
	valuerType  = reflect.TypeFor[driver.Valuer]()

	basicTypes = map[reflect.Kind]reflect.Type{}
)

func init() {
	for _, v := range []any{false, "", float32(0), float64(0),
		int8(0), int16(0), int32(0), int64(0), uint8(0), uint16(0), uint32(0), uint64(0)} {
		basicTypes[reflect.TypeOf(v).Kind()] = reflect.TypeOf(v)
	}
	basicTypes[reflect.Int], basicTypes[reflect.Uint] = basicTypes[reflect.Int64], basicTypes[reflect.Uint64]
}

// BasicType returns the predeclared type with a fixed size for a bool, number
// or string kind, and nil for other kinds.
func BasicType(kind reflect.Kind) reflect.Type { return basicTypes[kind] }

// Resolve follows pointers and Valuers and drops type names. The result is
// nil, a bool, a sized number, a string, []byte, json.RawMessage, time.Time,
// time.Duration, uuid.UUID, decimal.Decimal, *big.Int, netip.Addr, or a
// slice, array, map or struct whose elements are not yet resolved.
func Resolve(v any) (any, error) {
	for range MaxDepth {
		switch x := v.(type) {
		case nil, bool, string, []byte, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
			time.Time, time.Duration, uuid.UUID, decimal.Decimal, json.RawMessage, []any, Tuple:
			return v, nil
		case int:
			return int64(x), nil
		case big.Int:
			return &x, nil
		case *big.Int:
			if x == nil {
				return nil, nil
			}
			return v, nil
		case json.Number:
			return resolveNumber(x)
		case net.IP:
			return resolveIP(x)
		case netip.Addr:
			if x.Zone() != "" {
				return nil, fmt.Errorf("ClickHouse cannot hold the zone of the address %s", x)
			}
			if !x.IsValid() {
				return nil, nil
			}
			return v, nil
		}
		inner, done, err := unwrap(v)
		if done || err != nil {
			return inner, err
		}
		v = inner
	}
	return nil, ErrTooDeep
}

func resolveNumber(number json.Number) (any, error) {
	if n, err := number.Int64(); err == nil {
		return n, nil
	}
	return decimal.NewFromString(string(number))
}

func resolveIP(ip net.IP) (any, error) {
	if len(ip) == 0 {
		return nil, nil
	}
	addr, ok := netip.AddrFromSlice(ip)
	if !ok {
		return nil, errors.New("a net.IP must have 4 or 16 bytes")
	}
	return addr.Unmap(), nil
}

// unwrap removes one layer, and reports whether there was none to remove.
func unwrap(v any) (inner any, done bool, err error) {
	rv := reflect.ValueOf(v)
	t := rv.Type()
	valuer, isValuer := v.(driver.Valuer)
	switch {
	case t.Kind() == reflect.Pointer && rv.IsNil() && (!isValuer || t.Elem().Implements(valuerType)):
		return nil, true, nil
	case t.Kind() == reflect.Pointer && (!isValuer || t.Elem().Implements(valuerType)):
		return rv.Elem().Interface(), false, nil
	case IsNullStruct(t):
		// Their Value methods would turn a decimal into text and refuse a slice.
		if !rv.Field(1).Bool() {
			return nil, true, nil
		}
		return rv.Field(0).Interface(), false, nil
	case isValuer:
		inner, err = valuer.Value()
		return inner, false, err
	case reflect.PointerTo(t).Implements(valuerType):
		addressable := reflect.New(t)
		addressable.Elem().Set(rv)
		return addressable.Interface(), false, nil
	case basicTypes[t.Kind()] != nil:
		return rv.Convert(basicTypes[t.Kind()]).Interface(), true, nil
	case t.Kind() == reflect.Slice && t.Elem() == basicTypes[reflect.Uint8]:
		return rv.Bytes(), true, nil
	case t.Name() == "UUID" && t.Kind() == reflect.Array && t.ConvertibleTo(uuidType):
		return rv.Convert(uuidType).Interface(), true, nil
	case t.Kind() == reflect.Struct && t.ConvertibleTo(timeType):
		return rv.Convert(timeType).Interface(), true, nil
	case t.Kind() == reflect.Struct && t.ConvertibleTo(decimalType):
		return rv.Convert(decimalType).Interface(), true, nil
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array, t.Kind() == reflect.Map, t.Kind() == reflect.Struct:
		return v, true, nil
	}
	return nil, true, fmt.Errorf("a %s has no ClickHouse counterpart", t)
}

// IsNullStruct reports whether t is sql.Null[T] or one of its known kin: a
// value followed by a Valid flag.
func IsNullStruct(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || !strings.HasPrefix(t.Name(), "Null") {
		return false
	}
	path := t.PkgPath()
	return path == "database/sql" || path == uuidType.PkgPath() || path == decimalType.PkgPath()
}

// IsPlain reports whether a value of type t is just what its kind says, with
// no Valuer or special meaning that [Resolve] would apply.
func IsPlain(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[time.Duration](), reflect.TypeFor[json.Number](), reflect.TypeFor[json.RawMessage](),
		reflect.TypeFor[net.IP](), reflect.TypeFor[*big.Int]():
		return false
	}
	return !t.Implements(valuerType) && !reflect.PointerTo(t).Implements(valuerType)
}

// IsImmutable reports whether a copy of a value of type t shares nothing that
// the original's owner could change.
func IsImmutable(t reflect.Type) bool {
	switch {
	case t == timeType, t == decimalType:
		return true
	case t.Kind() == reflect.Array:
		return IsImmutable(t.Elem())
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if !IsImmutable(field.Type) {
				return false
			}
		}
		return true
	}
	return basicTypes[t.Kind()] != nil
}
