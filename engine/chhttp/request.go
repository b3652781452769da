package chhttp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

const (
	// protocolVersion makes the server keep the zone in the name of a DateTime.
	protocolVersion = "54460"
	// sessionTimeout is the most seconds that a server allows by default.
	sessionTimeout = "3600"
)

func (l *link) Start(run *core.Run) error {
	parent := run.Context
	if !run.Internal {
		parent = context.WithoutCancel(parent) // the answer's end is the proof that a kill worked
	}
	ctx, cancel := context.WithCancelCause(parent)
	silence := &watchdog{limit: l.config.ReadTimeout, cancel: cancel}
	body := &requestBody{run: run, silence: silence}
	l.mu.Lock()
	l.cancel, l.upload = cancel, body
	l.mu.Unlock()
	l.answer, l.failed = nil, true

	req, err := l.newRequest(ctx, run, body)
	if err != nil {
		return err
	}
	resp, err := l.client.Do(req) //nolint:bodyclose // the answer owns the body
	silence.finishUpload()
	if err != nil {
		body.Close()
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return errors.Join(body.sourceError(), withoutURL(err))
	}
	l.answer = &answer{link: l, run: run, ctx: ctx, response: resp, silence: silence}
	if err = l.answer.open(); err != nil {
		body.Close() // an early answer must not be followed by the statement, once that counts as not sent
	}
	return err
}

func (l *link) newRequest(ctx context.Context, run *core.Run, body *requestBody) (*http.Request, error) {
	user, password, err := core.Login(run.Context, &l.config.ServerConfig)
	if err != nil {
		return nil, fmt.Errorf("credentials: %w", err)
	}
	endpoint := l.endpoint
	endpoint.RawQuery = l.query(run).Encode()
	req := (&http.Request{Method: http.MethodPost, URL: &endpoint, Host: endpoint.Host, Body: body, Header: http.Header{
		"User-Agent":      {core.ClientName(&l.config.ServerConfig)},
		"Accept-Encoding": {"identity"},
	}}).WithContext(ctx)
	if strings.Contains(user, ":") { // which basic authentication cannot carry
		req.Header.Set("X-ClickHouse-User", user)
		req.Header.Set("X-ClickHouse-Key", password)
	} else {
		req.SetBasicAuth(user, password)
	}
	if l.encoding != "" && !run.Internal {
		req.Header.Set("Accept-Encoding", l.encoding)
	}
	if span := trace.SpanContextFromContext(run.Context); span.IsValid() {
		req.Header.Set("Traceparent", fmt.Sprintf("00-%s-%s-%s", span.TraceID(), span.SpanID(), span.TraceFlags()))
		if state := span.TraceState().String(); state != "" {
			req.Header.Set("Tracestate", state)
		}
	}

	switch {
	case run.Body != nil:
		if l.encoding != "" {
			req.Header.Set("Content-Encoding", l.encoding)
		}
		body.write = func(w io.Writer) error { return l.writeInsert(w, run) }
	case len(run.Inputs) > 0:
		boundary := rand.Text()
		req.Header.Set("Content-Type", "multipart/form-data; boundary="+boundary)
		body.write = func(w io.Writer) error { return writeInputs(w, boundary, run) }
	default:
		// A write goes in chunks, so that no server or proxy can take a part of it for the whole.
		if body.text = strings.NewReader(run.Text); run.Reads() || run.Internal {
			req.ContentLength = int64(len(run.Text))
		}
	}
	if body.write != nil {
		req.Body = pipedBody{body}
	}
	return req, nil
}

func (l *link) query(run *core.Run) url.Values {
	query := url.Values{"query_id": {run.ID}, "default_format": {run.Output}}
	// offer changes a setting only where that cannot fail the run.
	offer := func(name, value string) {
		if current, ok := l.changeable[name]; ok && current != value && run.Settings["readonly"] == "" && run.Assigned["readonly"] == "" {
			query.Set(name, value)
		}
	}
	if run.Output == "" {
		query.Set("default_format", "Native")
		query.Set("client_protocol_version", protocolVersion)
	} else {
		offer("http_write_exception_in_output_format", "0") // or a failure would pass for data
	}
	if l.config.Database != "" && !l.switched {
		query.Set("database", l.config.Database)
	}
	if l.encoding != "" {
		offer("enable_http_compression", "1")
	}
	if level := l.config.CompressionLevel; l.encoding != "" && level > 0 {
		offer("http_zlib_compression_level", strconv.Itoa(min(level, 9)))
	} else if l.encoding == "lz4" && l.config.Compression != "lz4hc" {
		offer("http_zlib_compression_level", "1") // the default level means LZ4HC, which is several times slower
	}
	if run.Cacheable && run.Reads() && len(run.Inputs) == 0 && !run.Resumes && !run.Breaks() && l.mayCache() {
		offer("use_query_cache", "1")
		offer("query_cache_nondeterministic_function_handling", "ignore")
		offer("query_cache_system_table_handling", "ignore")
	}
	if run.Resumes {
		query.Set("session_check", "1") // or the server would start a fresh one in silence
	} else if run.Stateful {
		l.sessionID = rand.Text()
	}
	if run.Resumes || run.Stateful {
		query.Set("session_id", l.sessionID)
		query.Set("session_timeout", sessionTimeout)
	}
	for _, input := range run.Inputs {
		query.Set(input.Name+"_format", "Native")
		query.Set(input.Name+"_structure", input.Block.Structure())
	}
	for name, value := range run.Settings {
		query.Set(name, value)
	}
	for name, value := range run.Params {
		query.Set("param_"+name, value)
	}
	return query
}

func (l *link) mayCache() bool {
	return l.changeable["query_cache_nondeterministic_function_handling"] != "" && l.changeable["query_cache_system_table_handling"] != ""
}
