package enginetest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/embedded"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

type (
	frame   = runstream.Frame[[]byte]
	request = engine.Request
)

// flawed is a real engine with one flaw.
type flawed struct {
	*embedded.Engine
	// request and context change what the engine is given.
	request func(*request)
	context func(context.Context) context.Context
	// frame changes a frame, and drops it by returning false.
	frame  func(*frame) bool
	stream func(engine.StreamI) engine.StreamI
	// errs turns a failure into an error of Deliver.
	errs, cacheHit, strict, sticky, stateless bool
}

func (f flawed) Deliver(ctx context.Context, req request) (engine.StreamI, engine.Result, error) {
	if f.request != nil {
		f.request(&req)
	}
	if f.context != nil {
		ctx = f.context(ctx)
	}
	if f.errs && strings.HasPrefix(req.SQL, "SELEC ") {
		return nil, engine.Result{}, errors.New("syntax error")
	}
	stream, result, err := f.Engine.Deliver(ctx, req)
	result.CacheHit = f.cacheHit
	if err == nil && f.frame != nil {
		stream = edited{stream, f.frame}
	}
	if err == nil && f.stream != nil {
		stream = f.stream(stream)
	}
	return stream, result, err
}

func (f flawed) Kill(ctx context.Context, runID string) error {
	if f.strict {
		return errors.New("no such run")
	}
	return f.Engine.Kill(ctx, runID)
}

func (f flawed) Unwatch(runID string) {
	if !f.sticky {
		f.Engine.Unwatch(runID)
	}
}

func (f flawed) Subscribe(runID string, report func(runstream.Progress)) (func(), error) {
	stop, err := f.Engine.Subscribe(runID, report)
	if f.sticky {
		stop = func() {}
	}
	return stop, err
}

func (f flawed) OpenSession(ctx context.Context) (engine.SessionI, error) {
	session, err := f.Engine.OpenSession(ctx)
	if f.stateless {
		session = forgetful{session, f}
	}
	return session, err
}

type forgetful struct {
	engine.SessionI
	outside engine.DeliveryI
}

func (s forgetful) Deliver(ctx context.Context, req request) (engine.StreamI, engine.Result, error) {
	return s.outside.Deliver(ctx, req)
}

type edited struct {
	engine.StreamI
	edit func(*frame) bool
}

func (s edited) Next() (frame, bool) {
	for {
		if f, more := s.StreamI.Next(); !more || s.edit(&f) {
			return f, more
		}
	}
}

type unclosed struct{ engine.StreamI }

func (s unclosed) Close() error { return errors.Join(s.StreamI.Close(), errors.New("closed twice")) }

type batchless struct{ engine.BatchStreamI }

func (s batchless) NextBatch() (runstream.Frame[arrow.RecordBatch], bool) {
	f, more := s.BatchStreamI.NextBatch()
	if f.Kind == runstream.KindData && f.Data.NumRows() == 0 {
		f.Kind = runstream.KindProgress
	}
	return f, more
}

type boastful struct {
	engine.StreamI
	engine.ReportI
}

func (boastful) Summary() engine.Summary { return engine.Summary{WrittenRows: 10} }

func editing(edit func(*frame)) flawed {
	return flawed{frame: func(f *frame) bool { edit(f); return true }}
}

func calling(state runstream.StateE, terminal runstream.Terminal) flawed {
	return editing(func(f *frame) {
		if f.Terminal.State == state {
			f.Terminal = terminal
		}
	})
}

