package faultproxy

import (
	"crypto/tls"
	"io"
	"net"
	"time"
)

// drainLimit bounds the reading of a server whose client has gone, since an HTTP query may send for ever.
const drainLimit = 10 * time.Second

// link is one client connection and its counterpart to the server.
type link struct {
	proxy  *Proxy
	index  int
	client *net.TCPConn

	// Guarded by proxy.mu.
	passed   [2]int64 // bytes forwarded under the current plan, by direction
	silenced bool
	ended    bool
}

func (l *link) serve() {
	client, server, err := l.connect()
	if err != nil {
		l.hangUp()
		return
	}
	defer server.Close()

	requestsDone := make(chan struct{})
	go func() {
		defer close(requestsDone)
		l.pump(request, server, client)
		l.hangUp()
		_ = server.CloseWrite()
		_ = server.SetReadDeadline(time.Now().Add(drainLimit))
	}()
	l.pump(response, client, server)
	l.hangUp()
	<-requestsDone
}

func (l *link) connect() (client net.Conn, server *net.TCPConn, err error) {
	client = l.client
	if l.proxy.tls != nil {
		secured := tls.Server(client, l.proxy.tls)
		if err := secured.Handshake(); err != nil {
			return nil, nil, err
		}
		client = secured
	}
	conn, err := net.Dial("tcp", l.proxy.target)
	if err != nil {
		return nil, nil, err
	}
	return client, conn.(*net.TCPConn), nil
}

// pump reads src to its end, even when there is nowhere left to put the bytes: that is the drain.
func (l *link) pump(dir direction, dst io.Writer, src io.Reader) {
	buf := make([]byte, 64<<10)
	for {
		n, err := src.Read(buf)
		data := buf[:n]
		if dir == request {
			l.record(data)
		}
		for len(data) > 0 {
			allowed := l.admit(dir, len(data))
			if allowed == 0 {
				break
			}
			// A peer that has gone is noticed by the pump that reads it, after its last words.
			_, _ = dst.Write(data[:allowed])
			data = data[allowed:]
		}
		if err != nil {
			return
		}
	}
}

// admit applies the plan to n waiting bytes. It returns how many to forward now, or 0 to drop them all.
func (l *link) admit(dir direction, n int) int {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	for !l.ended && !l.silenced {
		fault := p.plan.fault(dir)
		spared := fault.Action == Forward || p.plan.Once && p.victim != nil && p.victim != l
		allowed := int64(n)
		if !spared {
			allowed = min(allowed, fault.After-l.passed[dir])
		}
		if allowed > 0 {
			l.passed[dir] += allowed
			p.forwarded[dir] += allowed
			return int(allowed)
		}

		p.victim = l
		switch fault.Action {
		case Stall:
			p.changed.Wait()
		case Discard:
			return 0
		default:
			l.end(fault.Action)
		}
	}
	return 0
}

func (l *link) record(data []byte) {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.recording {
		return
	}
	for len(p.recorded) <= l.index {
		p.recorded = append(p.recorded, nil)
	}
	p.recorded[l.index] = append(p.recorded[l.index], data...)
}

// hangUp passes on one side's departure. A black hole keeps even that to itself, until the test ends the link.
func (l *link) hangUp() {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	for l.silenced && !l.ended {
		p.changed.Wait()
	}
	l.end(Close)
}

// end closes the client's side, which makes serve wind down the server's. It needs proxy.mu.
func (l *link) end(how Action) {
	if l.ended {
		return
	}
	l.ended = true
	delete(l.proxy.links, l)
	l.proxy.changed.Broadcast()

	if how == Reset {
		_ = l.client.SetLinger(0)
	} else {
		// Close alone would send RST in place of FIN if the client's bytes lie unread.
		_ = l.client.CloseWrite()
	}
	_ = l.client.Close()
}
