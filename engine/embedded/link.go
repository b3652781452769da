package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

const (
	// markerSetting tells a connection's runs apart in system.processes, since
	// the library takes no query id. Nothing else uses it without HTTP.
	markerSetting = "http_response_headers"
	// binaryTypes keeps the zone in the type of a DateTime.
	binaryTypes = "output_format_native_encode_types_in_binary_format"
)

var linkCount atomic.Uint64

// link is one connection to the instance.
type link struct {
	instance *instance
	database string
	conn     *libchdb.Conn
	marker   string
	// readonly is the value of that setting which the engine was configured with.
	readonly string

	// applied holds the settings that runs needed and that are still in force.
	applied map[string]string
	// shadowed holds the session's own values of settings that applied overrides.
	shadowed map[string]string
	// inputs lists the temporary tables that are yet to be dropped.
	inputs []string
	// soiled says that a failed run may have left output for the next result.
	soiled bool
	broken bool

	closing sync.Once
	killed  atomic.Bool
	output  *output // of the current run
	reader  wire.Reader
	decoder block.Decoder
}

func (l *lease) dial(readonly string) (core.Link, error) {
	opened, err := l.newLink()
	if err != nil {
		return nil, err
	}
	opened.readonly, opened.marker = readonly, fmt.Sprintf("{'arrowhouse':'%d'}", linkCount.Add(1))
	if err := opened.connect(); err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

func (l *link) Close() {
	l.closing.Do(func() {
		if l.conn != nil {
			l.conn.Close()
		}
		instanceMu.Lock()
		defer instanceMu.Unlock()
		l.instance.leave()
	})
}

// connect gives the link a fresh connection.
func (l *link) connect() error {
	conn, err := libchdb.Connect(l.instance.args)
	if err != nil {
		return err
	}
	setup := "SET " + binaryTypes + " = 1, " + markerSetting + " = " + sqltext.QuoteString(l.marker)
	if l.database != "" {
		setup += "; USE " + sqltext.QuoteName(l.database)
	}
	if _, err := query(conn, setup); err != nil {
		conn.Close()
		return err
	}
	if l.conn != nil {
		l.conn.Close()
	}
	l.conn, l.applied, l.shadowed = conn, map[string]string{binaryTypes: "1"}, map[string]string{}
	return nil
}

// translate turns the library's report of an exception into a verdict.
func translate(err error) error {
	failure, ok := errors.AsType[*libchdb.Error](err)
	if !ok {
		return err
	}
	verdict := core.NewServerError(0, failure.Message)
	if inner := core.NewServerError(0, verdict.Message); inner.Code == verdict.Code { // some are wrapped twice
		verdict.Message = inner.Message
	}
	return verdict
}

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

func (l *link) bindInputs(run *core.Run) error {
	for _, input := range run.Inputs {
		name := sqltext.QuoteName(input.Name)
		if err := l.createInput(name, input.Structure); err != nil {
			return err
		}
		if input.Block.Rows == 0 {
			continue
		}
		_, err := l.insert("INSERT INTO "+name, "Native", nil, func(w *insertWriter) error { return core.WriteBlock(w, input.Block, false) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) createInput(name, structure string) error {
	_, err := query(l.conn, "CREATE TEMPORARY TABLE "+name+" ("+structure+") ENGINE = Memory")
	if err == nil {
		l.inputs = append(l.inputs, name)
	}
	return err
}

// tidy removes what the last run left behind.
func (l *link) tidy() error {
	if l.soiled {
		_, _ = query(l.conn, "SELECT 1") // takes the stale output with it, even if it fails
		l.soiled = false
	}
	for len(l.inputs) > 0 {
		if _, err := query(l.conn, "DROP TEMPORARY TABLE IF EXISTS "+l.inputs[0]); err != nil {
			l.broken = true
			return fmt.Errorf("dropping the input %s: %s", l.inputs[0], err.Error())
		}
		l.inputs = l.inputs[1:]
	}
	return nil
}

// Cancel stops the feeding of an insert. Only KILL stops a query.
func (l *link) Cancel() bool {
	l.killed.Store(true)
	return false
}

// Abort can do nothing, since a call into the library cannot be interrupted.
func (l *link) Abort() {}

func (l *link) Key(string) string          { return l.marker }
func (l *link) Broken() bool               { return l.broken }
func (l *link) Doubtful() bool             { return false }
func (l *link) Ping(context.Context) error { return nil }
func (l *link) Profile() map[string]string { return nil }
