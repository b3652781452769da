package core

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// A limit in "break" mode ends a query early and reports success. Only the
// native protocol signals that. Elsewhere the client can count result rows,
// and must refuse every other such limit.

const (
	maxResultRows = "max_result_rows"
	resultMode    = "result_overflow_mode"
)

// breakingModes lists the declared overflow modes that are not "throw".
func (r *Run) breakingModes() []string {
	modes := map[string]bool{}
	note := func(name, value string) {
		if strings.Contains(name, "overflow_mode") && value != "" && !strings.EqualFold(value, "throw") {
			modes[name+"="+value] = true
		}
	}
	for _, settings := range []map[string]string{r.Settings, r.Assigned, r.profile} {
		for name := range settings {
			note(name, r.Declared(name))
		}
	}
	for _, s := range r.Statement.Settings {
		note(s.Name, r.valueOf(s))
	}
	if len(modes) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(modes))
}

// Breaks reports whether any limit of the run is declared to break.
func (r *Run) Breaks() bool { return len(r.breakingModes()) > 0 }

// limit returns a declared limit, and 0 for none. It reports false for one
// whose value or reach the client cannot tell: a value that is not a plain
// number, or the setting of a subquery, which may or may not bind the result.
func (r *Run) limit(name string) (uint64, bool) {
	limit, err := strconv.ParseUint(cmp.Or(r.Declared(name), "0"), 10, 64)
	return limit, err == nil && !r.nests(name)
}

func (r *Run) nests(name string) bool {
	return slices.ContainsFunc(r.Statement.Settings, func(s sqltext.Setting) bool { return s.Nested && s.Name == name })
}

// TimeLimit returns the shortest max_execution_time that any part of the run
// declares, and 0 for none.
func (r *Run) TimeLimit() (seconds float64) {
	const name = "max_execution_time"
	seconds, _ = strconv.ParseFloat(r.Declared(name), 64)
	for _, s := range r.Statement.Settings {
		if s.Nested && s.Name == name {
			if nested, _ := strconv.ParseFloat(r.valueOf(s), 64); nested > 0 && (seconds <= 0 || nested < seconds) {
				seconds = nested
			}
		}
	}
	return seconds
}

// rowCap is the number of result rows at which the run counts as truncated, or 0.
func (r *Run) rowCap() uint64 {
	if !r.Reads() || !strings.EqualFold(r.Declared(resultMode), "break") {
		return 0
	}
	limit, _ := r.limit(maxResultRows)
	return limit
}

// checkBreaks rejects a run that could be cut short unnoticed.
func (e *Engine) checkBreaks(r *Run) error {
	muted := r.Declared("send_profile_events") != "" && !r.isOn("send_profile_events")
	if e.transport.Packets && !muted {
		return nil
	}
	if profile := r.Declared("profile"); profile != "" && profile != e.config.Settings["profile"] && !e.transport.InProcess {
		return engine.Rejectf("the %s engine cannot see the limits of the profile %s; name it in the DSN", e.transport.Name, profile)
	}
	for _, mode := range r.breakingModes() {
		if strings.HasPrefix(mode, resultMode) {
			_, countable := r.limit(maxResultRows)
			switch bytes, plain := r.limit("max_result_bytes"); {
			case bytes != 0 || !plain:
				mode += " with max_result_bytes"
			case !countable || r.nests(resultMode):
				mode += " in a subquery, or with a max_result_rows that is not a plain number,"
			case r.Output != "" && r.rowCap() > 0:
				mode += " in the format " + r.Output
			default:
				continue
			}
		}
		if muted {
			mode += " under send_profile_events=0"
		}
		return engine.Rejectf("the %s engine cannot tell when %s cuts a result short; "+
			"set the mode to throw, or use the native protocol", e.transport.Name, mode)
	}
	return nil
}

// truncation names the limit that cut a finished run short, if one did.
func (r *Run) truncation(rows uint64) string {
	if limit := r.rowCap(); limit > 0 && rows >= limit {
		return maxResultRows + "=" + strconv.FormatUint(limit, 10)
	}
	if !r.Broke {
		return ""
	}
	if modes := r.breakingModes(); len(modes) > 0 {
		return "a limit with " + strings.Join(modes, " or ")
	}
	return "a limit that the user's profile sets to break"
}

// omitted names the sections that the run asks for beside its main rows.
func (r *Run) omitted() string {
	var sections []string
	if r.Totals {
		sections = append(sections, "totals")
	}
	if r.isOn("extremes") {
		sections = append(sections, "extremes")
	}
	return strings.Join(sections, " and ")
}
