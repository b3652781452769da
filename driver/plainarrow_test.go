package driver_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// oneBatchEngine answers each request with the same batch, as IPC bytes or as it is.
type oneBatchEngine struct {
	batch   arrow.RecordBatch
	asBytes bool
}

func (e oneBatchEngine) Deliver(context.Context, engine.Request) (engine.StreamI, engine.Result, error) {
	stream := &oneBatchStream{batch: e.batch}
	if e.asBytes {
		return struct{ engine.StreamI }{stream}, engine.Result{}, nil
	}
	return stream, engine.Result{}, nil
}

type oneBatchStream struct {
	batch arrow.RecordBatch
	seq   uint64
}

func dataThenComplete[T any](s *oneBatchStream, data T) (runstream.Frame[T], bool) {
	if s.seq++; s.seq == 1 {
		return runstream.Frame[T]{Seq: 1, Kind: runstream.KindData, Data: data}, true
	}
	return runstream.Frame[T]{Seq: 2, Kind: runstream.KindTerminal, Terminal: runstream.Complete()}, s.seq == 2
}

func (s *oneBatchStream) NextBatch() (runstream.Frame[arrow.RecordBatch], bool) {
	s.batch.Retain()
	return dataThenComplete(s, s.batch)
}

func (s *oneBatchStream) Next() (runstream.Frame[[]byte], bool) {
	var encoded bytes.Buffer
	w := ipc.NewWriter(&encoded, ipc.WithSchema(s.batch.Schema()))
	if w.Write(s.batch) != nil || w.Close() != nil {
		return runstream.Frame[[]byte]{}, false
	}
	return dataThenComplete(s, encoded.Bytes())
}

func (s *oneBatchStream) Err() error   { return nil }
func (s *oneBatchStream) Close() error { return nil }

func scanPlainArrow(a arrow.Array, asBytes bool) string {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: a.DataType(), Nullable: true}}, nil)
	db := sql.OpenDB(driver.ConnectorFor(oneBatchEngine{array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len())), asBytes}, nil))
	defer db.Close()
	values, err := selectAllOf[sql.NullString](db, "SELECT x")
	if err != nil {
		return "error: " + err.Error()
	}
	result, err := scanAnyResult(db, "SELECT x")
	if err != nil {
		return "error: " + err.Error()
	}
	text := result.types[0]
	for _, v := range values {
		if !v.Valid {
			v.String = "NULL"
		}
		text += " " + v.String
	}
	return text
}

