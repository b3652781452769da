package rows

import (
	"math/big"
	"net"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

var (
	anyType      = reflect.TypeFor[any]()
	stringType   = reflect.TypeFor[string]()
	bytesType    = reflect.TypeFor[[]byte]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	uuidType     = reflect.TypeFor[uuid.UUID]()
	decimalType  = reflect.TypeFor[decimal.Decimal]()
	bigIntType   = reflect.TypeFor[big.Int]()
	ipType       = reflect.TypeFor[net.IP]()

	scalarTypes = map[chtype.Kind]reflect.Type{
		chtype.Bool: reflect.TypeFor[bool](), chtype.Interval: reflect.TypeFor[int64](),
		chtype.Date: timeType, chtype.DateTime: timeType, chtype.Time: durationType, chtype.IPv4: ipType, chtype.IPv6: ipType,
		chtype.Nothing: anyType, chtype.Variant: anyType, chtype.Dynamic: anyType,
	}
	numberTypes = map[arrow.Type]reflect.Type{
		arrow.INT8: reflect.TypeFor[int8](), arrow.INT16: reflect.TypeFor[int16](),
		arrow.INT32: reflect.TypeFor[int32](), arrow.INT64: reflect.TypeFor[int64](),
		arrow.UINT8: reflect.TypeFor[uint8](), arrow.UINT16: reflect.TypeFor[uint16](),
		arrow.UINT32: reflect.TypeFor[uint32](), arrow.UINT64: reflect.TypeFor[uint64](),
		arrow.FLOAT32: reflect.TypeFor[float32](), arrow.FLOAT64: reflect.TypeFor[float64](),
		arrow.FIXED_SIZE_BINARY: reflect.PointerTo(bigIntType),
	}
)

// goType is the type that holds any value of t. nested is for values inside a
// container, where a UUID or Decimal is not left as text for a Scanner.
func goType(t *chtype.Type, nested bool) reflect.Type {
	switch t.Kind {
	case chtype.LowCardinality:
		return goType(t.Elem(), nested)
	case chtype.Nullable:
		inner := goType(t.Elem(), nested)
		if inner.Kind() == reflect.Pointer || inner == anyType {
			return inner
		}
		return reflect.PointerTo(inner)
	case chtype.Int, chtype.UInt, chtype.Float:
		return numberTypes[t.Arrow("").ID()]
	case chtype.Array, chtype.QBit:
		return reflect.SliceOf(goType(t.Elem(), true))
	case chtype.Map:
		key := goType(t.Elem().Elems[0], true)
		if !key.Comparable() || key.Kind() == reflect.Pointer || key == decimalType || key == anyType {
			return reflect.TypeFor[[][2]any]()
		}
		return reflect.MapOf(key, goType(t.Elem().Elems[1], true))
	case chtype.Tuple:
		if t.IsPoint() {
			return reflect.TypeFor[[]float64]()
		} else if t.Fields != nil {
			return reflect.TypeFor[map[string]any]()
		}
		return reflect.TypeFor[[]any]()
	case chtype.UUID:
		if nested {
			return uuidType
		}
	case chtype.Decimal:
		if nested {
			return decimalType
		}
	}
	if scalar, ok := scalarTypes[t.Kind]; ok {
		return scalar
	}
	return stringType
}
