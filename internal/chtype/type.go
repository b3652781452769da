// Package chtype parses the names of ClickHouse types into the tree that
// drives decoding, encoding, scanning and literals.
package chtype

import (
	"cmp"
	"time"
)

// Kind is a family of types that share a layout and a meaning. Aliases such as
// Ring, Nested and SimpleAggregateFunction have the kind of what they stand for.
type Kind uint8

// The kinds. Those from Array on hold other values.
const (
	Nothing Kind = iota
	Bool
	Int
	UInt
	Float // BFloat16 has width 2
	Decimal
	String
	FixedString
	UUID
	Enum
	IPv4
	IPv6
	Date     // Date has width 2, Date32 width 4
	DateTime // DateTime has width 4, DateTime64 width 8
	Time     // Time has width 4, Time64 width 8
	Interval
	Nullable
	LowCardinality
	Array
	Map // has one element, a tuple of key and value
	Tuple
	QBit
	Variant
	Dynamic
	JSON
	AggregateFunction
)

// Type is a parsed type. It is shared, so it must not be changed.
type Type struct {
	Kind Kind
	// Name is the exact name.
	Name string
	// Width is the size of a value on the wire, or 0 if that varies.
	Width int
	// Precision and Scale count decimal digits: all of a Decimal's, and those
	// after the point of a Decimal, DateTime64 or Time64.
	Precision, Scale int
	// Zone is a DateTime's own time zone, if it names one.
	Zone string
	// Elems are the types inside, and Fields their names in a named tuple or
	// the sorted typed paths of a JSON.
	Elems  []*Type
	Fields []string
	// Dimension is the length of a QBit vector, stored in groups of Stride.
	Dimension, Stride int
	// Members describes an Enum.
	Members *Members

	stored string // the name inside a SimpleAggregateFunction
}

// Members are the values of an Enum, in the order of its name.
type Members struct {
	Names  []string
	Values []int16

	byName map[string]int
	// Values that lie close together index byValue, from lowest, with -1 in a
	// gap. Others are keys of scattered.
	byValue   []int32
	lowest    int
	scattered map[int64]int32
}

// IndexOfName returns the position of the member with this name.
func (m *Members) IndexOfName(name string) (int, bool) {
	i, ok := m.byName[name]
	return i, ok
}

// IndexOfValue returns the position of the member with this value, or -1.
func (m *Members) IndexOfValue(value int64) int32 {
	if i := uint64(value - int64(m.lowest)); i < uint64(len(m.byValue)) {
		return m.byValue[i]
	}
	if i, ok := m.scattered[value]; ok {
		return i
	}
	return -1
}

// Elem is the only or first type inside t.
func (t *Type) Elem() *Type { return t.Elems[0] }

// Base is t without Nullable and LowCardinality.
func (t *Type) Base() *Type {
	for t.Kind == Nullable || t.Kind == LowCardinality {
		t = t.Elem()
	}
	return t
}

// IsNullable reports whether a value of t can be NULL.
func (t *Type) IsNullable() bool {
	switch t.Kind {
	case LowCardinality:
		return t.Elem().IsNullable()
	case Nullable, Variant, Dynamic, Nothing:
		return true
	}
	return false
}

// IsInteger reports whether t is one of the Int and UInt types.
func (t *Type) IsInteger() bool { return t.Kind == Int || t.Kind == UInt }

// IsScalar reports whether t holds no other values.
func (t *Type) IsScalar() bool { return t.Kind < Nullable }

// IsSigned reports whether a fixed-width value is stored in two's complement.
func (t *Type) IsSigned() bool {
	switch t.Kind {
	case Int, Decimal, Enum, Time, Interval:
		return true
	case Date:
		return t.Width == 4
	case DateTime:
		return t.Width == 8
	}
	return false
}

// storedName is the name without any SimpleAggregateFunction around it.
func (t *Type) storedName() string { return cmp.Or(t.stored, t.Name) }

// IsPoint reports whether t is the geo type Point.
func (t *Type) IsPoint() bool { return t.storedName() == "Point" }

// Contains reports whether t or a type inside it has the given kind.
func (t *Type) Contains(kind Kind) bool {
	for _, elem := range t.Elems {
		if elem.Contains(kind) {
			return true
		}
	}
	return t.Kind == kind
}

// Pow10 holds the powers of ten that fit an int64.
var Pow10 = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

var intervalLengths = map[string]time.Duration{
	"IntervalNanosecond": 1, "IntervalMicrosecond": time.Microsecond, "IntervalMillisecond": time.Millisecond,
	"IntervalSecond": time.Second, "IntervalMinute": time.Minute, "IntervalHour": time.Hour,
	"IntervalDay": 24 * time.Hour, "IntervalWeek": 7 * 24 * time.Hour,
}

// IntervalLength is the unit of an Interval. It is 0 from months up, and for other types.
func (t *Type) IntervalLength() time.Duration { return intervalLengths[t.storedName()] }
