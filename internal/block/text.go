package block

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// Clock gives the time zone of a DateTime that names none. Nil means UTC.
type Clock func() (*time.Location, error)

// ClockIn is the Clock of a zone that is known by name.
func ClockIn(zone string) Clock {
	return func() (*time.Location, error) { return chtype.Location(zone) }
}

func (c *Column) location() (*time.Location, error) {
	if c.Type.Zone == "" && c.clock != nil {
		return c.clock()
	}
	return chtype.Location(c.Type.Zone)
}

// ErrNoParamText is the error for a value that the server would misread as a
// parameter, and that has to travel as a literal.
var ErrNoParamText = errors.New("the value has no exact text as a parameter")

type style uint8

const (
	displayStyle style = iota // as toString prints
	paramStyle                // the same, with instants as Unix time
	jsonStyle
)

// AppendText appends value i as ClickHouse's toString prints it.
func (c *Column) AppendText(dst []byte, i int) ([]byte, error) {
	p := printer{out: dst, style: displayStyle, top: true}
	p.value(c, i)
	return p.out, p.err
}

// ParamText returns value i as the text of a server parameter.
func (c *Column) ParamText(i int) (string, error) {
	stored, _ := c.Value(i)
	if stored == nil {
		return `\N`, nil
	}
	p := printer{style: paramStyle, top: true}
	if p.value(c, i); string(p.out) == `\N` && c.Type.IsNullable() {
		return "", ErrNoParamText
	}
	return string(p.out), p.err
}

// AppendQuoted appends value i as it stands in the rows of an INSERT.
func (c *Column) AppendQuoted(dst []byte, i int) ([]byte, error) {
	p := printer{out: dst, style: paramStyle}
	p.value(c, i)
	return p.out, p.err
}

type printer struct {
	out   []byte
	style style
	top   bool // outside any container, where strings have no quotes
	err   error
}

func (p *printer) write(s string) { p.out = append(p.out, s...) }

func (p *printer) pick(text, json string) string {
	if p.style == jsonStyle {
		return json
	}
	return text
}

func (p *printer) value(c *Column, i int) {
	inUnion := c.isUnion()
	if c, i = c.Value(i); c == nil {
		p.write(p.pick("NULL", "null"))
		return
	}
	if inUnion && p.style == paramStyle {
		p.err = ErrNoParamText // the server would guess the member from the text
	}
	switch t := c.Type; t.Kind {
	case chtype.Bool:
		p.out = strconv.AppendBool(p.out, c.data[i] != 0)
	case chtype.Int, chtype.UInt, chtype.Interval, chtype.Decimal:
		p.out = AppendNumber(p.out, c.Bytes(i), t.IsSigned(), t.Scale)
	case chtype.Float:
		p.float(c, i)
	case chtype.JSON:
		if p.style == jsonStyle {
			p.out = append(p.out, c.Bytes(i)...)
		} else {
			p.text(c.Bytes(i))
		}
	case chtype.String, chtype.FixedString:
		p.text(c.Bytes(i))
	case chtype.Array, chtype.QBit, chtype.Map, chtype.Tuple:
		p.container(c, i)
	default:
		var buf [48]byte
		p.text(p.appendQuotable(buf[:0], c, i))
	}
}

func (p *printer) text(s []byte) {
	switch {
	case p.top:
		p.out = append(p.out, s...)
	case p.style == jsonStyle:
		p.out = appendJSONString(p.out, s)
	default:
		p.out = sqltext.AppendString(p.out, s)
	}
}

func (p *printer) float(c *Column, i int) {
	f, size := math.Float64frombits(uint64(c.Int(i))), 64
	if width := c.Type.Width; width < 8 {
		f, size = float64(math.Float32frombits(uint32(c.Int(i))<<(32-8*width))), 32
	}
	if p.style == jsonStyle && (math.IsNaN(f) || math.IsInf(f, 0)) {
		p.write("null")
		return
	}
	p.out = govalue.AppendFloat(p.out, f, size)
}

