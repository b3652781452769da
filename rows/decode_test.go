package rows

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

func varint(n uint64) string { return string(binary.AppendUvarint(nil, n)) }
func sized(s string) string  { return varint(uint64(len(s))) + s }

func words(values ...uint64) string {
	var data []byte
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return string(data)
}

func blockOf(typeName string, rows uint64, data ...string) string {
	return "\x01" + varint(rows) + sized("x") + sized(typeName) + strings.Join(data, "")
}

// sharedValue is a block with one value, encoded with its type, in a Dynamic.
func sharedValue(encoded string) string {
	return blockOf("Dynamic", 1, words(2), "\x00", words(0), "\x00", sized(encoded))
}

// validBlocks maps blocks to their values.
var validBlocks = map[string]string{
	blockOf("Nullable(Int16)", 2, "\x00\x01", "\xfe\xff\x00\x00"):                                                                                                          "-2 <nil>",
	blockOf("String", 3, sized(""), sized("ab"), sized(strings.Repeat("c", 130))):                                                                                          " ab " + strings.Repeat("c", 130),
	blockOf("Array(Enum8('a' = 1, 'b' = 5))", 2, words(0, 2), "\x05\x01"):                                                                                                  "[] [b a]",
	blockOf("Map(String, Bool)", 1, words(2), sized("k"), sized("k"), "\x01\x00"):                                                                                          "map[k:true]",
	blockOf("Tuple(a Decimal(9, 2), b Tuple(), c Date)", 1, "\x96\x00\x00\x00", "0", "\x01\x00"):                                                                           "map[a:1.5 b:[] c:1970-01-02 00:00:00 +0000 UTC]",
	blockOf("Tuple(DateTime64(1), Time64(4), IPv4, Int128)", 1, words(15, 15), "\x01\x02\x00\xc0", words(7, 0)):                                                            "[1970-01-01 00:00:01.5 +0000 UTC 1.5ms 192.0.2.1 7]",
	blockOf("LowCardinality(Nullable(String))", 2, words(1, 0x600, 2), "\x00", sized("a"), words(2), "\x01\x00"):                                                           "a <nil>",
	blockOf("LowCardinality(UUID)", 1, words(1, 0x601, 1, 0, 1, 1), "\x00\x00"):                                                                                            "00000000-0000-0000-0000-000000000001",
	blockOf("Variant(Array(UInt8), String)", 3, words(0), "\x01\xff\x00", words(1), "\x07", sized("s")):                                                                    "s <nil> [7]",
	blockOf("QBit(Int8, 2)", 1, "\x00\x00\x00\x00\x00\x00\x02\x01"):                                                                                                        "[1 2]",
	blockOf("Dynamic", 2, words(1), "\x01\x01", sized("Int8"), words(0), "\x00\x01", "\x05", sized("\x15\x01s")):                                                           "5 s",
	sharedValue("\x27\x15\x2a\x02\x2d\x15" + "\x01\x01k\x00\x01"):                                                                                                          "map[k:true]",
	sharedValue("\x1f\x02\x23\x16\x02\x1e\x2b\x20" + "\x01\x02\x00\x01\x09"):                                                                                               "[<nil> [<nil> 9]]",
	sharedValue("\x30\x00\x00\x20\x01\x01t\x07\x00\x00" + "\x02\x01t\x01\x03a.b\x2d\x01"):                                                                                  `{"a":{"b":true},"t":1}`,
	blockOf("JSON", 1, words(1), sized(`{"a":1}`)):                                                                                                                         `{"a":1}`,
	blockOf("JSON(t Int8)", 1, words(0), "\x01\x01", sized("d"), words(2), "\x01", sized("Bool"), words(0), "\x03", "\x00\x01", words(1), sized("a.s"), sized("\x01\x02")): `{"a":{"s":2},"d":true,"t":3}`,
}

// decode takes blocks the whole way to Go values, and prints those.
func decode(src io.Reader, decoder *block.Decoder) (string, error) {
	var values []string
	for r := wire.NewReader(src); r.Await() == nil; {
		b, err := decoder.Read(r, "UTC")
		if err != nil {
			return "", err
		}
		batch, err := b.Batch()
		if err != nil {
			return "", err
		}
		for i, field := range batch.Schema().Fields() {
			var c column
			if err := c.init(field); err != nil {
				return "", err
			}
			if err := c.bind(batch.Column(i), field, true); err != nil {
				return "", err
			}
			asText, err := plan(c.reader, reflect.TypeFor[*string](), false)
			if err != nil {
				return "", err
			}
			for row := range int(batch.NumRows()) {
				values = append(values, fmt.Sprint(valueOrNil(c.reader, row)))
				if err := asText(row, addressOf(new(*string))); err != nil {
					return "", err
				}
			}
		}
		batch.Recycle()
	}
	return strings.Join(values, " "), nil
}

