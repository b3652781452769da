package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// Run is a checked request, in the form that a link sends.
type Run struct {
	sqltext.Statement
	ID string
	// Context is the caller's, for its values. A link ignores its end.
	Context context.Context
	// Output is the format to pass through, or empty for decoded blocks.
	Output string
	// Params are escaped as the server reads them.
	Params    map[string]string
	Settings  map[string]string
	Inputs    []Input
	Body      *engine.Body
	Cacheable bool
	// Assigned holds what the session has SET. An empty value is the default.
	Assigned map[string]string
	// Resumes says that earlier runs left state in the session.
	Resumes bool
	// Internal marks a KILL or poll of the engine's own.
	Internal bool

	// The link fills in the rest.
	Result  engine.Result
	Summary engine.Summary
	// Broke says that the server signalled a limit that cut the run short.
	Broke bool

	rawParams map[string]string
	profile   map[string]string
	zone      string
	gate      atomic.Uint32
}

// The states of a run's gate.
const (
	gateOpen = iota
	gateSent
	gateBarred
)

// ErrBarred is what a link returns when [Run.BeginSend] says no.
var ErrBarred = errors.New("the run was given up before it was sent")

// BeginSend must precede the first byte that could make the server run the
// statement. False means that the caller has already been told "not sent".
func (r *Run) BeginSend() bool {
	return r.gate.CompareAndSwap(gateOpen, gateSent) || r.gate.Load() == gateSent
}

// bar reports whether nothing was sent, and makes sure that it stays so.
func (r *Run) bar() bool {
	return r.gate.CompareAndSwap(gateOpen, gateBarred) || r.gate.Load() == gateBarred
}

// Declared returns the value of a setting for this run as far as the client
// can know it, or "" for the server's default.
func (r *Run) Declared(name string) string {
	for i := len(r.Statement.Settings) - 1; i >= 0; i-- {
		if s := r.Statement.Settings[i]; s.Name == name && !s.Nested {
			return r.valueOf(s)
		}
	}
	if value, ok := r.Settings[name]; ok {
		return value
	}
	if value := r.Assigned[name]; value != "" {
		return value
	}
	return r.profile[name]
}

func (r *Run) valueOf(s sqltext.Setting) string {
	switch {
	case s.Value.Kind == sqltext.Param:
		name, _ := s.Value.Param()
		return r.rawParams[name]
	case s.Value.Is("DEFAULT"):
		return ""
	}
	return s.Value.Value()
}

func (r *Run) isOn(name string) bool {
	on, _ := strconv.ParseBool(r.Declared(name))
	return on
}

// ChooseZone returns the time zone of a DateTime that names none, given the
// one that the server reports.
func (r *Run) ChooseZone(serverZone string) string {
	r.zone = cmp.Or(r.Declared("session_timezone"), serverZone)
	return r.zone
}

// BodyFormat is the format in which a link sends the body's bytes.
func (r *Run) BodyFormat() string {
	if r.Body.Blocks != nil {
		return "Native"
	}
	return r.Body.Format
}

// newRun checks a request against the engine and prepares it.
func (e *Engine) newRun(ctx context.Context, req *engine.Request, assigned map[string]string) (*Run, error) {
	if err := req.Validate(); err != nil {
		return nil, err
	}
	statements := sqltext.Split(req.SQL)
	if len(statements) != 1 {
		return nil, engine.Rejectf("a request holds one statement, and this one has %d", len(statements))
	}
	run := &Run{
		Statement: statements[0], ID: req.RunID, Context: ctx, Body: req.Body, Cacheable: req.Cacheable,
		Assigned: assigned, rawParams: req.Params,
	}
	if run.ID == "" {
		run.ID = runid.Mint()
	}
	if !strings.EqualFold(req.Format, engine.FormatArrowStream) {
		run.Output = req.Format
	}
	if err := e.admit(run, req); err != nil {
		return nil, err
	}
	run.Settings = mergeSettings(e.config.Settings, assigned, req)
	run.Params = escapeParams(run.Text, req.Params)
	var err error
	run.Inputs, err = decodeInputs(req.Inputs)
	return run, err
}

