package driver_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/engine"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

func TestTLS(t *testing.T) {
	certs := faultproxy.NewCerts(t)
	eachRemote(t, func(t *testing.T, e ch.Engine) {
		open := faultproxy.New(t, serverAddress(e), faultproxy.WithTLS(certs.ServerConfig(tls.NoClientCert)))
		mutual := faultproxy.New(t, serverAddress(e), faultproxy.WithTLS(certs.ServerConfig(tls.RequireAndVerifyClientCert)))
		ping := func(address string, keys ...string) error {
			dsn := strings.Replace(strings.Replace(e.DSN, serverAddress(e), address, 1), "http://", "https://", 1)
			return ch.Open(t, ch.WithKeys(dsn, append(keys, "secure=true")...)).Ping()
		}
		ca := "tls_ca_file=" + certs.CAFile
		wantOutcome(t, ping(open.Addr()), engine.ErrNotSent, "certificate")
		wantOutcome(t, ping(open.Addr(), ca, "tls_server_name=other.invalid"), engine.ErrNotSent, "other.invalid")
		wantOutcome(t, ping(mutual.Addr(), ca), engine.ErrNotSent)
		ch.Equal(t, open.Stats().RequestBytes+mutual.Stats().RequestBytes, 0)
		ch.Must(t, ping(open.Addr(), ca))
		ch.Must(t, ping(open.Addr(), "skip_verify=true"))
		ch.Must(t, ping(mutual.Addr(), ca, "tls_cert_file="+certs.ClientCertFile, "tls_key_file="+certs.ClientKeyFile))
		wantOutcome(t, newRig(t, e, func(c *driver.Config) { c.Hosts = []string{open.Addr()} }).Ping(), engine.ErrNotSent, "TLS")

		r := newRig(t, e, withTap(func([]byte) error { return nil }), func(c *driver.Config) {
			c.Hosts, c.TLS = []string{mutual.Addr()}, certs.ClientConfig()
		})
		before := mutual.Stats().Accepted
		for range 3 {
			ch.Must(t, r.Ping())
		}
		ch.Equal(t, mutual.Stats().Accepted-before, 1)
		query, mark := longQuery()
		r.cancelWhileRunning(t, r, query, mark)
		mutual.ResetConns()
		ch.Must(t, r.Ping())
	})
}

func TestLogin(t *testing.T) {
	t.Parallel()
	const wrong = "hunter2"
	server := ch.New(t)
	for _, name := range []string{ch.HTTP, ch.Native} {
		e := engineOn(server, name)
		var user atomic.Value
		r := newRig(t, e, func(c *driver.Config) {
			c.Credentials = func(context.Context) (string, string, error) {
				if user.Load() == nil {
					return "", "", errors.New("the vault is sealed")
				}
				return user.Load().(string), map[any]string{ch.UserSecret: ch.SecretPassword}[user.Load()], nil
			}
		})
		r.SetMaxIdleConns(0)
		wantOutcome(t, r.Ping(), engine.ErrNotSent, "the vault is sealed")
		for _, next := range []string{ch.UserSecret, ch.UserReader} {
			user.Store(next)
			ch.Equal(t, ch.Get[string](t, r, "SELECT currentUser()"), next)
		}

		for code, change := range map[int]func(*driver.Config){
			516: func(c *driver.Config) { c.User, c.Password = ch.UserSecret, wrong },
			81:  func(c *driver.Config) { c.Database = "missing" },
		} {
			var shown strings.Builder
			err := newRig(t, e, change, func(c *driver.Config) {
				fmt.Fprintf(&shown, "%v %+v %#v", c, *c, *c)
				slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "config", c, "server", c.ServerConfig)
			}).Ping()
			wantOutcome(t, err, engine.ErrNotSent)
			ch.Equal(t, serverCode(err), code)
			ch.Equal(t, strings.Contains(fmt.Sprint(err, &shown), wrong), false)
			if name == ch.Native { // a test server does not outlive a refused native login
				ch.Must(t, server.Restart())
			}
		}
	}
}

func TestWrongProtocol(t *testing.T) {
	t.Parallel()
	server := ch.New(t)
	wantOutcome(t, ch.Open(t, "clickhouse://"+server.HTTPAddr).Ping(), engine.ErrNotSent, "HTTP")
	wantOutcome(t, ch.Open(t, "http://"+server.NativeAddr).Ping(), engine.ErrNotSent, "native protocol")
}

func TestHTTPIntermediaries(t *testing.T) {
	e := ch.NewEngine(t, ch.HTTP)
	var last atomic.Pointer[http.Request]
	var intercept atomic.Int32
	forward := &httputil.ReverseProxy{Transport: &http.Transport{DisableKeepAlives: true}, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.Path = "http", e.Server.HTTPAddr, "/"
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last.Store(r.Clone(r.Context()))
		if status := int(intercept.Load()); status != 0 && r.Method == http.MethodPost {
			if status == http.StatusTemporaryRedirect {
				w.Header().Set("Location", "/elsewhere")
			}
			http.Error(w, "ask again later", status)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	frontURL, err := url.Parse(front.URL)
	ch.Must(t, err)

	ch.Must(t, e.Open(t, "http_proxy="+front.URL).Ping())
	ch.Equal(t, last.Load().Host, e.Server.HTTPAddr)

	r := newRig(t, e, func(c *driver.Config) {
		c.Hosts, c.HTTP.Path, c.HTTP.Client = []string{frontURL.Host}, "clickhouse/v1", front.Client()
		c.OnKillError = func(string, error) {}
	})
	held := r.hold(t)
	ch.Must(t, held.PingContext(t.Context()))
	ch.Equal(t, last.Load().URL.Path, "/clickhouse/v1")
	for status, word := range map[int32]string{307: "redirect", 502: "ask again later", 200: "in place of ClickHouse"} {
		intercept.Store(status)
		ch.Fails(t, execError(t.Context(), held, "DROP TABLE IF EXISTS missing"), nil, word)
		wantOutcome(t, r.Ping(), engine.ErrNotSent, word)
		ch.Equal(t, last.Load().URL.Path, "/clickhouse/v1")
		intercept.Store(0)
	}
}

func TestHTTPSessionBeginsWhenNeeded(t *testing.T) {
	r := newRig(t, ch.NewEngine(t, ch.HTTP))
	held := r.hold(t)
	database := ch.Get[string](t, held, "SELECT currentDatabase()")
	ch.Equal(t, r.proxy.Count("session_id"), 0)
	ch.Exec(t, held, "SET max_threads = 1")
	ch.Equal(t, ch.Get[string](t, held, "SELECT currentDatabase()"), database)
	ch.Exec(t, held, "USE system")
	ch.Equal(t, ch.Get[string](t, held, "SELECT currentDatabase()"), "system")
	ch.Equal(t, ch.Get[string](t, r, "SELECT currentDatabase()"), database)
}
