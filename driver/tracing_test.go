package driver_test

import (
	"crypto/rand"
	"encoding/binary"
	"testing"

	"go.opentelemetry.io/otel/trace"

	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

func TestSpanReachesTheServer(t *testing.T) {
	server := ch.New(t, ch.WithConfig(`<opentelemetry_span_log><database>system</database><table>opentelemetry_span_log</table>
		<engine>ENGINE = MergeTree ORDER BY finish_time_us</engine></opentelemetry_span_log>`))
	for _, dsn := range []string{server.NativeDSN(), server.HTTPDSN()} {
		span := trace.SpanContextConfig{SpanID: trace.SpanID{1, 2, 3, 4, 5, 6, 7, 8}, TraceFlags: trace.FlagsSampled}
		_, _ = rand.Read(span.TraceID[:])
		db := ch.Open(t, dsn)
		_, err := db.ExecContext(trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(span)), "SELECT 1")
		ch.Must(t, err)
		ch.Eventually(t, "the server logs a child of the span", func() bool {
			ch.Exec(t, db, "SYSTEM FLUSH LOGS")
			return ch.Get[bool](t, db, "SELECT count() > 0 FROM system.opentelemetry_span_log WHERE lower(hex(trace_id)) = ? AND parent_span_id = ?",
				span.TraceID.String(), binary.BigEndian.Uint64(span.SpanID[:]))
		})
	}
}