func TestSuiteFindsEachFlaw(t *testing.T) {
	t.Parallel()
	shared := make([]byte, 1<<20)
	var lastInputs map[string][]byte
	var lastSettings map[string]string
	lastReport := func(runstream.Progress) {}
	leaky := func(r *request) {
		if r.Inputs == nil {
			r.Inputs = lastInputs
		}
		lastInputs = r.Inputs
	}
	flaws := []struct {
		rule, finding string
		engine        flawed
	}{
		{"Frames", "not numbered 1", editing(func(f *frame) { f.Seq++ })},
		{"Frames", "follows frame 1", editing(func(f *frame) { f.Seq = 1 })},
		{"Frames", "without a terminal", flawed{frame: func(f *frame) bool { return f.Kind != runstream.KindTerminal }}},
		{"Frames", "invalid state", calling(runstream.StateComplete, runstream.Terminal{})},
		{"Frames", "rows, want", flawed{frame: func(f *frame) bool { return f.Seq != 3 }}},
		{"Frames", "end marker", flawed{frame: func(f *frame) bool { return !bytes.Equal(f.Data, endMarker) }}},
		{"FrameOwnership", "changed", editing(func(f *frame) { f.Data = append(shared[:0], f.Data...) })},
		{"EmptyResult", "do not join", editing(func(f *frame) { f.Data = nil })},
		{"Dictionaries", "got", flawed{frame: func(f *frame) bool { return f.Seq != 2 }}},
		{"BadSQL", "only with ErrRejected", flawed{errs: true}},
		{"BadSQL", "ServerError", calling(runstream.StateFailed, runstream.Failed(errors.New("it failed")))},
		{"LateFailure", "must end as failed", calling(runstream.StateFailed, runstream.Complete())},
		{"LateFailure", "has an end marker", editing(func(f *frame) {
			if f.Data = nil; f.Seq == 1 {
				f.Data = endMarker
			}
		})},
		{"Close", "second Close", flawed{stream: func(s engine.StreamI) engine.StreamI { return unclosed{s} }}},
		{"EndedContext", "must end as failed", flawed{context: context.WithoutCancel}},
		{"Cancel", "must end as failed", calling(runstream.StateFailed, runstream.Complete())},
		{"Malformed", "run id", flawed{request: func(r *request) { r.RunID = "" }}},
		{"RunID", "rejected", flawed{request: func(r *request) { r.RunID += "x" }}},
		{"Params", "got", flawed{request: func(r *request) { r.Params["p"] = strings.TrimSpace(r.Params["p"]) }}},
		{"Settings", "got", flawed{request: func(r *request) { r.Settings = nil }}},
		{"Settings", "got", flawed{request: func(r *request) {
			if r.Settings == nil {
				r.Settings = lastSettings
			}
			lastSettings = r.Settings
		}}},
		{"OwnedSettings", "param_p", flawed{request: func(r *request) { delete(r.Settings, "param_p") }}},
		{"Cap", "must end as truncated", flawed{request: func(r *request) { r.Cap = engine.RowCap{} }}},
		{"Cap", "must end as truncated", flawed{request: func(r *request) { r.Cap.MaxResultRows++ }}},
		{"Cap", "names no limit", calling(runstream.StateTruncated, runstream.Truncated(""))},
		{"Sensitivity", "must be rejected", flawed{}},
		{"Cacheable", "cache hit", flawed{cacheHit: true}},
		{"OnProgress", "after Close", flawed{request: func(r *request) {
			lastReport(runstream.Progress{})
			lastReport = r.OnProgress
		}}},
		{"Inputs", "must end as complete", flawed{request: func(r *request) { r.Inputs = nil }}},
		{"Inputs", "another run sees", flawed{request: leaky}},
		{"SessionInputs", "another run sees", flawed{request: leaky, stateless: true}},
		{"BodyReader", "got", flawed{request: func(r *request) {
			if r.Body != nil {
				r.Body.Reader = strings.NewReader("")
			}
		}}},
		{"BodyBlocks", "must end as failed", flawed{request: func(r *request) {
			if r.Body != nil {
				r.Body = blocksBody(nil)
			}
		}}},
		{"Formats", "CSV: got", flawed{request: func(r *request) { r.Format = "" }}},
		{"FormatClause", "do not join", flawed{request: func(r *request) { r.Format = "CSV" }}},
		{"Kill", "does not exist", flawed{strict: true}},
		{"Watch", "still reported", flawed{sticky: true}},
		{"Subscribe", "still reported", flawed{sticky: true}},
		{"Session", "must end as complete", flawed{stateless: true}},
		{"Batches", "no batch", flawed{stream: func(s engine.StreamI) engine.StreamI { return batchless{s.(engine.BatchStreamI)} }}},
		{"Report", "10 rows", flawed{stream: func(s engine.StreamI) engine.StreamI { return boastful{s, s.(engine.ReportI)} }}},
	}

	s, err := open(embeddedSubject)
	ch.Must(t, err)
	defer s.close()
	sound, unbroken := s.engine.(*embedded.Engine), slices.Clone(rules)
	s.Confined = false
	for _, flaw := range flaws {
		r := rules[slices.IndexFunc(rules, func(r rule) bool { return r.name == flaw.rule })]
		unbroken = slices.DeleteFunc(unbroken, func(r rule) bool { return r.name == flaw.rule })
		t.Run(flaw.rule, func(t *testing.T) {
			flaw.engine.Engine, lastInputs = sound, nil
			s.engine = flaw.engine
			ch.Fails(t, s.check(t.Context(), r), nil, flaw.finding)
		})
	}
	for _, r := range unbroken {
		t.Errorf("no flawed engine breaks the rule %s", r.name)
	}
}

// bare has no role but Deliver, and rejects all that it may.
type bare struct{ inner engine.DeliveryI }

func (b bare) Deliver(ctx context.Context, req request) (engine.StreamI, engine.Result, error) {
	if req.Params != nil || req.Settings != nil || req.Inputs != nil || req.Body != nil || req.Cap != (engine.RowCap{}) ||
		req.Sensitivity != engine.SensitivityOrdinary || req.Format != engine.FormatArrowStream {
		return nil, engine.Result{}, engine.Rejectf("only plain statements are supported")
	}
	stream, result, err := b.inner.Deliver(ctx, req)
	return struct{ engine.StreamI }{stream}, result, err
}

func TestEngineWithoutOptionalParts(t *testing.T) {
	t.Parallel()
	inner, err := embedded.New(embedded.Config{})
	ch.Must(t, err)
	defer inner.Close()
	Run(t, Subject{NoQueryID: true, Open: func(onWatch) (engine.DeliveryI, error) { return bare{inner}, nil }})
}