// appendQuotable appends a scalar that stands in quotes inside a container.
func (p *printer) appendQuotable(dst []byte, c *Column, i int) []byte {
	switch t := c.Type; t.Kind {
	case chtype.UUID:
		id := uuid.UUID(c.Bytes(i))
		swapUUIDs(id[:])
		return append(dst, id.String()...)
	case chtype.IPv4:
		return IPv4(uint32(c.Int(i))).AppendTo(dst)
	case chtype.IPv6:
		return AppendIPv6(dst, [16]byte(c.Bytes(i)))
	case chtype.Enum:
		member := t.Members.IndexOfValue(c.Int(i))
		if member < 0 {
			p.err = unknownMember(t, c.Int(i))
			return dst
		}
		return append(dst, t.Members.Names[member]...)
	case chtype.Date:
		return time.Unix(c.Int(i)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case chtype.Time:
		return govalue.AppendClock(dst, c.Int(i), t.Scale)
	}
	return p.appendInstant(dst, c, c.Int(i))
}

func unknownMember(t *chtype.Type, value int64) error {
	return fmt.Errorf("%d is no member of %s", value, t.Name)
}

const secondsPerDay = 24 * 60 * 60

func (p *printer) appendInstant(dst []byte, c *Column, ticks int64) []byte {
	scale := c.Type.Scale
	perSecond := chtype.Pow10[scale]
	fraction := ticks % perSecond
	if p.style == paramStyle {
		// Wall-clock text is ambiguous in a repeated hour. Ten digits keep the
		// server from taking the number for a date.
		if ticks < 0 {
			dst, fraction = append(dst, '-'), -fraction
			if ticks > -perSecond {
				p.err = ErrNoParamText // the server drops the sign of -0.5
			}
		}
		dst = fmt.Appendf(dst, "%010d", max(ticks/perSecond, -(ticks/perSecond)))
	} else {
		location, err := c.location()
		if err != nil {
			p.err = err
			return dst
		}
		t := time.Unix(ticks/perSecond, fraction*chtype.Pow10[9-scale]).In(location)
		dst, fraction = t.AppendFormat(dst, time.DateTime), int64(t.Nanosecond())/chtype.Pow10[9-scale]
	}
	if scale > 0 {
		dst = fmt.Appendf(dst, ".%0*d", scale, fraction)
	}
	return dst
}

func (p *printer) container(c *Column, i int) {
	p.top = false
	brackets, from, to := "[]", 0, len(c.kids)
	named := c.Type.Fields != nil && p.style == jsonStyle
	switch {
	case c.Type.Kind == chtype.Map || named:
		brackets = "{}"
	case c.Type.Kind == chtype.Tuple:
		brackets = p.pick("()", "[]")
	}
	if c.ends != nil {
		from, to = c.span(i)
	}
	p.write(brackets[:1])
	for j := from; j < to && len(p.out) <= wire.MaxBytes; j++ {
		if j > from {
			p.write(",")
		}
		switch c.Type.Kind {
		case chtype.Tuple:
			if named {
				p.out = append(appendJSONString(p.out, []byte(c.Type.Fields[j])), ':')
			}
			p.value(c.kids[j], i)
		case chtype.Map:
			p.entry(c.kids[0], j)
		default:
			p.value(c.kids[0], j)
		}
	}
	if p.write(brackets[1:]); len(p.out) > wire.MaxBytes {
		p.err = fmt.Errorf("the text of a value exceeds the limit of %d bytes", wire.MaxBytes)
	}
}

func (p *printer) entry(entries *Column, i int) {
	if p.style == jsonStyle {
		key, err := entries.kids[0].AppendText(nil, i)
		p.out, p.err = appendJSONString(p.out, key), errors.Join(p.err, err)
	} else {
		p.value(entries.kids[0], i)
	}
	p.write(":")
	p.value(entries.kids[1], i)
}
