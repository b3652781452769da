package faultproxy

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// echoServer returns its address, and a channel that tells how each connection ended: nil for FIN.
func echoServer(t *testing.T) (addr string, ends <-chan error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	results := make(chan error, 16)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, err := io.Copy(conn, conn)
				results <- err
			}()
		}
	}()
	return listener.Addr().String(), results
}

func echoProxy(t *testing.T, options ...Option) *Proxy {
	addr, _ := echoServer(t)
	return New(t, addr, options...)
}

// dial returns a connection that has been through the proxy and back, with two bytes.
func dial(t *testing.T, p *Proxy) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", p.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	send(t, conn, "hi")
	expect(t, conn, "hi")
	return conn
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

// errSilence is the error of a read that got nothing.
var errSilence = os.ErrDeadlineExceeded

func expectError(t *testing.T, conn net.Conn, want error) {
	t.Helper()
	patience := 10 * time.Second
	if errors.Is(want, errSilence) {
		patience = 50 * time.Millisecond
	}
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, want) {
		t.Fatalf("read %d bytes, %v; want %v", n, err, want)
	}
}

func TestResponseFaults(t *testing.T) {
	for action, want := range map[Action]error{Close: io.EOF, Reset: syscall.ECONNRESET, Stall: errSilence, Discard: errSilence} {
		addr, ends := echoServer(t)
		p := New(t, addr)
		conn := dial(t, p)
		p.SetPlan(Plan{Response: Fault{Action: action, After: 3}})
		send(t, conn, "abcdef")
		expect(t, conn, "abc")
		expectError(t, conn, want)

		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
		if err := <-ends; err != nil {
			t.Errorf("action %d: the server saw %v", action, err)
		}
		if got, want := p.Stats(), (Stats{Accepted: 1, RequestBytes: 8, ResponseBytes: 5}); got != want {
			t.Errorf("action %d: %+v, want %+v", action, got, want)
		}
	}
}

func TestStallResumesWithoutLoss(t *testing.T) {
	p := echoProxy(t)
	conn := dial(t, p)
	p.SetPlan(Plan{Request: Fault{Action: Stall, After: 1}})
	send(t, conn, "abc")
	expect(t, conn, "a")
	expectError(t, conn, errSilence)
	p.SetPlan(Plan{})
	expect(t, conn, "bc")
}

func TestOnceSparesTheRetryAndRecordingCountsIt(t *testing.T) {
	p := echoProxy(t)
	first := dial(t, p)
	p.Record()
	p.SetPlan(Plan{Request: Fault{Action: Close}, Once: true})
	send(t, first, "marker")
	expectError(t, first, io.EOF)

	second := dial(t, p)
	send(t, second, "marker")
	expect(t, second, "marker")
	if got := p.Count("marker"); got != 2 {
		t.Errorf("counted %d in %q", got, p.Recorded())
	}
}

func TestBlackHoleSparesNewConnections(t *testing.T) {
	p := echoProxy(t)
	old := dial(t, p)
	p.BlackHole()
	send(t, old, "lost")
	dial(t, p)
	expectError(t, old, errSilence)
}

func TestEndingIdleConnections(t *testing.T) {
	p := echoProxy(t)
	conn := dial(t, p)
	p.CloseConns()
	expectError(t, conn, io.EOF)
	conn = dial(t, p)
	p.ResetConns()
	expectError(t, conn, syscall.ECONNRESET)
}

func TestRefuse(t *testing.T) {
	p := echoProxy(t)
	p.Refuse()
	if _, err := net.Dial("tcp", p.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dial: %v", err)
	}
	if err := p.Accept(); err != nil {
		t.Fatal(err)
	}
	dial(t, p)
}

func TestMutualTLS(t *testing.T) {
	certs := NewCerts(t)
	p := echoProxy(t, WithTLS(certs.ServerConfig(tls.RequireAndVerifyClientCert)))
	roundTrip := func(config *tls.Config) error {
		conn, err := tls.Dial("tcp", p.Addr(), config)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, writeErr := conn.Write([]byte("x"))
		_, readErr := conn.Read(make([]byte, 1))
		return errors.Join(writeErr, readErr)
	}

	pair, pairErr := tls.LoadX509KeyPair(certs.ClientCertFile, certs.ClientKeyFile)
	ca, caErr := os.ReadFile(certs.CAFile)
	if err := errors.Join(pairErr, caErr); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)

	if err := roundTrip(certs.ClientConfig()); err != nil {
		t.Errorf("with ClientConfig: %v", err)
	}
	if err := roundTrip(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, ServerName: "localhost"}); err != nil {
		t.Errorf("with the files: %v", err)
	}
	if roundTrip(&tls.Config{RootCAs: roots}) == nil {
		t.Error("a client without a certificate got through")
	}
}
