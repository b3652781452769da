package driver_test

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// This file compares Go values with the server's own text. It shares no code
// with the driver, and goes by a value's Go type alone.

// printed is a value as the server prints it: a leaf, or brackets and items.
type printed struct {
	leaf    string
	quoted  bool
	bracket byte
	items   []printed // a map alternates keys and values
}

var printedEscapes = strings.NewReplacer(`\0`, "\x00", `\b`, "\b", `\f`, "\f", `\n`, "\n", `\r`, "\r", `\t`, "\t", `\'`, "'", `\\`, `\`)

func parsePrinted(text string) (p printed, rest string) {
	switch text[0] {
	case '[', '(', '{':
		p.bracket, text = text[0], text[1:]
		for !strings.ContainsAny(text[:1], "])}") {
			var item printed
			item, text = parsePrinted(text)
			p.items, text = append(p.items, item), strings.TrimLeft(text, ",:")
		}
		return p, text[1:]
	case '\'':
		end := 1
		for ; text[end] != '\''; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		return printed{leaf: printedEscapes.Replace(text[1:end]), quoted: true}, text[end+1:]
	}
	end := strings.IndexAny(text+",", ",:])}")
	return printed{leaf: text[:end]}, text[end:]
}

// matchesTuple reports whether text is what toString(tuple(x)) gives for v.
func matchesTuple(v any, text string) bool {
	p, _ := parsePrinted(text)
	return p.items[0].matches(v)
}

func (p printed) matches(v any) bool {
	rv := reflect.ValueOf(v)
	if v == nil || rv.Kind() == reflect.Pointer && rv.IsNil() {
		return p.leaf == "NULL" && !p.quoted
	}
	if _, wide := v.(*big.Int); !wide && rv.Kind() == reflect.Pointer {
		return p.matches(rv.Elem().Interface())
	}
	if p.bracket == 0 {
		return p.matchesLeaf(v)
	}
	var items []any
	switch v := v.(type) {
	case [][2]any:
		for _, pair := range v {
			items = append(items, pair[:]...)
		}
	case map[string]any:
		if p.bracket == '(' { // the tests name elements in alphabetical order
			for _, name := range slices.Sorted(maps.Keys(v)) {
				items = append(items, v[name])
			}
		}
	}
	if rv.Kind() == reflect.Map && p.bracket == '{' {
		return p.matchesMap(rv)
	}
	if rv.Kind() == reflect.Slice && p.bracket != '{' {
		for i := range rv.Len() {
			items = append(items, rv.Index(i).Interface())
		}
	}
	isContainer := rv.Kind() == reflect.Map || rv.Kind() == reflect.Slice && !rv.IsNil()
	return isContainer && slices.EqualFunc(p.items, items, printed.matches)
}

// matchesMap expects the first of duplicate keys.
func (p printed) matchesMap(m reflect.Value) bool {
	seen := map[string]bool{}
	for i := 0; i < len(p.items); i += 2 {
		if seen[p.items[i].leaf] {
			continue
		}
		seen[p.items[i].leaf] = true
		found := false
		for key, value := range m.Seq2() {
			found = found || p.items[i].matches(key.Interface()) && p.items[i+1].matches(value.Interface())
		}
		if !found {
			return false
		}
	}
	return len(seen) == m.Len()
}

func (p printed) matchesLeaf(v any) bool {
	switch v := v.(type) {
	case float32:
		f, err := strconv.ParseFloat(strings.Replace(p.leaf, "-nan", "nan", 1), 32)
		return err == nil && sameFloat(f, float64(v))
	case float64:
		f, err := strconv.ParseFloat(strings.Replace(p.leaf, "-nan", "nan", 1), 64)
		return err == nil && sameFloat(f, v)
	case time.Time:
		return strings.HasPrefix(v.Format("2006-01-02 15:04:05.000000000"), p.leaf) &&
			strings.Trim(v.Format("2006-01-02 15:04:05.000000000")[len(p.leaf):], "0:. ") == "" && p.leaf != ""
	case time.Duration:
		d, err := time.ParseDuration(strings.Replace(strings.Replace(p.leaf, ":", "h", 1), ":", "m", 1) + "s")
		return err == nil && d == v
	case net.IP:
		want, err := netip.ParseAddr(p.leaf)
		return err == nil && slices.Equal(want.AsSlice(), v)
	case string, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, *big.Int, uuid.UUID, decimal.Decimal:
		return fmt.Sprint(v) == p.leaf
	}
	return false
}

func sameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// exactly prints a value with every Go type in it, and with no addresses.
func exactly(v any) string {
	var parts []string
	switch rv := reflect.ValueOf(v); {
	case rv.Kind() == reflect.Pointer && rv.IsNil():
		return fmt.Sprintf("%T(nil)", v)
	case rv.IsValid() && rv.Type().Implements(reflect.TypeFor[fmt.Stringer]()):
		return fmt.Sprintf("%T(%v)", v, v)
	case rv.Kind() == reflect.Pointer:
		return "&" + exactly(rv.Elem().Interface())
	case rv.Kind() == reflect.Slice || rv.Kind() == reflect.Array:
		for i := range rv.Len() {
			parts = append(parts, exactly(rv.Index(i).Interface()))
		}
	case rv.Kind() == reflect.Map:
		for key, value := range rv.Seq2() {
			parts = append(parts, exactly(key.Interface())+":"+exactly(value.Interface()))
		}
		slices.Sort(parts)
	case rv.Kind() == reflect.Struct:
		for _, field := range rv.Fields() {
			parts = append(parts, exactly(field.Interface()))
		}
	default:
		return fmt.Sprintf("%T(%v)", v, v)
	}
	return fmt.Sprintf("%T{%s}", v, strings.Join(parts, " "))
}
