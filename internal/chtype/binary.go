package chtype

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// The binary encoding of types appears inside Dynamic and JSON values, and in
// the embedded engine's block headers. Decoding spells out the type's name, so
// that the parser stays the only place that builds a Type.

const (
	codeNothing     = 0x00
	codeByName      = 0x2c
	defaultMaxTypes = 32
	defaultMaxPaths = 1024
	maxEntries      = 1 << 20
)

var plainCodes = [...]string{
	0x00: "Nothing", 0x01: "UInt8", 0x02: "UInt16", 0x03: "UInt32", 0x04: "UInt64", 0x05: "UInt128", 0x06: "UInt256",
	0x07: "Int8", 0x08: "Int16", 0x09: "Int32", 0x0a: "Int64", 0x0b: "Int128", 0x0c: "Int256",
	0x0d: "Float32", 0x0e: "Float64", 0x0f: "Date", 0x10: "Date32", 0x11: "DateTime", 0x15: "String",
	0x1d: "UUID", 0x28: "IPv4", 0x29: "IPv6", 0x2d: "Bool", 0x31: "BFloat16", 0x32: "Time", 0xff: "",
}

// AppendBinary appends an encoding of t that ClickHouse and [ReadBinaryName] read.
func (t *Type) AppendBinary(dst []byte) []byte {
	if t.Kind == Nothing {
		return append(dst, codeNothing)
	}
	return wire.AppendString(append(dst, codeByName), t.Name)
}

// ReadBinaryName reads an encoded type and returns its name.
func ReadBinaryName(r *wire.Reader) string { return nameReader{r, 0}.name() }

type nameReader struct {
	*wire.Reader
	depth int
}

func (r nameReader) name() string {
	r.depth++
	r.Within(uint64(r.depth), "levels of nested types", MaxDepth)
	code := r.Byte()
	if name := plainCodes[code]; name != "" {
		return name
	}
	switch code {
	case 0x12:
		return call("DateTime", r.quoted())
	case 0x13:
		return call("DateTime64", r.small())
	case 0x14:
		return call("DateTime64", r.small(), r.quoted())
	case 0x16:
		return call("FixedString", r.number())
	case 0x17:
		return call("Enum8", r.list(func() string { return r.quoted() + " = " + strconv.Itoa(int(int8(r.Uint(1)))) })...)
	case 0x18:
		return call("Enum16", r.list(func() string { return r.quoted() + " = " + strconv.Itoa(int(int16(r.Uint(2)))) })...)
	case 0x19, 0x1a, 0x1b, 0x1c:
		return call("Decimal", r.small(), r.small())
	case 0x1e:
		return call("Array", r.name())
	case 0x1f:
		return call("Tuple", r.list(r.name)...)
	case 0x20:
		return call("Tuple", r.list(r.field)...)
	case 0x22:
		return "Interval" + intervalUnits[r.Within(uint64(r.Byte()&0x0f), "as an interval unit", len(intervalUnits)-1)]
	case 0x23:
		return call("Nullable", r.name())
	case 0x25:
		r.Uvarint() // the state's version
		return r.aggregate("AggregateFunction")
	case 0x26:
		return call("LowCardinality", r.name())
	case 0x27:
		return call("Map", r.name(), r.name())
	case 0x2a:
		return call("Variant", r.list(r.name)...)
	case 0x2b:
		if limit := r.Byte(); limit != defaultMaxTypes {
			return fmt.Sprintf("Dynamic(max_types=%d)", limit)
		}
		return "Dynamic"
	case codeByName:
		return r.Text()
	case 0x2e:
		return r.aggregate("SimpleAggregateFunction")
	case 0x2f:
		return call("Nested", r.list(r.field)...)
	case 0x30:
		return r.json()
	case 0x34:
		return call("Time64", r.small())
	case 0x36:
		return call("QBit", r.name(), r.number())
	case 0x37:
		return call("QBit", r.name(), r.number(), r.number())
	}
	r.Corruptf("type code %#x is unknown", code)
	return ""
}

func call(family string, args ...string) string { return family + "(" + strings.Join(args, ", ") + ")" }

func (r nameReader) small() string  { return strconv.Itoa(int(r.Byte())) }
func (r nameReader) number() string { return strconv.FormatUint(r.Uvarint(), 10) }
func (r nameReader) quoted() string { return sqltext.QuoteString(r.Text()) }
func (r nameReader) field() string  { return sqltext.QuoteIfNeeded(r.Text()) + " " + r.name() }

func (r nameReader) list(entry func() string) []string {
	var entries []string
	for n := r.Count("entries in a type", maxEntries); n > 0 && r.Err() == nil; n-- {
		entries = append(entries, entry())
	}
	return entries
}

func (r nameReader) aggregate(family string) string {
	function := r.Text()
	if params := r.list(r.parameter); len(params) > 0 {
		function = call(function, params...)
	}
	return call(family, append([]string{function}, r.list(r.name)...)...)
}

// parameter reads a constant of an aggregate function.
func (r nameReader) parameter() string {
	r.depth++
	r.Within(uint64(r.depth), "levels of nested parameters", MaxDepth)
	switch code := r.Byte(); code {
	case 0x00:
		return "NULL"
	case 0x01:
		return r.number()
	case 0x02:
		zigzag := r.Uvarint()
		return strconv.FormatInt(int64(zigzag>>1)^-int64(zigzag&1), 10)
	case 0x07:
		return strconv.FormatFloat(math.Float64frombits(r.Uint(8)), 'g', -1, 64)
	case 0x0c:
		return r.quoted()
	case 0x0d:
		return "[" + strings.Join(r.list(r.parameter), ", ") + "]"
	case 0x13:
		return strconv.FormatBool(r.Byte() != 0)
	default:
		r.Fail(fmt.Errorf("an AggregateFunction has a parameter of the unsupported kind %#x; select CAST(x, 'String')", code))
		return ""
	}
}

func (r nameReader) json() string {
	r.Byte() // the version of this encoding
	var args []string
	maxPaths, maxTypes := r.Uvarint(), r.Byte()
	if maxTypes != defaultMaxTypes {
		args = append(args, fmt.Sprintf("max_dynamic_types=%d", maxTypes))
	}
	if maxPaths != defaultMaxPaths {
		args = append(args, fmt.Sprintf("max_dynamic_paths=%d", maxPaths))
	}
	types := map[string]string{}
	typed := r.list(func() string {
		path := r.Text()
		if _, twice := types[path]; twice {
			r.Corruptf("a JSON has the path %.100q twice", path)
		}
		types[path] = r.name()
		return path
	})
	if r.Err() != nil {
		return ""
	}
	for _, path := range slices.Sorted(slices.Values(typed)) {
		args = append(args, quotePath(path)+" "+types[path])
	}
	for _, path := range slices.Sorted(slices.Values(r.list(r.Text))) {
		args = append(args, "SKIP "+quotePath(path))
	}
	args = append(args, r.list(func() string { return "SKIP REGEXP " + r.quoted() })...)
	if len(args) == 0 {
		return "JSON"
	}
	return call("JSON", args...)
}

func quotePath(path string) string {
	if strings.EqualFold(path, "SKIP") {
		return sqltext.QuoteName(path)
	}
	return sqltext.QuoteIfNeeded(path)
}
