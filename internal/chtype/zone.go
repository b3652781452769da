package chtype

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a column may name any zone, and containers often have none installed

	"github.com/arrowhouse-go/arrowhouse/internal/memo"
)

const fixedPrefix = "Fixed/UTC"

var zones memo.Table[*time.Location]

// Location returns the time zone that ClickHouse or Arrow calls name. The
// empty name is UTC.
func Location(name string) (*time.Location, error) { return zones.Get(name, loadLocation) }

func loadLocation(name string) (*time.Location, error) {
	for _, layout := range []string{"-07:00:00", "-07:00"} {
		if t, err := time.Parse(layout, strings.TrimPrefix(name, fixedPrefix)); err == nil {
			_, offset := t.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("time zone %q: %w", name, err)
	}
	return location, nil
}

// ZoneName returns a name under which ClickHouse shows t with t's own clock
// and calendar day.
func ZoneName(t time.Time) string {
	name := t.Location().String()
	if name == "UTC" || strings.Contains(name, "/") {
		if named, err := Location(name); err == nil {
			_, want := t.Zone()
			if _, got := t.In(named).Zone(); got == want {
				return name
			}
		}
	}
	if _, offset := t.Zone(); offset == 0 {
		return "UTC"
	}
	return fixedPrefix + t.Format("-07:00:00")
}

// arrowZone spells a fixed zone as Arrow does.
func arrowZone(name string) string {
	if offset, fixed := strings.CutPrefix(name, fixedPrefix); fixed && len(offset) == len("+00:00:00") && strings.HasSuffix(offset, ":00") {
		return strings.TrimSuffix(offset, ":00")
	}
	return name
}
