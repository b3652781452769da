package chtype

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Keys in the metadata of an Arrow field.
const (
	// MetadataKey holds the exact type name.
	MetadataKey = "clickhouse.type"
	// ZoneKey holds the time zone of any DateTime inside that names none.
	ZoneKey = "clickhouse.timezone"
)

var (
	arrowUUID    = extensions.NewUUIDType()
	arrowJSON, _ = extensions.NewJSONType(arrow.BinaryTypes.String) // fails only for other storage
	arrowDynamic = arrow.StructOf(
		arrow.Field{Name: "type", Type: arrow.BinaryTypes.String},
		arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary},
	)
	arrowNumbers = map[Kind][9]arrow.DataType{
		Int:   {1: arrow.PrimitiveTypes.Int8, 2: arrow.PrimitiveTypes.Int16, 4: arrow.PrimitiveTypes.Int32, 8: arrow.PrimitiveTypes.Int64},
		UInt:  {1: arrow.PrimitiveTypes.Uint8, 2: arrow.PrimitiveTypes.Uint16, 4: arrow.PrimitiveTypes.Uint32, 8: arrow.PrimitiveTypes.Uint64},
		Float: {2: arrow.PrimitiveTypes.Float32, 4: arrow.PrimitiveTypes.Float32, 8: arrow.PrimitiveTypes.Float64},
	}
)

// Field returns the Arrow field for a column of type t. A DateTime that names
// no time zone gets zone.
func (t *Type) Field(name, zone string) arrow.Field {
	keys, values := []string{MetadataKey}, []string{t.Name}
	if zone != "" && (t.Contains(DateTime) || t.Contains(Dynamic)) {
		keys, values = append(keys, ZoneKey), append(values, zone)
	}
	return arrow.Field{Name: name, Type: t.Arrow(zone), Nullable: t.IsNullable(), Metadata: arrow.NewMetadata(keys, values)}
}

// Arrow returns the Arrow type that holds every value of t exactly.
func (t *Type) Arrow(zone string) arrow.DataType {
	switch t.Kind {
	case Bool:
		return arrow.FixedWidthTypes.Boolean
	case Int, UInt, Float:
		if t.Width > 8 {
			return &arrow.FixedSizeBinaryType{ByteWidth: t.Width}
		}
		return arrowNumbers[t.Kind][t.Width]
	case Decimal:
		if t.Width == 32 {
			return &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
		}
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case String:
		return arrow.BinaryTypes.String
	case FixedString, IPv6:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.Width}
	case UUID:
		return arrowUUID
	case Enum:
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	case IPv4:
		return arrow.PrimitiveTypes.Uint32
	case Date:
		return arrow.FixedWidthTypes.Date32
	case DateTime:
		if t.ExceedsTimestamp() {
			return &arrow.Decimal128Type{Precision: 19, Scale: int32(t.Scale)}
		}
		return &arrow.TimestampType{Unit: t.unit(), TimeZone: arrowZone(cmp.Or(t.Zone, zone))}
	case Time:
		return &arrow.DurationType{Unit: t.unit()}
	case Interval:
		for i, unit := range intervalUnits[:4] {
			if t.storedName() == "Interval"+unit {
				return &arrow.DurationType{Unit: arrow.Nanosecond - arrow.TimeUnit(i)}
			}
		}
		return arrow.PrimitiveTypes.Int64
	case JSON:
		return arrowJSON
	case Nothing, AggregateFunction:
		return arrow.Null
	}
	return t.arrowContainer(zone)
}

func (t *Type) arrowContainer(zone string) arrow.DataType {
	switch {
	case t.IsDictionary():
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t.Elem().Arrow(zone)}
	case t.Kind == Nullable, t.Kind == LowCardinality:
		return t.Elem().Arrow(zone)
	case t.Kind == Array, t.Kind == Map && t.hasNullKeys():
		return arrow.ListOfField(t.Elem().Field("item", zone))
	case t.Kind == QBit:
		return arrow.FixedSizeListOfField(int32(t.Dimension), t.Elem().Field("item", zone))
	case t.Kind == Map:
		key := t.Elem().Elems[0].Field("key", zone)
		key.Nullable = false // Arrow insists
		return arrow.MapOfFields(key, t.Elem().Elems[1].Field("value", zone))
	case t.IsTagged():
		return arrowDynamic
	}
	fields := make([]arrow.Field, len(t.Elems))
	for i, elem := range t.Elems {
		fields[i] = elem.Field(t.ElemName(i), zone)
	}
	if t.Kind == Tuple {
		return arrow.StructOf(fields...)
	}
	fields = append(fields, arrow.Field{Name: "NULL", Type: arrow.Null, Nullable: true})
	codes := make([]arrow.UnionTypeCode, len(fields))
	for i := range codes {
		codes[i] = arrow.UnionTypeCode(i)
	}
	return arrow.DenseUnionOf(fields, codes)
}

// IsDictionary reports whether t is a LowCardinality that stays a dictionary in
// Arrow. IPC cannot describe a dictionary of an extension type such as UUID.
func (t *Type) IsDictionary() bool { return t.Kind == LowCardinality && t.Base().Kind != UUID }

// hasNullKeys reports whether a Map can have a NULL key, which Arrow's cannot.
func (t *Type) hasNullKeys() bool {
	key := t.Elem().Elems[0]
	return key.IsNullable() && key.Kind != Nothing
}

