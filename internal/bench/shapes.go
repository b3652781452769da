package main

import (
	"database/sql"
	"fmt"
	"math/big"
	"net"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// mixedRow is a row of the table mixed.
type mixedRow struct {
	ID    uint64        `db:"id" ch:"id"`
	Count int32         `db:"count" ch:"count"`
	Score float64       `db:"score" ch:"score"`
	Name  string        `db:"name" ch:"name"`
	Kind  string        `db:"kind" ch:"kind"`
	At    time.Time     `db:"at" ch:"at"`
	Extra sql.NullInt64 `db:"extra" ch:"extra"`
}

func (r *mixedRow) fields() []any {
	return []any{&r.ID, &r.Count, &r.Score, &r.Name, &r.Kind, &r.At, &r.Extra}
}

var mixed = shape{"mixed", 2_000_000, `number AS id, toInt32(number % 100000) AS count, number / 7 AS score,
	leftPad(toString(cityHash64(number)), 30, 'x') AS name, toLowCardinality('kind-' || toString(number % 20)) AS kind,
	fromUnixTimestamp64Milli(toInt64(1700000000000 + number)) AS at, if(number % 5 = 0, NULL, toInt64(number)) AS extra`,
	func() []any { return new(mixedRow).fields() }}

const mixedColumns = "(id UInt64, count Int32, score Float64, name String, kind LowCardinality(String), at DateTime64(3), extra Nullable(Int64))"

var wide = func() shape {
	const width = 40
	columns := make([]string, width)
	for i := range columns {
		cast := []string{"toInt64", "toUInt32", "toInt32", "toUInt16"}[i%4]
		columns[i] = fmt.Sprintf("%s(number * %d %% 60000) AS c%d", cast, i+1, i)
	}
	return shape{"wide", 500_000, strings.Join(columns, ", "), func() []any {
		dest := make([]any, width)
		for i := range dest {
			dest[i] = new(int)
		}
		return dest
	}}
}()

var logs = shape{"logs", 500_000, `fromUnixTimestamp64Nano(toInt64(1700000000000000000 + number)) AS at,
	toLowCardinality(['debug', 'info', 'warn', 'error'][number % 4 + 1]) AS level, toLowCardinality('service-' || toString(number % 50)) AS service,
	generateUUIDv4() AS trace, repeat(hex(cityHash64(number)), number % 24 + 4) AS message, toUInt16(200 + number % 300) AS status,
	'/api/v1/items/' || toString(number) AS path`,
	func() []any {
		return []any{new(time.Time), new(string), new(string), new(uuid.UUID), new(string), new(int), new(string)}
	}}

var nestedValues = shape{"nested_values", 200_000, `generateUUIDv4() AS id, toDecimal64(number / 7, 4) AS price,
	arrayMap(x -> toFloat32(x / 3), range(number % 32)) AS vector, arrayMap(x -> toString(x + number), range(number % 10)) AS tags,
	map('host', toString(number), 'zone', 'eu', 'app', toString(number % 9)) AS labels`,
	func() []any {
		return []any{new(uuid.UUID), new(decimal.Decimal), new([]float32), new([]string), new(map[string]string)}
	}}

var oneColumn = single[uint64]("one", "number", 5_000_000)

func single[T any](table, expression string, rows int) shape {
	return shape{table, rows, expression + " AS v", func() []any { return []any{new(T)} }}
}

// families has a column of each family of types, with a destination that both drivers take.
var families = []shape{
	single[float32]("Float32", "toFloat32(number / 3)", 1_000_000),
	single[float32]("BFloat16", "toBFloat16(number / 3)", 1_000_000),
	single[bool]("Bool", "toBool(number % 2)", 1_000_000),
	single[*big.Int]("Int256", "toInt256(number) * 1000000007 * 1000000007 * 1000000007", 500_000),
	single[decimal.Decimal]("Decimal", "toDecimal64(number / 7, 4)", 500_000),
	single[string]("String", "toString(cityHash64(number))", 1_000_000),
	single[string]("FixedString", "toFixedString(leftPad(hex(number), 16, '0'), 16)", 1_000_000),
	single[string]("LowCardinality", "toLowCardinality(toString(number % 100))", 1_000_000),
	single[string]("Enum", "CAST(number % 3, 'Enum8(\\'a\\' = 0, \\'b\\' = 1, \\'c\\' = 2)')", 1_000_000),
	single[uuid.UUID]("UUID", "generateUUIDv4()", 500_000),
	single[net.IP]("IPv6", "toIPv6(toIPv4(number))", 1_000_000),
	single[time.Time]("Date", "toDate(number % 30000)", 1_000_000),
	single[time.Time]("DateTime", "toDateTime(number, 'Europe/Berlin')", 1_000_000),
	single[time.Duration]("Time64", "CAST(number % 86400, 'Time64(3)')", 1_000_000),
	single[any]("Interval", "toIntervalDay(number)", 500_000),
	single[*int64]("Nullable", "if(number % 3 = 0, NULL, toInt64(number))", 1_000_000),
	single[uint64]("SimpleAggregateFunction", "CAST(number, 'SimpleAggregateFunction(sum, UInt64)')", 1_000_000),
	single[[]uint32]("Array", "range(toUInt32(number % 10))", 500_000),
	single[[]string]("ArrayOfString", "arrayMap(x -> toString(x + number), range(number % 10))", 300_000),
	single[map[string]string]("Map", "map('host', toString(number), 'zone', 'eu', 'app', toString(number % 9))", 200_000),
	single[[]any]("Tuple", "(number, toString(number))", 300_000),
	single[[]map[string]any]("Nested", "CAST([(number, 'a'), (number, 'b')], 'Array(Tuple(n UInt64, s String))')", 100_000),
	single[any]("Ring", "CAST([(number, 0), (1, 1), (0, 1)], 'Ring')", 300_000),
	single[any]("Variant", "if(number % 2, CAST(number, 'Variant(String, UInt64)'), CAST('text', 'Variant(String, UInt64)'))", 500_000),
	single[any]("Dynamic", "if(number % 2, CAST(number, 'Dynamic'), CAST('text', 'Dynamic'))", 500_000),
	single[any]("JSON", `CAST('{"id":' || toString(number) || ',"user":{"name":"n","tags":["a","b"]}}', 'JSON')`, 100_000),
	single[[]float32]("QBit", "CAST(arrayMap(x -> toFloat32(x + number), range(16)), 'QBit(Float32, 16)')", 100_000),
}
