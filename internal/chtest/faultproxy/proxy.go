// Package faultproxy is a loopback TCP proxy that breaks connections on demand.
//
// Whatever happens to the client's side, the server's side is half-closed and then read to its
// end. Test servers depend on that: they abort when a native connection is reset.
package faultproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"testing"
)

// Proxy forwards connections to one target. Its methods are safe for concurrent use.
type Proxy struct {
	addr   string
	target string
	tls    *tls.Config

	mu        sync.Mutex
	changed   *sync.Cond   // wakes stalled links
	listener  net.Listener // nil while refusing
	closed    bool
	links     map[*link]struct{}
	plan      Plan
	victim    *link // the first link that the plan struck
	accepted  int
	forwarded [2]int64 // by direction
	recording bool
	recorded  [][]byte // by connection, so that concurrent ones do not interleave
}

// Stats counts a proxy's traffic since it started. Under TLS the bytes are those of the plain text.
type Stats struct {
	Accepted, Open              int   // client connections
	RequestBytes, ResponseBytes int64 // forwarded
}

// Option configures a proxy.
type Option func(*Proxy)

// WithTLS makes the proxy speak TLS to its clients. The target still gets plain text.
func WithTLS(config *tls.Config) Option {
	return func(p *Proxy) { p.tls = config }
}

// New starts a proxy that is closed when the test ends.
func New(tb testing.TB, target string, options ...Option) *Proxy {
	tb.Helper()
	p, err := Start(target, options...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(p.Close)
	return p
}

// Start starts a proxy to target, a host:port, on a free port of 127.0.0.1.
func Start(target string, options ...Option) (*Proxy, error) {
	p := &Proxy{target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	for _, option := range options {
		option(p)
	}
	if err := p.listen("127.0.0.1:0"); err != nil {
		return nil, err
	}
	p.addr = p.listener.Addr().String()
	return p, nil
}

// Addr returns the host:port that clients dial.
func (p *Proxy) Addr() string { return p.addr }

// SetPlan replaces the plan, for open connections and future ones. Each connection counts
// [Fault.After] by itself, starting now.
func (p *Proxy) SetPlan(plan Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan, p.victim = plan, nil
	for l := range p.links {
		l.passed = [2]int64{}
	}
	p.changed.Broadcast()
}

// BlackHole silences the open connections for good: neither bytes nor a close get through in
// either direction. New connections are not affected.
func (p *Proxy) BlackHole() {
	p.eachLink(func(l *link) { l.silenced = true })
}

// CloseConns ends the open connections, idle or not, with FIN.
func (p *Proxy) CloseConns() {
	p.eachLink(func(l *link) { l.end(Close) })
}

// ResetConns ends the open connections, idle or not, with RST.
func (p *Proxy) ResetConns() {
	p.eachLink(func(l *link) { l.end(Reset) })
}

// Refuse stops listening, so that dials fail until [Proxy.Accept]. Open connections go on.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopListening()
}

// Accept undoes [Proxy.Refuse]. It fails if something else took the port meanwhile.
func (p *Proxy) Accept() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return errors.New("faultproxy: closed")
	case p.listener != nil:
		return nil
	}
	return p.listen(p.addr)
}

// Stats returns the current counters.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{
		Accepted:      p.accepted,
		Open:          len(p.links),
		RequestBytes:  p.forwarded[request],
		ResponseBytes: p.forwarded[response],
	}
}

// Record starts keeping what clients send, forwarded or not, and forgets any earlier recording.
func (p *Proxy) Record() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recording, p.recorded = true, nil
}

// Recorded returns what clients sent since [Proxy.Record], one connection after another.
func (p *Proxy) Recorded() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Join(p.recorded, nil)
}

// Count returns how often marker occurs in [Proxy.Recorded].
func (p *Proxy) Count(marker string) int {
	return bytes.Count(p.Recorded(), []byte(marker))
}

// Close stops listening and ends every connection. Their server sides drain in the background.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.stopListening()
	p.mu.Unlock()
	p.CloseConns()
}

func (p *Proxy) eachLink(do func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		do(l)
	}
	p.changed.Broadcast()
}

func (p *Proxy) listen(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	p.listener = listener
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.adopt(client.(*net.TCPConn))
		}
	}()
	return nil
}

func (p *Proxy) stopListening() {
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
}

func (p *Proxy) adopt(client *net.TCPConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = client.Close()
		return
	}
	l := &link{proxy: p, index: p.accepted, client: client}
	p.accepted++
	p.links[l] = struct{}{}
	go l.serve()
}