func TestValidBlocks(t *testing.T) {
	var decoder block.Decoder
	for data, want := range validBlocks {
		// The second block reuses the memory of the first.
		for _, src := range []io.Reader{strings.NewReader(data + data), iotest.OneByteReader(strings.NewReader(data + data))} {
			if got, err := decode(src, &decoder); got != want+" "+want || err != nil {
				t.Errorf("%q: got %q, %v; want %q twice", data, got, err, want)
			}
		}
		for cut := 1; cut < len(data); cut++ {
			if got, err := decode(strings.NewReader(data[:cut]), &decoder); err == nil {
				t.Errorf("%q: its first %d bytes gave %q", data, cut, got)
			}
		}
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCorruptBlocks(t *testing.T) {
	const huge = 1<<31 - 1
	for data, word := range map[string]string{
		varint(1<<21) + "\x01":                        "columns in a block",
		varint(1<<20) + "\x01":                        "EOF",
		blockOf("Int8", 1<<31):                        "rows in a block",
		blockOf("Int8", huge):                         "EOF",
		blockOf("String", huge):                       "EOF",
		blockOf("Tuple()", huge):                      "EOF",
		blockOf("JSON", huge, words(2), "\x00"):       "limit",
		blockOf("FixedString(16777215)", 1<<20):       "limit",
		blockOf("QBit(Float64, 1000000)", 100):        "EOF",
		blockOf("String", 1, varint(huge)):            "EOF",
		blockOf("Array(Nothing)", 1, words(huge)):     "EOF",
		blockOf("Array(Int8)", 1, words(1<<63)):       "limit",
		blockOf("Array(Int8)", 2, words(2, 1)):        "fall",
		blockOf("Enum8('a' = 1)", 1, "\x02"):          "no member",
		blockOf("DateTime64(1)", 1, words(1<<62)):     "range",
		blockOf("Time64(0)", 1, words(1<<40)):         "range",
		blockOf("DateTime('Mars')", 1, "0000"):        "Mars",
		blockOf("Variant(Int8)", 1, words(0), "\x01"): "outside",
		blockOf("Dynamic", 1, words(3)):               "layout 3",

		blockOf("LowCardinality(Int8)", 1, words(1, 0x600, huge)):                     "EOF",
		blockOf("LowCardinality(Int8)", 1, words(1, 0x600, 1), "0", words(1), "\x01"): "outside",
		blockOf("JSON", 1, words(2), varint(1<<20)):                                   "EOF",

		sharedValue("\x15" + varint(huge)):                             "ends too soon",
		sharedValue("\x1e\x01" + varint(huge)):                         "ends too soon",
		sharedValue("\x1e\x1f\x00" + varint(huge)):                     "filler",
		sharedValue("\x23\x36\x0e" + varint(1<<24) + "\x01"):           "filler",
		sharedValue(strings.Repeat("\x1e\x2b\x20\x01", 2000) + "\x00"): "levels",
	} {
		var err error
		allocated := allocatedBy(func() { _, err = decode(strings.NewReader(data), new(block.Decoder)) })
		if err == nil || !strings.Contains(err.Error(), word) || allocated > 32<<20 {
			t.Errorf("%.60q: got %v after allocating %d bytes; want an error with %q", data, err, allocated, word)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for data := range validBlocks {
		f.Add(data, false, false)
	}
	f.Add("\x01\x00\x02\xff\xff\xff\xff\x00"+blockOf("Int8", 1, "\x00\x01"), true, false)
	f.Add("\x01\x01\x01x\x1e\x15"+words(1)+sized("a"), false, true)
	f.Fuzz(func(t *testing.T, data string, revised, binaryTypes bool) {
		whole, err := decode(strings.NewReader(data), &block.Decoder{Revised: revised, BinaryTypes: binaryTypes})
		bytewise, bytewiseErr := decode(iotest.OneByteReader(strings.NewReader(data)), &block.Decoder{Revised: revised, BinaryTypes: binaryTypes})
		// Pointers print as addresses.
		if (err == nil) != (bytewiseErr == nil) || whole != bytewise && !strings.Contains(whole, "0x") && !strings.Contains(whole, "NaN") {
			t.Errorf("got %q, %v, but byte by byte %q, %v", whole, err, bytewise, bytewiseErr)
		}
	})
}
