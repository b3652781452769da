package conn

import (
	"context"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// Options are the terms of a call. They travel in its context, which passes
// through sqlx and ORMs. All but OnSummary are fields of [engine.Request].
type Options struct {
	RunID       string
	Settings    map[string]string
	Inputs      map[string][]byte
	Cap         engine.RowCap
	Sensitivity engine.SensitivityE
	Cacheable   bool
	OnProgress  func(runstream.Progress)
	// OnSummary receives the final counters of each run that reaches its terminal.
	OnSummary func(engine.Summary)
	// Err fails the call. It is for an option that could not be built.
	Err error

	task Task
}

type optionsKey struct{}

// WithOptions returns a context with the options of ctx as change leaves them.
// change must replace a map, not write to it.
func WithOptions(ctx context.Context, change func(*Options)) context.Context {
	options := *optionsOf(ctx)
	change(&options)
	return context.WithValue(ctx, optionsKey{}, &options)
}

var noOptions Options

func optionsOf(ctx context.Context) *Options {
	if options, ok := ctx.Value(optionsKey{}).(*Options); ok {
		return options
	}
	return &noOptions
}
