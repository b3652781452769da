package chhttp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// link is a series of requests to one host. It has a transport to itself, so
// that the socket which it checks is the one that its next request uses.
type link struct {
	config   *Config
	endpoint url.URL
	client   http.Client
	encoding string

	// What the greeting found out.
	limits     map[string]string
	changeable map[string]string // the current values of settings that the user may change
	// hidesFailures says that the server ends a failed answer as cleanly as a good one.
	hidesFailures bool

	sessionID string
	// inSession says that the server is known to hold the session.
	inSession bool
	// switched says that a USE has replaced the configured database.
	switched bool
	// failed says that the last exchange ended without a verdict.
	failed bool

	reader  wire.Reader
	decoder block.Decoder
	answer  *answer // of the current run, once its headers are in

	mu     sync.Mutex
	socket net.Conn
	cancel context.CancelCauseFunc // of the current request
	upload *requestBody
}

func dial(ctx context.Context, config *Config, host string) (core.Link, error) {
	l := &link{
		config: config, encoding: codecs[core.Compression(&config.ServerConfig, host)],
		endpoint: url.URL{Scheme: "http", Host: host, Path: "/" + strings.TrimPrefix(config.Path, "/")},
	}
	if config.TLS != nil {
		l.endpoint.Scheme = "https"
	}
	if config.Client != nil {
		l.client = *config.Client
	} else {
		l.client.Transport = l.newTransport()
	}
	// A redirect would send the statement, and the password, a second time.
	l.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	l.decoder.Revised = true
	if err := l.greet(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) newTransport() *http.Transport {
	timeout := core.DialTimeout(&l.config.ServerConfig) // for a socket that a later request has to open
	transport := &http.Transport{
		Proxy: l.config.Proxy, TLSClientConfig: l.config.TLS.Clone(), DisableCompression: true,
		ReadBufferSize: 32 << 10, WriteBufferSize: 16 << 10,
		TLSHandshakeTimeout: timeout,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			conn, err := core.DialTCP(ctx, &l.config.ServerConfig, address)
			if err != nil {
				return nil, err
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			l.socket = conn
			return conn, nil
		},
	}
	if transport.Proxy == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

// exchange runs a short statement of the link's own, and returns its cells.
func (l *link) exchange(ctx context.Context, text string, settings map[string]string) ([][]string, error) {
	table, err := core.ReadTable(l, &core.Run{
		ID: runid.Mint(), Context: ctx, Statement: sqltext.Statement{Text: text}, Output: "TSV",
		Settings: settings, Resumes: l.inSession, Internal: true,
	})
	if err != nil {
		l.Abort()
		l.Drain()
	}
	return table, err
}

func (l *link) Key(runID string) string    { return runID }
func (l *link) Profile() map[string]string { return l.limits }

// Broken is never true, since a session on the server outlives its sockets.
func (l *link) Broken() bool { return false }

func (l *link) Doubtful() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failed || l.socket != nil && core.Stirred(l.socket)
}

const codeSessionLocked = 373

func (l *link) Ping(ctx context.Context) error {
	if !l.inSession {
		return l.knock(ctx)
	}
	// Only the socket may be dead, which is no reason to give up the session.
	deadline, _ := ctx.Deadline()
	hasty, cancel := context.WithTimeout(ctx, time.Until(deadline)/2)
	defer cancel()
	if l.knock(hasty) != nil {
		l.closeSocket()
	}
	for {
		_, err := l.exchange(ctx, "SELECT 1", nil)
		if !core.HasCode(err, codeSessionLocked) {
			return err
		}
		time.Sleep(5 * time.Millisecond) // a killed run is letting go of it
	}
}

// knock makes a request that runs nothing, and that net/http repeats on a new
// socket if the old one is closed. Any answer shows a live connection.
func (l *link) knock(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, l.endpoint.String(), nil)
	if err != nil {
		return err
	}
	resp, err := l.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(resp.Body, maxTrailer))
	l.failed = err != nil
	return err
}

// withoutURL drops the request's URL from an error, since it holds parameters.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// Cancel stops an upload, which the server could otherwise take for whole.
// Nothing on the connection stops a query.
func (l *link) Cancel() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.upload != nil {
		l.upload.abort()
	}
	return false
}

var errAborted = errors.New("the request was aborted")

func (l *link) Abort() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancel != nil {
		l.cancel(errAborted)
	}
}

func (l *link) closeSocket() {
	if l.config.Client == nil {
		l.client.CloseIdleConnections()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket != nil {
		l.socket.Close()
		l.socket = nil
	}
}

func (l *link) Close() {
	if l.inSession {
		// The session would otherwise keep its temporary tables until it expires.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = l.exchange(ctx, "SELECT 1", map[string]string{"close_session": "1"})
	}
	l.closeSocket()
}