// ElemName is what Arrow and SQL call element i of a Tuple or Variant.
func (t *Type) ElemName(i int) string {
	switch {
	case t.Fields != nil:
		return t.Fields[i]
	case t.Kind == Variant:
		return t.Elems[i].Name
	case t.IsPoint():
		return "xy"[i : i+1]
	}
	return strconv.Itoa(i + 1)
}

// IsTagged reports whether Arrow holds t as a struct of type name and encoded
// value: a Dynamic, or a Variant with more members than a union can have.
func (t *Type) IsTagged() bool {
	return t.Kind == Dynamic || t.Kind == Variant && len(t.Elems) > int(arrow.MaxUnionTypeCode)
}

// ExceedsTimestamp reports whether t is DateTime64(7) or (8). They reach past
// 2262, where nanosecond timestamps end, so Arrow holds them as decimal seconds.
func (t *Type) ExceedsTimestamp() bool { return t.Kind == DateTime && (t.Scale == 7 || t.Scale == 8) }

func (t *Type) unit() arrow.TimeUnit { return arrow.TimeUnit((t.Scale + 2) / 3) }

// ArrowScale is the number of fractional digits in the Arrow form of a
// DateTime or Time.
func (t *Type) ArrowScale() int {
	if t.ExceedsTimestamp() {
		return t.Scale
	}
	return 3 * int(t.unit())
}

// FromField returns the ClickHouse type of an Arrow field: the one that its
// metadata names, or else the closest that holds its values.
func FromField(field arrow.Field) (*Type, error) {
	name, err := nameOfField(field)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", field.Name, err)
	}
	return Parse(name)
}

func nameOfField(field arrow.Field) (string, error) {
	if name, ok := field.Metadata.GetValue(MetadataKey); ok {
		return name, nil
	}
	switch dt := field.Type.(type) {
	case *arrow.DictionaryType:
		return nameOfField(arrow.Field{Type: dt.ValueType, Nullable: field.Nullable})
	case *arrow.RunEndEncodedType:
		return nameOfField(arrow.Field{Type: dt.Encoded(), Nullable: field.Nullable})
	case *arrow.MapType:
		return nameOfNested("Map", []arrow.Field{dt.KeyField(), dt.ItemField()}, false)
	case arrow.ListLikeType:
		return nameOfNested("Array", []arrow.Field{dt.ElemField()}, false)
	case *arrow.StructType:
		return nameOfNested("Tuple", dt.Fields(), true)
	case arrow.ExtensionType:
		if dt.ExtensionName() != arrowUUID.ExtensionName() {
			return nameOfField(arrow.Field{Type: dt.StorageType(), Nullable: field.Nullable})
		}
	}
	name, err := nameOfScalar(field.Type)
	if field.Nullable || name == "Nothing" {
		name = "Nullable(" + name + ")"
	}
	return name, err
}

func nameOfNested(family string, fields []arrow.Field, named bool) (string, error) {
	names := make([]string, len(fields))
	for i, field := range fields {
		name, err := nameOfField(field)
		if err != nil {
			return "", err
		}
		if names[i] = name; named {
			names[i] = sqltext.QuoteIfNeeded(field.Name) + " " + name
		}
	}
	return family + "(" + strings.Join(names, ", ") + ")", nil
}

var scalarNames = map[arrow.Type]string{
	arrow.NULL: "Nothing", arrow.BOOL: "Bool", arrow.EXTENSION: "UUID",
	arrow.INT8: "Int8", arrow.INT16: "Int16", arrow.INT32: "Int32", arrow.INT64: "Int64",
	arrow.UINT8: "UInt8", arrow.UINT16: "UInt16", arrow.UINT32: "UInt32", arrow.UINT64: "UInt64",
	arrow.FLOAT16: "Float32", arrow.FLOAT32: "Float32", arrow.FLOAT64: "Float64",
	arrow.STRING: "String", arrow.LARGE_STRING: "String", arrow.STRING_VIEW: "String",
	arrow.BINARY: "String", arrow.LARGE_BINARY: "String", arrow.BINARY_VIEW: "String",
	arrow.DATE32: "Date32", arrow.DATE64: "Date32",
}

func nameOfScalar(dt arrow.DataType) (string, error) {
	switch dt := dt.(type) {
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("FixedString(%d)", dt.ByteWidth), nil
	case arrow.DecimalType:
		if scale := dt.GetScale(); scale < 0 {
			return fmt.Sprintf("Decimal(%d, 0)", dt.GetPrecision()-scale), nil
		}
		return fmt.Sprintf("Decimal(%d, %d)", max(dt.GetPrecision(), dt.GetScale()), dt.GetScale()), nil
	case *arrow.TimestampType:
		zone := cmp.Or(dt.TimeZone, "UTC")
		if zone[0] == '+' || zone[0] == '-' {
			zone = fixedPrefix + zone + ":00"
		}
		return fmt.Sprintf("DateTime64(%d, %s)", 3*dt.Unit, sqltext.QuoteString(zone)), nil
	case arrow.TemporalWithUnit:
		return fmt.Sprintf("Time64(%d)", 3*dt.TimeUnit()), nil
	}
	if name, ok := scalarNames[dt.ID()]; ok {
		return name, nil
	}
	return "", fmt.Errorf("the Arrow type %s has no ClickHouse counterpart", dt)
}
