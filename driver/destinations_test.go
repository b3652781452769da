package driver_test

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"go/version"
	"log/slog"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

var hasScanColumn = version.Compare(strings.Fields(runtime.Version())[0], "go1.27") >= 0

type (
	namedInt    int16
	namedString string
	selfPointer *selfPointer
	treeOfLists []treeOfLists
	// recorder is a Scanner that keeps what it is given.
	recorder struct{ Got any }
	Located  struct{ City string }
	person   struct {
		ID   int    `db:"id"`
		Name string `ch:"full_name"`
		*Located
		Tags []namedString
	}
	chain struct {
		Value int
		Next  *chain
	}
)

func (r *recorder) Scan(v any) error {
	r.Got = v
	return nil
}

// scanInto returns expr as Select gives it in a struct's field, and as Scan does where it uses ScanColumn.
func scanInto[T any](db *sql.DB, expr string) (values []T, errs []error) {
	rows, err := selectAllOf[struct{ X T }](db, "SELECT "+expr+" AS x")
	values, errs = make([]T, 1), []error{err}
	if err == nil {
		values[0] = rows[0].X
	}
	if hasScanColumn {
		value, err := scanFirst[T](db, "SELECT "+expr)
		values, errs = append(values, value), append(errs, err)
	}
	return values, errs
}

// scanFirst is QueryRow's Scan, which refuses sql.RawBytes.
func scanFirst[T any](db *sql.DB, query string) (value T, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return value, err
	}
	defer rows.Close()
	if !rows.Next() {
		return value, cmp.Or(rows.Err(), sql.ErrNoRows)
	}
	err = rows.Scan(&value)
	return value, err
}

func fits[T any](t *testing.T, db *sql.DB, expr string, want T) {
	t.Helper()
	values, errs := scanInto[T](db, expr)
	for i, got := range values {
		if errs[i] != nil || exactly(got) != exactly(want) {
			t.Errorf("%s: got %s, %v; want %s", expr, exactly(got), errs[i], exactly(want))
		}
	}
}

func misfits[T any](t *testing.T, db *sql.DB, expr, word string) {
	t.Helper()
	values, errs := scanInto[T](db, expr)
	for i, err := range errs {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s into %s: got %v, %v; want an error with %q", expr, reflect.TypeFor[T](), values[i], err, word)
		}
	}
}

const someUUID = "00112233-4455-6677-8899-aabbccddeeff"

func TestScalarDestinations(t *testing.T) {
	db := ch.NewEngine(t, ch.Native).Open(t)
	fits(t, db, "toUInt64(127)", int8(127))
	fits(t, db, "toInt8(-5)", namedInt(-5))
	fits(t, db, "1e15", int64(1e15))
	fits(t, db, "toFloat32(0.1)", 0.1)
	fits(t, db, "toInt256(-7)", -7)
	fits(t, db, "toUInt128(7)", big.NewInt(7))
	fits(t, db, "-7", big.NewInt(-7))
	fits(t, db, "toDecimal64(3, 2)", uint8(3))
	fits(t, db, "toDecimal64(1.25, 2)", 1.25)
	fits(t, db, "toDecimal256(1.25, 2)", decimal.New(125, -2))
	fits(t, db, "18446744073709551615", decimal.RequireFromString("18446744073709551615"))
	fits(t, db, "1", true)
	fits(t, db, "toLowCardinality('12')", 12)
	fits(t, db, "CAST('b', 'Enum(\\'b\\' = 4)')", namedString("b"))
	fits(t, db, "CAST('warn', 'Enum(\\'warn\\' = 1)')", slog.LevelWarn)
	fits(t, db, "toNullable(5)", new(new(5)))
	fits(t, db, "NULL", (*int)(nil))
	fits(t, db, "NULL::Nullable(String)", []byte(nil))
	fits(t, db, "NULL::Nullable(Int8)", sql.NullTime{})
	fits(t, db, "5", sql.Null[namedInt]{V: 5, Valid: true})
	fits(t, db, "toUUID('"+someUUID+"')", uuid.NullUUID{UUID: uuid.MustParse(someUUID), Valid: true})
	fits(t, db, "'"+someUUID+"'", uuid.MustParse(someUUID))
	fits(t, db, "toIPv4('192.0.2.1')", netip.MustParseAddr("192.0.2.1"))
	fits(t, db, "toIPv6('2001:db8::1')", sql.Null[netip.Addr]{V: netip.MustParseAddr("2001:db8::1"), Valid: true})
	fits(t, db, "'192.0.2.1'", netip.MustParseAddr("192.0.2.1"))
	fits(t, db, "toIPv4('192.0.2.1')", "192.0.2.1")
	fits(t, db, "toFixedString('ab', 2)", [2]byte{'a', 'b'})
	fits(t, db, "CAST(90, 'Time')", 90*time.Second)
	fits(t, db, "toDate(1)", "1970-01-02T00:00:00Z")
	fits(t, db, "toInt32(5)::Dynamic", 5.0)
	fits(t, db, "toDecimal32(1.5, 1)", recorder{"1.5"})
	fits(t, db, "NULL::Dynamic", recorder{})
	fits[fmt.Stringer](t, db, "toIPv4('192.0.2.1')", net.IP{192, 0, 2, 1})

	misfits[int8](t, db, "128", "128")
	misfits[uint64](t, db, "-1", "-1")
	misfits[int64](t, db, "9223372036854775808", "9223372036854775808")
	misfits[int64](t, db, "toFloat64(9223372036854775808)", "fit")
	misfits[uint64](t, db, "toFloat32(18446744073709551616)", "fit")
	misfits[int](t, db, "1.5", "1.5")
	misfits[int](t, db, "nan", "NaN")
	misfits[float32](t, db, "1e300", "fit")
	misfits[int64](t, db, "toInt128('9223372036854775808')", "range")
	misfits[int](t, db, "toDecimal32(1.5, 1)", "1.5")
	misfits[big.Int](t, db, "toDecimal32(1.5, 1)", "1.5")
	misfits[bool](t, db, "2", "2")
	misfits[int](t, db, "NULL", "NULL")
	misfits[string](t, db, "NULL::LowCardinality(Nullable(String))", "NULL")
	misfits[sql.Null[uint8]](t, db, "256", "256")
	misfits[sql.NullTime](t, db, "toNullable(1)", "time.Time")
	misfits[[0]byte](t, db, "'abc'", "String")
	misfits[chan int](t, db, "1", "chan int")
	misfits[selfPointer](t, db, "1", "itself")
	misfits[int](t, db, "'x'::Dynamic", "x")
}

