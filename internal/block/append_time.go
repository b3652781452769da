package block

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

var errNotTime = errors.New("it is not of the form 2006-01-02, with an optional 15:04:05.999 and offset")

// parseTime reads ISO 8601 as people write it. zoned is false for wall-clock
// text, which comes back in UTC.
func parseTime(s string) (t time.Time, zoned bool, err error) {
	if len(s) > len(time.DateOnly) && s[len(time.DateOnly)] == 'T' {
		s = strings.Replace(s, "T", " ", 1)
	}
	for _, layout := range []string{time.DateTime, time.DateOnly, "2006-01-02 15:04"} {
		if t, err = time.Parse(layout, s); err == nil {
			return t, false, nil
		}
	}
	for _, offset := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " -0700 MST"} {
		if t, err = time.Parse(time.DateTime+offset, s); err == nil {
			return t, true, nil
		}
	}
	return t, false, errNotTime
}

// dateWriter stores the calendar day that a time has in its own zone.
type dateWriter struct{ refuser }

const firstDate32, lastDate32 = -25567, 120529 // 1900-01-01 and 2299-12-31

func (w *dateWriter) putDays(days int64) error {
	lowest, highest := int64(0), int64(math.MaxUint16)
	if w.Type.Width == 4 {
		lowest, highest = firstDate32, lastDate32
	}
	if days < lowest || days > highest {
		return errRange
	}
	w.appendFixed(uint64(days))
	return nil
}

func (w *dateWriter) putTime(t time.Time) error {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	if seconds < 0 {
		seconds -= secondsPerDay - 1 // so that the division rounds down
	}
	return w.putDays(seconds / secondsPerDay)
}

func (w *dateWriter) putString(s string) error {
	t, _, err := parseTime(s)
	if err != nil {
		return err
	}
	return w.putTime(t)
}

// instantWriter drops the digits beyond the column's precision, as now() does.
type instantWriter struct{ refuser }

func (w *instantWriter) putTime(t time.Time) error {
	ticks, ok := govalue.Ticks(t, w.Type.Scale)
	if !ok || w.Type.Width == 4 && uint64(ticks) > math.MaxUint32 {
		return errRange
	}
	w.appendFixed(uint64(ticks))
	return nil
}

// putInt takes Unix seconds. For a DateTime64 the unit would be a guess.
func (w *instantWriter) putInt(n int64) error {
	if w.Type.Scale > 0 {
		return errors.New("a number could be seconds or ticks; pass a time.Time")
	}
	return w.putTime(time.Unix(n, 0))
}

func (w *instantWriter) putUint(n uint64) error { return w.putInt(int64(min(n, math.MaxInt64/2))) }

func (w *instantWriter) putString(s string) error {
	t, zoned, err := parseTime(s)
	if err == nil && !zoned {
		t, err = w.onOwnClock(t)
	}
	if err != nil {
		return err
	}
	return w.putTime(t)
}

// onOwnClock finds the one instant at which the column's zone shows wall.
func (w *instantWriter) onOwnClock(wall time.Time) (time.Time, error) {
	location, err := w.location()
	if err != nil {
		return wall, err
	}
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(location).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(location)
		if _, actual := t.Zone(); actual == offset && (found == nil || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	if len(found) != 1 {
		return wall, fmt.Errorf("clocks in %s show that time %d times; add an offset", location, len(found))
	}
	return found[0], nil
}

// clockWriter serves Time and Time64.
type clockWriter struct{ refuser }

var clockText = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:\.\d{1,9})?)$`)

func (w *clockWriter) put(d time.Duration) error {
	tick := time.Duration(chtype.Pow10[9-w.Type.Scale])
	switch {
	case d < -govalue.MaxDuration || d > govalue.MaxDuration:
		return errRange
	case d%tick != 0:
		return errInexact
	}
	w.appendFixed(uint64(d / tick))
	return nil
}

func (w *clockWriter) putString(s string) error {
	if !clockText.MatchString(s) {
		return errors.New("it is not of the form 15:04:05.999")
	}
	d, err := time.ParseDuration(clockText.ReplaceAllString(s, "${1}h${2}m${3}s"))
	if err != nil {
		return errRange
	}
	return w.put(d)
}

func (w *clockWriter) putOther(v any) error {
	if d, ok := v.(time.Duration); ok {
		return w.put(d)
	}
	return errWrongKind
}