func (e *Engine) admit(run *Run, req *engine.Request) error {
	name, bare := e.transport.Name, run.Verb == sqltext.Insert && !run.Selects && !run.HasData()
	switch {
	case req.Sensitivity == engine.SensitivityConfined && !e.transport.InProcess && !e.server.Confined:
		return engine.Rejectf("the request is confined, and this %s engine is not cleared for confined data", name)
	case e.transport.Packets && run.Output != "":
		return engine.Rejectf("the %s engine cannot deliver the format %s; use HTTP or embedded", name, run.Output)
	case e.transport.Packets && run.Body != nil && run.Body.Reader != nil:
		return engine.Rejectf("the %s engine cannot insert from the format %s; use HTTP or embedded", name, run.Body.Format)
	case run.Verb != sqltext.Insert && run.Format != "" && !strings.EqualFold(run.Format, run.Output):
		return engine.Rejectf("remove the clause FORMAT %s; the request chooses the format", run.Format)
	case run.Body != nil && (!bare || run.Data > 0):
		return engine.Rejectf("a body needs an INSERT that ends before VALUES or FORMAT")
	case run.Body == nil && (bare || run.Data > 0 && !run.HasData()):
		return engine.Rejectf("the INSERT has no rows")
	case len(req.Inputs) > 0 && run.Verb == sqltext.Mutation:
		return engine.Rejectf("a mutation cannot use inputs, because it outlives them")
	case len(req.Inputs) > 0 && (run.Body != nil || run.Data > 0):
		return engine.Rejectf("an INSERT with rows of its own cannot use inputs")
	}
	for _, s := range run.Statement.Settings {
		if engine.OwnsSetting(s.Name) && !strings.HasPrefix(s.Name, "param_") {
			return engine.Rejectf("the setting %s belongs to the engine", s.Name)
		}
	}
	return nil
}

// mergeSettings lets SET win over the configuration, and the request over both.
func mergeSettings(configured, assigned map[string]string, req *engine.Request) map[string]string {
	if len(assigned) == 0 && len(req.Settings) == 0 && req.Cap.MaxResultRows == 0 {
		return configured
	}
	merged := make(map[string]string, len(configured)+len(req.Settings)+2)
	for name, value := range configured {
		if _, overridden := assigned[name]; !overridden {
			merged[name] = value
		}
	}
	maps.Copy(merged, req.Settings)
	if limit := req.Cap; limit.MaxResultRows > 0 {
		merged[maxResultRows], merged[resultMode] = strconv.FormatUint(limit.MaxResultRows, 10), "throw"
		if limit.Breaks {
			merged[resultMode] = "break"
		}
	}
	return merged
}

// escapeParams gives each value the TabSeparated form, which the server reads
// on every transport. A container's literal and an identifier are read as they are.
func escapeParams(sql string, params map[string]string) map[string]string {
	if len(params) == 0 {
		return nil
	}
	escaped := make(map[string]string, len(params))
	for name, value := range params {
		escaped[name] = string(sqltext.AppendEscaped(nil, value, '\\'))
	}
	lexer := sqltext.Lex(sql)
	for tok := lexer.Next(); tok.Kind != sqltext.End; tok = lexer.Next() {
		if tok.Kind != sqltext.Param {
			continue
		}
		name, typeName := tok.Param()
		if value, given := params[name]; given && readsVerbatim(typeName, value) {
			escaped[name] = value
		}
	}
	return escaped
}

func readsVerbatim(typeName, value string) bool {
	t, err := chtype.Parse(typeName)
	if err != nil {
		family, _, _ := strings.Cut(typeName, "(")
		return typeName == "Identifier" || family == "Array" || family == "Map" || family == "Tuple" ||
			family == "Nullable" && value == `\N`
	}
	switch t.Base().Kind {
	case chtype.Array, chtype.Map, chtype.Tuple, chtype.QBit:
		return true
	}
	return value == `\N` && t.IsNullable()
}