func TestContainerDestinations(t *testing.T) {
	db := ch.NewEngine(t, ch.Native).Open(t)
	fits(t, db, "[1, 2]", []int{1, 2})
	fits(t, db, "[1, 2]", [2]float32{1, 2})
	fits(t, db, "[1, 2]::Array(Int64)", []uint8{1, 2})
	fits(t, db, "[1, NULL]", []*namedInt{new(namedInt(1)), nil})
	fits(t, db, "[1, NULL]", []sql.NullInt64{{Int64: 1, Valid: true}, {}})
	fits(t, db, "[1, NULL]", []any{uint8(1), nil})
	fits(t, db, "[1, NULL]", []recorder{{uint8(1)}, {}})
	fits(t, db, "[[[]], []]", treeOfLists{{{}}, {}})
	fits(t, db, "['a', 'b']", [][]byte{{'a'}, {'b'}})
	fits(t, db, "[toUUID('"+someUUID+"')]", []string{someUUID})
	fits(t, db, "[toUUID('"+someUUID+"')::Dynamic]", []any{uuid.MustParse(someUUID)})
	fits(t, db, "[toDecimal32(1.5, 1)]", []float64{1.5})
	fits(t, db, "[1::Dynamic, '2'::Dynamic]", []int{1, 2})
	fits(t, db, "[1, 2]::QBit(Float32, 2)", []float64{1, 2})
	fits(t, db, "map(1, 'a', 2, 'b', 1, 'c')", map[int]namedString{1: "a", 2: "b"})
	fits(t, db, "map(toIPv4('192.0.2.1'), [1])", map[netip.Addr][]int{netip.MustParseAddr("192.0.2.1"): {1}})
	fits(t, db, "map((1, 2), 3)", map[[2]int]int{{1, 2}: 3})
	fits(t, db, "map('k', 1, 'k', 2)", []struct {
		Key   string
		Value int
	}{{"k", 1}, {"k", 2}})
	fits(t, db, "(1.5, 2)::Point", struct{ X, Y float64 }{1.5, 2})
	fits(t, db, "[(1, 2)]::Ring", [][2]float64{{1, 2}})
	fits(t, db, "(1, '2')", []int{1, 2})
	fits(t, db, "[tuple(), tuple()]", [][0]int{{}, {}})
	fits(t, db, "(1, 2)::Tuple(a Int8, b Int8)", map[namedString]int{"a": 1, "b": 2})
	fits(t, db, "[('Oslo', 'Ann', 7, ['x'])]::Nested(city String, full_name String, id UInt8, tags Array(String))",
		[]*person{{7, "Ann", &Located{"Oslo"}, []namedString{"x"}}})
	fits(t, db, "(1, tuple(2))::Tuple(value Int8, next Tuple(value Int8))", chain{1, &chain{Value: 2}})
	fits(t, db, `'{"value":1,"next":{"value":2}}'::JSON`, chain{1, &chain{Value: 2}})
	fits(t, db, `['{"a":18446744073709551615}'::JSON]`, []map[string]any{{"a": json.Number("18446744073709551615")}})
	fits(t, db, `'{"a":1}'::JSON`, json.RawMessage(`{"a":1}`))
	fits(t, db, "['p', 'q']", sql.RawBytes("['p','q']"))
	fits(t, db, "[300]", sql.RawBytes("[300]"))
	fits(t, db, "[1, NULL]", sql.RawBytes("[1,NULL]"))
	fits(t, db, "map('a', (1, NULL))", sql.NullString{String: "{'a':(1,NULL)}", Valid: true})

	misfits[[]uint8](t, db, "[1, 300]", "element 2")
	misfits[[]int](t, db, "[1, NULL]", "NULL")
	misfits[[3]int](t, db, "[1, 2]", "2 elements")
	misfits[map[int8]int](t, db, "map(300, 1)", "300")
	misfits[map[any]int](t, db, "map([1], 1)", "hashed")
	misfits[struct{ X int }](t, db, "(1, 2)", "2 elements")
	misfits[chain](t, db, "tuple(1)::Tuple(other Int8)", "other")
	misfits[chain](t, db, `'{"value":1.5}'::JSON`, "1.5")
	misfits[int](t, db, "['1']", "Array(String)")

	if hasScanColumn {
		first := person{Located: &Located{"Oslo"}}
		second := first
		ch.Must(t, db.QueryRow("SELECT tuple('Rome')::Tuple(city String)").Scan(&second))
		ch.Equal(t, first.City+" "+second.City, "Oslo Rome")
	}
	rows, err := selectAllOf[[]any](db, "SELECT 1")
	ch.Must(t, err)
	ch.Equal(t, rows, [][]any{{uint8(1)}})
}

