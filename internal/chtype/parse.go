package chtype

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/memo"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// MaxDepth limits the nesting of types and values. The server's parser stops
// at 1,000 levels by default.
const MaxDepth = 1024

// maxParts limits the types inside one type.
const maxParts = 1 << 17

const maxFixedString = 1<<24 - 1 // the server's own limit

var intervalUnits = []string{
	"Nanosecond", "Microsecond", "Millisecond", "Second", "Minute", "Hour", "Day", "Week", "Month", "Quarter", "Year",
}

// plain holds the types that take no arguments, or need none.
var plain = func() map[string]Type {
	types := map[string]Type{
		"Nothing": {Kind: Nothing, Width: 1}, "Bool": {Kind: Bool, Width: 1}, "String": {Kind: String},
		"BFloat16": {Kind: Float, Width: 2}, "Float32": {Kind: Float, Width: 4}, "Float64": {Kind: Float, Width: 8},
		"UUID": {Kind: UUID, Width: 16}, "IPv4": {Kind: IPv4, Width: 4}, "IPv6": {Kind: IPv6, Width: 16},
		"Date": {Kind: Date, Width: 2}, "Date32": {Kind: Date, Width: 4},
		"DateTime": {Kind: DateTime, Width: 4}, "DateTime32": {Kind: DateTime, Width: 4},
		"DateTime64": {Kind: DateTime, Width: 8, Scale: 3},
		"Time":       {Kind: Time, Width: 4}, "Time64": {Kind: Time, Width: 8, Scale: 3},
		"Decimal": {Kind: Decimal, Width: 8, Precision: 10},
		"Dynamic": {Kind: Dynamic}, "JSON": {Kind: JSON},
	}
	for width := 1; width <= 32; width *= 2 {
		types["Int"+strconv.Itoa(8*width)] = Type{Kind: Int, Width: width}
		types["UInt"+strconv.Itoa(8*width)] = Type{Kind: UInt, Width: width}
	}
	for _, unit := range intervalUnits {
		types["Interval"+unit] = Type{Kind: Interval, Width: 8}
	}
	return types
}()

var aliases = map[string]string{
	"Point":           "Tuple(Float64, Float64)",
	"Ring":            "Array(Point)",
	"LineString":      "Array(Point)",
	"MultiLineString": "Array(LineString)",
	"Polygon":         "Array(Ring)",
	"MultiPolygon":    "Array(Polygon)",
	"Geometry":        "Variant(LineString, MultiLineString, MultiPolygon, Point, Polygon, Ring)",
}

var decimalDigits = map[string]int{"Decimal32": 9, "Decimal64": 18, "Decimal128": 38, "Decimal256": 76}

var parsed memo.Table[*Type]

// Parse returns the type with the given name.
func Parse(name string) (*Type, error) { return parsed.Get(name, parse) }

// MustParse is [Parse] for a name that the program itself spells.
func MustParse(name string) *Type {
	t, err := Parse(name)
	if err != nil {
		panic(err)
	}
	return t
}

func parse(name string) (*Type, error) {
	p := parser{text: name, lexer: sqltext.Lex(name)}
	t := p.typ()
	if tok := p.next(); tok.Kind != sqltext.End {
		p.fail("unexpected %q", tok.Text)
	}
	if p.err != nil {
		return nil, fmt.Errorf("type %.200q: %w", name, p.err)
	}
	return t, nil
}

// parser keeps the first error and then sees only the end of the text, so
// that its rules need no checks of their own.
type parser struct {
	text  string
	lexer sqltext.Lexer
	end   int // of the last token consumed
	depth int
	parts int
	err   error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
		p.lexer = sqltext.Lex("")
	}
}

func (p *parser) next() sqltext.Token {
	tok := p.lexer.Next()
	if tok.Kind != sqltext.End {
		p.end = tok.End()
	}
	return tok
}

func (p *parser) expect(symbol string) {
	if tok := p.next(); !tok.Is(symbol) {
		p.fail("expected %q, found %q", symbol, tok.Text)
	}
}

func (p *parser) number(lowest, highest int) int {
	sign := ""
	if p.lexer.Accept("-") {
		sign = "-"
	}
	text := sign + p.next().Text
	n, err := strconv.Atoi(text)
	if err != nil || n < lowest || n > highest {
		p.fail("%q is not a number from %d to %d", text, lowest, highest)
		return lowest
	}
	return n
}