func TestPlainArrow(t *testing.T) {
	text, number, fixed := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int16, arrow.FixedWidthTypes
	record := arrow.StructOf(arrow.Field{Name: "a b", Type: number}, arrow.Field{Name: "c", Type: text, Nullable: true})
	const strs, wantStrs = `["", "a string of some length", null, "b"]`, "Nullable(String) a string of some length NULL b"
	const lists, wantLists = `[[9, 9], [1, null], [2, 3]]`, "Array(Nullable(Int16)) [1,NULL] [2,3]"
	for _, c := range []struct {
		dt           arrow.DataType
		values, want string // the first value is sliced off
	}{
		{number, `[9, -1, null]`, "Nullable(Int16) -1 NULL"},
		{fixed.Boolean, `[false, true, null, false]`, "Nullable(Bool) true NULL false"},
		{fixed.Float16, `[9, 1.5]`, "Nullable(Float32) 1.5"},
		{arrow.Null, `[null, null]`, "Nullable(Nothing) NULL"},
		{text, strs, wantStrs},
		{arrow.BinaryTypes.LargeString, strs, wantStrs},
		{arrow.BinaryTypes.StringView, strs, wantStrs},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: text}, strs, wantStrs},
		{arrow.RunEndEncodedOf(number, text), strs, wantStrs},
		{arrow.BinaryTypes.LargeBinary, `["", "YWI="]`, "Nullable(String) ab"},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["eHg=", "YWI="]`, "Nullable(FixedString(2)) ab"},
		{extensions.NewUUIDType(), `[null, "` + someUUID + `"]`, "Nullable(UUID) " + someUUID},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["9", "-1.25"]`, "Nullable(Decimal(5, 2)) -1.25"},
		{&arrow.Decimal128Type{Precision: 5, Scale: 2}, `["9", "-1.25"]`, "Nullable(Decimal(5, 2)) -1.25"},
		{&arrow.Decimal256Type{Precision: 20, Scale: 2}, `["9", "-1.25"]`, "Nullable(Decimal(20, 2)) -1.25"},
		{fixed.Date32, `[0, -1]`, "Nullable(Date32) 1969-12-31T00:00:00Z"},
		{fixed.Date64, `[0, 86400000]`, "Nullable(Date32) 1970-01-02T00:00:00Z"},
		{&arrow.TimestampType{Unit: arrow.Second}, `[0, -1]`, "Nullable(DateTime64(0, 'UTC')) 1969-12-31T23:59:59Z"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "+05:30"}, `[0, 1]`,
			"Nullable(DateTime64(9, 'Fixed/UTC+05:30:00')) 1970-01-01T05:30:00.000000001+05:30"},
		{fixed.Time32ms, `[0, 1500]`, "Nullable(Time64(3)) 1500000000"},
		{fixed.Duration_us, `[0, -2]`, "Nullable(Time64(6)) -2000"},
		{arrow.ListOf(number), lists, wantLists},
		{arrow.LargeListOf(number), lists, wantLists},
		{arrow.FixedSizeListOf(2, number), lists, wantLists},
		{arrow.MapOf(text, number), `[[{"key": "z", "value": 9}], [{"key": "k", "value": null}]]`, "Map(String, Nullable(Int16)) {'k':NULL}"},
		{record, `[{"a b": 9, "c": "z"}, {"a b": 1, "c": null}]`, "Tuple(`a b` Int16, c Nullable(String)) (1,NULL)"},

		{arrow.ListOf(number), `[[], null]`, "error: NULL"},
		{arrow.ListOf(arrow.ListOf(number)), `[[], [null]]`, "error: NULL"},
		{arrow.ListOf(record), `[[], [null]]`, "error: NULL"},
		{fixed.Duration_s, `[0, 90000000000]`, "error: range"},
		{fixed.MonthInterval, `[{"months": 1}, {"months": 1}]`, "error: no ClickHouse counterpart"},
	} {
		t.Run(fmt.Sprint(c.dt), func(t *testing.T) {
			a, _, err := array.FromJSON(memory.DefaultAllocator, c.dt, strings.NewReader(c.values))
			ch.Must(t, err)
			for _, asBytes := range []bool{false, true} {
				got := scanPlainArrow(array.NewSlice(a, 1, int64(a.Len())), asBytes)
				if word, fails := strings.CutPrefix(c.want, "error: "); !fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, word) {
					ch.Equal(t, got, c.want)
				}
			}
		})
	}
}

func TestArrowThatPointsOutsideItsData(t *testing.T) {
	offsets := func(values ...int32) *memory.Buffer { return memory.NewBufferBytes(arrow.GetBytes(values)) }
	int32s, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	two := array.NewData(int32s, 2, []*memory.Buffer{nil, offsets(1, 2)}, nil, 0, 0)
	for _, data := range []arrow.ArrayData{
		array.NewData(text, 2, []*memory.Buffer{nil, offsets(0, 9, 2), offsets(0)}, nil, 0, 0),
		array.NewData(arrow.ListOf(int32s), 2, []*memory.Buffer{nil, offsets(0, 9, 2)}, []arrow.ArrayData{two}, 0, 0),
		array.NewDataWithDictionary(&arrow.DictionaryType{IndexType: int32s, ValueType: int32s}, 1, []*memory.Buffer{nil, offsets(2)}, 0, 0, two),
	} {
		if got := scanPlainArrow(array.MakeFromData(data), false); !strings.Contains(got, "outside its data") {
			t.Errorf("%s: got %s", data.DataType(), got)
		}
	}
}