// Where database/sql converts what Next gives, ScanColumn gives the same. On
// Go 1.26 this checks that each column fits its ScanType.
func TestScanColumnEqualsNext(t *testing.T) {
	exprs := []string{"0", "1", "-1", "300", "1.5", "1e6", "1e300", "toFloat32(16777216)", "true", "'1'", "'true'", "'1.5'", "'" + someUUID + "'", "[49, 50]", "NULL"}
	for _, c := range loadTypeCases(t) {
		if c.Settings == nil {
			exprs = append(exprs, c.Expr)
		}
	}
	for i := range exprs {
		exprs[i] += fmt.Sprint(" AS c", i)
	}
	r := openRoutes(t, ch.NewEngine(t, ch.Native).DSN)
	var results [2]*sql.Rows
	for i, db := range []*sql.DB{r.viaNext, r.direct} {
		rows, err := db.Query("SELECT " + strings.Join(exprs, ", "))
		ch.Must(t, err)
		defer rows.Close()
		ch.Equal(t, rows.Next(), true)
		ch.Must(t, rows.Err())
		results[i] = rows
	}
	dest := make([]any, len(exprs))
	for i := range dest {
		dest[i] = new(recorder)
	}
	scan := func(rows *sql.Rows, column int, t reflect.Type) (string, error) {
		value := reflect.New(t)
		dest[column] = value.Interface()
		err := rows.Scan(dest...)
		dest[column] = new(recorder)
		return exactly(value.Elem().Interface()), err
	}
	columns, err := results[1].ColumnTypes()
	ch.Must(t, err)
	for i, column := range columns {
		types := []reflect.Type{column.ScanType()}
		if _, err := scan(results[0], i, types[0]); err != nil {
			t.Errorf("%s does not fit its ScanType: %v", exprs[i], err)
		}
		for _, zero := range []any{
			"", []byte{}, false, 0, int8(0), uint32(0), uint64(0), float32(0), 0.0, namedInt(0), namedString(""), time.Time{}, time.Second,
			new(""), new(0), net.IP{}, json.RawMessage{}, sql.NullString{}, sql.NullInt64{}, sql.NullFloat64{}, sql.NullBool{}, sql.NullTime{},
			sql.Null[any]{}, sql.Null[[]byte]{}, uuid.UUID{}, uuid.NullUUID{}, decimal.Decimal{}, decimal.NullDecimal{}, new(big.Int), recorder{},
		} {
			if hasScanColumn {
				types = append(types, reflect.TypeOf(zero))
			}
		}
		for _, destType := range types {
			if destType == reflect.TypeFor[time.Duration]() && strings.Contains(column.DatabaseTypeName(), "Interval") {
				continue // database/sql takes the count for nanoseconds; TestSelectShapes has the right value
			}
			want, refused := scan(results[0], i, destType)
			if got, err := scan(results[1], i, destType); refused == nil && (err != nil || got != want) {
				t.Errorf("%.100s: got %.100s, %v; Next gives %.100s", exprs[i], got, err, want)
			}
		}
	}
}