func (p *parser) quoted() string {
	tok := p.next()
	if tok.Kind != sqltext.String {
		p.fail("expected a string, found %q", tok.Text)
	}
	return tok.Value()
}

// list calls item for each entry up to the closing parenthesis.
func (p *parser) list(item func()) {
	for more := !p.lexer.Peek().Is(")"); more; more = p.lexer.Accept(",") {
		item()
	}
}

// skipEntry passes over one entry of a list.
func (p *parser) skipEntry() {
	for depth := 0; ; {
		tok := p.lexer.Peek()
		if tok.Kind == sqltext.End || depth == 0 && tok.IsAny(",", ")") {
			return
		}
		depth += p.next().Nesting()
	}
}

func (p *parser) typ() *Type {
	if p.depth++; p.depth > MaxDepth {
		p.fail("nested deeper than the limit of %d levels", MaxDepth)
	}
	defer func() { p.depth-- }()

	if p.parts++; p.parts > maxParts {
		p.fail("it has more than the limit of %d parts", maxParts)
	}
	family := p.next()
	t, known := plain[family.Text]
	if definition, ok := aliases[family.Text]; ok {
		inner := parser{text: definition, lexer: sqltext.Lex(definition)}
		t, known = *inner.typ(), true
		p.parts += inner.parts
	}
	if p.lexer.Accept("(") {
		p.arguments(family.Text, &t)
		p.expect(")")
	} else if !known {
		p.fail("%q is not a known type", family.Text)
	}
	if p.err == nil {
		t.Name = p.text[family.Pos:p.end]
	}
	return &t
}

func (p *parser) arguments(family string, t *Type) {
	switch family {
	case "Nullable", "LowCardinality":
		p.wrapper(family, t)
	case "Array":
		*t = Type{Kind: Array, Elems: []*Type{p.typ()}}
	case "Map":
		key := p.typ()
		p.expect(",")
		value := p.typ()
		entry := &Type{Kind: Tuple, Name: "Tuple(" + key.Name + ", " + value.Name + ")", Elems: []*Type{key, value}}
		*t = Type{Kind: Map, Elems: []*Type{entry}}
	case "Tuple":
		p.tuple(t)
	case "Nested":
		entry, start := new(Type), p.lexer.Peek().Pos
		if p.tuple(entry); p.err == nil {
			entry.Name = "Tuple(" + p.text[start:max(start, p.end)] + ")"
		}
		*t = Type{Kind: Array, Elems: []*Type{entry}}
	case "Variant":
		p.variant(t)
	case "FixedString":
		*t = Type{Kind: FixedString, Width: p.number(1, maxFixedString)}
	case "Decimal", "Decimal32", "Decimal64", "Decimal128", "Decimal256":
		p.decimal(family, t)
	case "DateTime", "DateTime32":
		t.Zone = p.quoted()
	case "DateTime64", "Time64":
		if t.Scale = p.number(0, 9); t.Kind == DateTime && p.lexer.Accept(",") {
			t.Zone = p.quoted()
		}
	case "Enum8":
		p.enum(t, 1)
	case "Enum16", "Enum":
		p.enum(t, 2)
	case "QBit":
		p.qbit(t)
	case "JSON":
		p.json(t)
	case "Dynamic":
		p.list(p.skipEntry)
	case "SimpleAggregateFunction":
		p.skipEntry()
		p.expect(",")
		*t = *p.typ()
		t.stored = t.storedName()
	case "AggregateFunction":
		t.Kind = AggregateFunction
		p.list(p.skipEntry)
	default:
		p.fail("%q is not a known type with arguments", family)
	}
}

func (p *parser) wrapper(family string, t *Type) {
	elem := p.typ()
	*t = Type{Kind: Nullable, Elems: []*Type{elem}}
	valid := elem.IsScalar() || elem.Kind == Tuple || elem.Kind == JSON || elem.Kind == QBit
	if family == "LowCardinality" {
		t.Kind = LowCardinality
		valid = p.err == nil && elem.Kind != LowCardinality && elem.Base().IsScalar() && elem.Base().Kind != Enum && elem.Base().Kind != Nothing
	}
	if !valid {
		p.fail("%s cannot hold %s", family, elem.Name)
	}
}

