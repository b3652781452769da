package chtype

import (
	"reflect"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// outline prints what the parser found, without the names that it merely copies.
func outline(t *Type) string {
	if t.IsScalar() {
		return t.storedName()
	}
	parts := make([]string, len(t.Elems))
	for i, elem := range t.Elems {
		if parts[i] = outline(elem); t.Fields != nil {
			parts[i] = t.Fields[i] + ":" + parts[i]
		}
	}
	return "<" + strings.Join(parts, " ") + ">"
}

var outlines = map[string]string{
	"Map(String, Array(Nullable(Int8)))":                          "<<String <<Int8>>>>",
	"Tuple(`a, b` Int8, Array Array(Date))":                       "<a, b:Int8 Array:<Date>>",
	"Tuple()":                                                     "<>",
	"Nested(a UUID, b Point)":                                     "<<a:UUID b:<Float64 Float64>>>",
	"Variant(UInt8, String)":                                      "<String UInt8>",
	"SimpleAggregateFunction(groupArrayArray(3), Array(IPv4))":    "<IPv4>",
	"SimpleAggregateFunction(any, IntervalSecond)":                "IntervalSecond",
	"JSON(max_dynamic_paths=1, z Int8, `a.b` Bool, SKIP x)":       "<a.b:Bool z:Int8>",
	`JSON(SKIP REGEXP '\\)', a.b Dynamic(max_types=3))`:           "<a.b:<>>",
	"LowCardinality(Nullable(DateTime64(3, 'America/New_York')))": "<<DateTime64(3, 'America/New_York')>>",
	"QBit(BFloat16, 16, 8)":                                       "<BFloat16>",
}

func TestParseFindsTheStructure(t *testing.T) {
	for name, want := range outlines {
		if got := MustParse(name); got.Name != name || outline(got) != want {
			t.Errorf("%s: got %s named %s, want %s", name, outline(got), got.Name, want)
		}
	}
}

func TestParseReadsArguments(t *testing.T) {
	for name, want := range map[string]Type{
		"Decimal(9, 9)":              {Kind: Decimal, Width: 4, Precision: 9, Scale: 9},
		"Decimal(39, 2)":             {Kind: Decimal, Width: 32, Precision: 39, Scale: 2},
		"Decimal128(3)":              {Kind: Decimal, Width: 16, Precision: 38, Scale: 3},
		"DateTime64(7, 'Asia/Aden')": {Kind: DateTime, Width: 8, Scale: 7, Zone: "Asia/Aden"},
		"FixedString(300)":           {Kind: FixedString, Width: 300},
	} {
		if want.Name = name; !reflect.DeepEqual(*MustParse(name), want) {
			t.Errorf("got %+v, want %+v", *MustParse(name), want)
		}
	}
}

func TestEnumMembers(t *testing.T) {
	for name, highest := range map[string]int64{`Enum8('a\' = 1' = -2, '' = 3)`: 3, `Enum16('a\' = 1' = -2, '' = 32767)`: 32767} {
		m := MustParse(name).Members
		got := []int32{m.IndexOfValue(-3), m.IndexOfValue(-2), m.IndexOfValue(0), m.IndexOfValue(highest), m.IndexOfValue(highest + 1)}
		if !reflect.DeepEqual(got, []int32{-1, 0, -1, 1, -1}) || !reflect.DeepEqual(m.Names, []string{"a' = 1", ""}) || len(m.byValue) > 6 {
			t.Errorf("%s: got %v and %q, with a table of %d", name, got, m.Names, len(m.byValue))
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for name, word := range map[string]string{
		"":                               "not a known type",
		"Int7":                           "Int7",
		"Int8 Int8":                      "unexpected",
		"Array(Int8":                     `expected ")"`,
		"Nullable(Array(Int8))":          "cannot hold",
		"LowCardinality(Enum8('a' = 1))": "cannot hold",
		"FixedString(0)":                 "from 1",
		"Decimal(77, 0)":                 "to 76",
		"Decimal(3, 4)":                  "to 3",
		"DateTime64(10)":                 "to 9",
		"Enum8('a' = 128)":               "to 127",
		"Enum8('a' = 127, 'b')":          "too high",
		"Enum8()":                        "needs a member",
		"Tuple(a Int8, Int8)":            "only some",
		"Variant(Int8, Int8)":            "twice",
		"JSON(a Int8, a Int8)":           "twice",
		"QBit(String, 8)":                "needs numbers",
		"QBit(Float32, 9, 8)":            "stride",

		strings.Repeat("Array(", 1<<16):                         "1024 levels",
		"Tuple(" + strings.Repeat("Geometry,", 1<<14) + "Int8)": "parts",
	} {
		if _, err := Parse(name); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%.50s: got %v, want an error with %q", name, err, word)
		}
	}
}

var binaryNames = map[string]string{
	"\x1e\x23\x04":                          "Array(Nullable(UInt64))",
	"\x14\x03\x03UTC":                       "DateTime64(3, 'UTC')",
	"\x18\x01\x02a'\xfe\xff":                `Enum16('a\'' = -2)`,
	"\x20\x02\x01a\x07\x03b c\x22\x1a":      "Tuple(a Int8, `b c` IntervalYear)",
	"\x27\x26\x15\x2b\x00":                  "Map(LowCardinality(String), Dynamic(max_types=0))",
	"\x2a\x02\x2c\x05Point\x1a\x0a\x02":     "Variant(Point, Decimal(10, 2))",
	"\x2e\x01f\x01\x01\x03\x01\x1e\x01":     "SimpleAggregateFunction(f(3), Array(UInt8))",
	"\x30\x00\x80\x08\x20\x00\x00\x00":      "JSON",
	"\x30\x00\x01\x20\x01\x01a\x07\x00\x00": "JSON(max_dynamic_paths=1, a Int8)",
	"\x37\x0d\x10\x08":                      "QBit(Float32, 16, 8)",
}

func readName(data string) (string, error) {
	r := wire.NewReader(strings.NewReader(data))
	name := ReadBinaryName(r)
	return name, r.Err()
}

func TestReadBinaryName(t *testing.T) {
	for data, want := range binaryNames {
		if got, err := readName(data); got != want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", data, got, err, want)
		}
		for cut := range len(data) {
			if _, err := readName(data[:cut]); err == nil {
				t.Errorf("%q: its first %d bytes pass for a type", data, cut)
			}
		}
	}
	for data, word := range map[string]string{
		"\xf0":                                 "unknown",
		"\x22\x0b":                             "interval unit",
		"\x1f\xff\xff\xff\x7f":                 "limit",
		strings.Repeat("\x1e", 1<<16):          "levels",
		"\x30\x00\x00\x00\x02\x00\x01\x00\x01": "twice",
	} {
		if _, err := readName(data); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%.20q: got %v, want an error with %q", data, err, word)
		}
	}
}

// checkName requires that a name, if it parses, survives Arrow and the binary encoding.
func checkName(t *testing.T, name string) {
	t.Helper()
	parsed, err := parse(name)
	if err != nil {
		return
	}
	again, err := FromField(parsed.Field("x", "UTC"))
	if err != nil || again.Name != parsed.Name || outline(again) != outline(parsed) {
		t.Fatalf("%q came back from Arrow as %+v, %v", name, again, err)
	}
	if decoded, err := readName(string(parsed.AppendBinary(nil))); err != nil || decoded != parsed.Name && parsed.Kind != Nothing {
		t.Fatalf("%q was decoded as %q, %v", name, decoded, err)
	}
}

func FuzzParse(f *testing.F) {
	for name := range outlines {
		f.Add(name)
	}
	for _, name := range binaryNames {
		f.Add(name)
	}
	f.Fuzz(checkName)
}

func FuzzReadBinaryName(f *testing.F) {
	for data := range binaryNames {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if name, err := readName(data); err == nil {
			checkName(t, name)
		}
	})
}
