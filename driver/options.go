package driver

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// WithSettings adds ClickHouse settings for the calls made with the context.
// They win over the DSN and the session, and lose to a SETTINGS clause.
func WithSettings(ctx context.Context, settings map[string]string) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.Settings = extended(o.Settings, settings) })
}

// WithRunID names the run, which is the server's query id. [Kill] and [Watch]
// take that name. Two runs cannot have it at the same time.
func WithRunID(ctx context.Context, runID string) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.RunID = runID })
}

// WithCap limits the rows of the result.
func WithCap(ctx context.Context, limit engine.RowCap) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.Cap = limit })
}

// WithInput lets the run, and no other, read batches as a table with the given
// name. It copies them. There must be at least one, which may be empty.
func WithInput(ctx context.Context, name string, batches ...arrow.RecordBatch) context.Context {
	file, err := block.EncodeFile(batches...)
	return conn.WithOptions(ctx, func(o *conn.Options) {
		if o.Inputs = extended(o.Inputs, map[string][]byte{name: file}); err != nil {
			o.Err = fmt.Errorf("input %s: %w", name, err)
		}
	})
}

// WithConfined marks the data as confined. Only the embedded engine, or a
// server that its configuration clears, takes it, and a batch never spills to disk.
func WithConfined(ctx context.Context) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.Sensitivity = engine.SensitivityConfined })
}

// WithCacheable vouches that the statement is deterministic, so that an engine
// may answer from a cache.
func WithCacheable(ctx context.Context) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.Cacheable = true })
}

// WithProgress has report called about ten times a second while the run lasts,
// from any goroutine. It must not use the call's rows or connection.
func WithProgress(ctx context.Context, report func(runstream.Progress)) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.OnProgress = report })
}

// WithSummary has report called with the final counters of each run, before
// Exec returns or the rows end.
func WithSummary(ctx context.Context, report func(engine.Summary)) context.Context {
	return conn.WithOptions(ctx, func(o *conn.Options) { o.OnSummary = report })
}

func extended[V string | []byte](base, more map[string]V) map[string]V {
	all := make(map[string]V, len(base)+len(more))
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}