func (p *parser) tuple(t *Type) {
	t.Kind = Tuple
	p.list(func() {
		ahead := p.lexer
		if ahead.Next(); ahead.Next().Kind == sqltext.Word {
			t.Fields = append(t.Fields, p.next().Value())
		}
		t.Elems = append(t.Elems, p.typ())
	})
	if t.Fields != nil && len(t.Fields) != len(t.Elems) {
		p.fail("only some elements of a tuple have names")
	}
}

// MaxVariants is the most members that a Variant's one-byte tag can tell apart.
const MaxVariants = 255

func (p *parser) variant(t *Type) {
	t.Kind = Variant
	p.list(func() { t.Elems = append(t.Elems, p.typ()) })
	if len(t.Elems) > MaxVariants {
		p.fail("a Variant has at most %d members", MaxVariants)
	}
	slices.SortFunc(t.Elems, func(a, b *Type) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(t.Elems); i++ {
		if t.Elems[i].Name == t.Elems[i-1].Name {
			p.fail("a Variant has %s twice", t.Elems[i].Name)
		}
	}
}

func (p *parser) decimal(family string, t *Type) {
	*t = Type{Kind: Decimal, Precision: decimalDigits[family], Width: 4}
	hasScale := true
	if family == "Decimal" {
		t.Precision = p.number(1, 76)
		hasScale = p.lexer.Accept(",")
	}
	if hasScale {
		t.Scale = p.number(0, t.Precision)
	}
	for _, digits := range []int{9, 18, 38} {
		if t.Precision > digits {
			t.Width *= 2
		}
	}
}

func (p *parser) enum(t *Type, width int) {
	m := &Members{byName: map[string]int{}}
	*t = Type{Kind: Enum, Width: width, Members: m}
	limit, value := 1<<(8*width-1), 0
	p.list(func() {
		name := p.quoted()
		if value++; p.lexer.Accept("=") {
			value = p.number(-limit, limit-1)
		} else if value >= limit {
			p.fail("the value of %q is too high", name)
		}
		m.byName[name] = len(m.Names)
		m.Names, m.Values = append(m.Names, name), append(m.Values, int16(value))
	})
	if len(m.Values) == 0 {
		p.fail("an Enum needs a member")
		return
	}
	m.lowest = int(slices.Min(m.Values))
	span := int(slices.Max(m.Values)) - m.lowest + 1
	if span > 256+16*len(m.Values) {
		m.scattered = make(map[int64]int32, len(m.Values))
		for i, v := range m.Values {
			m.scattered[int64(v)] = int32(i)
		}
		return
	}
	m.byValue = slices.Repeat([]int32{-1}, span)
	for i, v := range m.Values {
		m.byValue[int(v)-m.lowest] = int32(i)
	}
}

func (p *parser) qbit(t *Type) {
	elem := p.typ()
	p.expect(",")
	*t = Type{Kind: QBit, Elems: []*Type{elem}, Dimension: p.number(1, math.MaxInt32/64)}
	if t.Stride = t.Dimension; p.lexer.Accept(",") {
		t.Stride = p.number(1, t.Dimension)
	}
	if elem.Kind != Float && elem.Kind != Int || elem.Width > 8 || t.Dimension%t.Stride != 0 {
		p.fail("a QBit needs numbers, and a stride that divides its dimension")
	}
}

func (p *parser) json(t *Type) {
	typed := map[string]*Type{}
	p.list(func() {
		ahead := p.lexer
		if first := ahead.Next(); first.Is("SKIP") || ahead.Peek().Is("=") {
			p.skipEntry()
			return
		}
		path := strings.Join(p.lexer.Path(), ".")
		if typed[path] != nil {
			p.fail("a JSON has the path %q twice", path)
		}
		t.Fields = append(t.Fields, path)
		typed[path] = p.typ()
	})
	slices.Sort(t.Fields)
	for _, path := range t.Fields {
		t.Elems = append(t.Elems, typed[path])
	}
}

// OneLine undoes the line breaks and indentation with which DESCRIBE prints
// the name of a tuple. A line break inside quotes is escaped, so it stays.
func OneLine(name string) string {
	lines := strings.Split(name, "\n")
	for i := range lines {
		lines[i] = strings.TrimLeft(lines[i], " ")
		if strings.HasSuffix(lines[i], ",") {
			lines[i] += " "
		}
	}
	return strings.Join(lines, "")
}
