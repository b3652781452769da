package rows

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// timeReader reads instants in their column's zone, and dates as midnight UTC.
type timeReader struct {
	cells
	location *time.Location
	scale    int
	days     []int32
	ticks    []int64
	stride   int // of ticks, which are the low halves of decimals where Arrow has no timestamp
	boxer    boxer[time.Time]
}

func newTimeReader(c cells) (reader, error) {
	r := &timeReader{cells: c, location: time.UTC, scale: c.t.ArrowScale(), stride: 1}
	if c.t.ExceedsTimestamp() {
		r.stride = 2
	}
	var err error
	if c.t.Kind == chtype.DateTime {
		r.location, err = chtype.Location(cmp.Or(c.t.Zone, c.zone))
	}
	return r, err
}

func (r *timeReader) bind(a arrow.Array) error {
	if r.set(a); r.t.Kind == chtype.Date {
		r.days = valuesOf[int32](a)
	} else {
		r.ticks = arrow.GetData[int64](rawValues(a, 8*r.stride))
	}
	return nil
}

func (r *timeReader) get(row int) time.Time {
	if r.days != nil {
		return time.Unix(int64(r.days[row])*24*60*60, 0).UTC()
	}
	return block.Instant(r.ticks[row*r.stride], r.scale).In(r.location)
}

func (r *timeReader) value(row int) any { return r.boxer.box(r.get(row)) }

func (r *timeReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	if t.Kind() != reflect.Struct || !timeType.ConvertibleTo(t) {
		return nil, nil
	}
	return func(row int, dst address) error {
		*at[time.Time](dst) = r.get(row)
		return nil
	}, nil
}

type durationReader struct {
	cells
	ticks []int64
	tick  time.Duration
	boxer boxer[time.Duration]
}

func (r *durationReader) bind(a arrow.Array) error {
	r.set(a)
	r.ticks, r.tick = valuesOf[int64](a), time.Duration(chtype.Pow10[9-r.t.ArrowScale()])
	limit := int64(math.MaxInt64 / r.tick)
	for row, ticks := range r.ticks {
		if (ticks > limit || ticks < -limit) && r.tick > 1 && !r.isNull(row) {
			return fmt.Errorf("%d times %s is outside the range of a time.Duration", ticks, r.tick)
		}
	}
	return nil
}

func (r *durationReader) get(row int) time.Duration { return time.Duration(r.ticks[row]) * r.tick }
func (r *durationReader) value(row int) any         { return r.boxer.box(r.get(row)) }

func (r *durationReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	if t.Kind() == reflect.Int64 {
		return storing(r.get), nil
	}
	return nil, nil
}
