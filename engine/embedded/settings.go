package embedded

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// prepare brings the connection into the state that a run asks for.
func (l *link) prepare(run *core.Run) error {
	if err := l.tidy(); err != nil {
		return err
	}
	wanted := maps.Clone(run.Settings)
	if wanted == nil {
		wanted = map[string]string{}
	}
	// Native that leaves the process, for a file, a server or a user's hands, must name its types.
	leaves := l.instance.mayCallServer(run) || run.Output != "" || run.Verb == sqltext.Insert || run.Selects || run.Outfile
	if wanted[binaryTypes] = "1"; leaves {
		wanted[binaryTypes] = "0"
	}
	if err := cmp.Or(checkInsert(run), l.checkSettings(run, wanted)); err != nil {
		return err
	}
	// Only a new connection undoes readonly.
	if restricts(l.applied["readonly"]) && !run.Resumes && (len(run.Inputs) > 0 || !maps.Equal(wanted, l.applied)) {
		if err := l.connect(); err != nil {
			return err
		}
	}
	if err := l.bindInputs(run); err != nil {
		return err
	}
	return l.apply(wanted, run.Assigned)
}

func restricts(readonly string) bool { return readonly != "" && readonly != "0" }

func (l *link) checkSettings(run *core.Run, wanted map[string]string) error {
	if run.Declared(markerSetting) != "" {
		return engine.Rejectf("the embedded engine uses the setting %s itself", markerSetting)
	}
	if !run.Resumes && !run.Stateful {
		return nil
	}
	if readonly := wanted["readonly"]; readonly != l.readonly && restricts(readonly) {
		return engine.Rejectf("the embedded engine cannot undo readonly, so one request of a session cannot set it")
	}
	if run.Resumes && cmp.Or(run.Assigned["readonly"], l.applied["readonly"]) == "1" { // no setting can change any more
		if wanted[binaryTypes] = l.applied[binaryTypes]; wanted[binaryTypes] == "1" && strings.EqualFold(run.Output, "Native") {
			return engine.Rejectf("in a session under readonly=1 the embedded engine cannot deliver the format Native")
		}
	}
	return nil
}

// apply changes only what differs from the last run, since a SET takes a
// quarter as long as a small query.
func (l *link) apply(wanted, assigned map[string]string) error {
	var changes []string
	for name, value := range wanted {
		current, overridden := l.applied[name]
		if _, own := assigned[name]; own && !overridden {
			text, err := query(l.conn, "SELECT getSetting("+sqltext.QuoteString(name)+")")
			if err != nil {
				return err
			}
			l.shadowed[name] = strings.TrimSuffix(text, "\n")
		}
		if !overridden || current != value {
			changes = append(changes, sqltext.QuoteName(name)+" = "+sqltext.QuoteString(value))
		}
	}
	for name := range l.applied {
		if _, kept := wanted[name]; kept {
			continue
		}
		value := "DEFAULT"
		if own, ok := l.shadowed[name]; ok {
			value = sqltext.QuoteString(own)
		}
		changes = append(changes, sqltext.QuoteName(name)+" = "+value)
	}
	if len(changes) == 0 {
		return nil
	}
	slices.Sort(changes)
	if _, err := query(l.conn, "SET "+strings.Join(changes, ", ")); err != nil {
		return err
	}
	l.applied = wanted
	return nil
}
