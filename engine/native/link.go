package native

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/compress"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// revision is the version of the protocol that we speak. Newer servers step
// down to it.
const revision = 54460

// nameSuffix makes the greeting a malformed HTTP request line, with an overlong
// third word, so that an HTTP port refuses it at once and does not wait for more.
const nameSuffix = " (database/sql driver-for-Go)"

// link is one TCP connection.
type link struct {
	tcp        net.Conn // under any TLS
	socket     *socket
	clientName string
	serverZone string

	in *wire.Reader
	// blocksIn is in, or what decompresses it.
	blocksIn *wire.Reader
	// Events have a decoder of their own, so that each keeps reusing its columns.
	data, events block.Decoder

	writing   sync.Mutex // held for a whole packet
	out       *bufio.Writer
	frames    *frameWriter // nil without compression
	buf       proto.Buffer
	running   bool // the server is owed, or would heed, packets of a run
	cancelled atomic.Bool
	// torn says that a write failed, so the server may hold half a packet.
	torn bool

	run    *core.Run
	zone   string
	upload *upload
	// doubtful says that the server may have closed the connection after an error.
	doubtful bool
	broken   atomic.Bool
}

func dial(ctx context.Context, config *Config, host string) (core.Link, error) {
	user, password, err := core.Login(ctx, &config.ServerConfig)
	if err != nil {
		return nil, fmt.Errorf("credentials: %w", err)
	}
	tcp, err := core.DialTCP(ctx, &config.ServerConfig, host)
	if err != nil {
		return nil, err
	}
	l := newLink(config, host, tcp)
	err = l.within(ctx, func() error {
		return l.handshake(proto.ClientHello{
			Name: l.clientName, Major: 1, ProtocolVersion: revision, Database: config.Database, User: user, Password: password,
		})
	})
	if err != nil {
		tcp.Close()
		return nil, err
	}
	return l, nil
}

func newLink(config *Config, host string, tcp net.Conn) *link {
	conn := tcp
	if config.TLS != nil {
		secure := config.TLS.Clone()
		if secure.ServerName == "" {
			secure.ServerName, _, _ = net.SplitHostPort(host)
		}
		conn = tls.Client(tcp, secure)
	}
	l := &link{tcp: tcp, socket: &socket{Conn: conn, readTimeout: config.ReadTimeout}}
	l.clientName = core.ClientName(&config.ServerConfig) + nameSuffix
	l.in, l.out = wire.NewReader(l.socket), bufio.NewWriterSize(l.socket, 16<<10)
	l.blocksIn, l.data.Revised, l.events.Revised = l.in, true, true
	if method := methods[core.Compression(&config.ServerConfig, host)]; method != compress.None {
		l.blocksIn = wire.NewReader(compress.NewReader(&frameGuard{in: l.in}))
		l.frames = &frameWriter{out: l.out, compressor: compress.NewWriter(compress.Level(config.CompressionLevel), method)}
	}
	return l
}

// within runs an exchange that ctx may break off.
func (l *link) within(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, l.Abort)
	err := exchange()
	if !stop() {
		return ctx.Err()
	}
	return err
}

func (l *link) handshake(hello proto.ClientHello) error {
	hello.Encode(&l.buf)
	if err := l.flush(); err != nil {
		return err
	}
	switch code := l.in.Byte(); {
	case l.in.Err() != nil:
		return fmt.Errorf("no answer to the native protocol's greeting (does this port speak HTTP, or need TLS?): %w", l.in.Err())
	case code == byte(proto.ServerCodeException):
		return l.readException()
	case code == 'H':
		return errors.New("this port speaks HTTP, not ClickHouse's native protocol; use an http:// DSN or the native port")
	case code != byte(proto.ServerCodeHello):
		return fmt.Errorf("this port does not speak ClickHouse's native protocol, or needs TLS: its answer begins with %#x", code)
	}
	l.in.Bytes() // the server's name
	major, minor, serverRevision := l.in.Uvarint(), l.in.Uvarint(), l.in.Uvarint()
	if l.in.Err() == nil && serverRevision < revision {
		return fmt.Errorf("ClickHouse %d.%d is too old; use 24.8 or later", major, minor)
	}
	l.serverZone = l.in.Text()
	l.in.Bytes()   // its display name
	l.in.Uvarint() // its patch version
	if l.in.Err() != nil {
		return l.in.Err()
	}
	l.buf.PutString("") // no quota key
	return l.flush()
}

// flush sends buf and all that is buffered.
func (l *link) flush() error {
	_, err := l.out.Write(l.buf.Buf)
	if l.buf.Reset(); err != nil {
		return err
	}
	return l.out.Flush()
}

func (l *link) Key(runID string) string    { return runID }
func (l *link) Profile() map[string]string { return nil }

func (l *link) Broken() bool { return l.broken.Load() || l.socket.stopped() }

func (l *link) Doubtful() bool { return l.doubtful || len(l.in.Buffered()) > 0 || core.Stirred(l.tcp) }

func (l *link) Ping(ctx context.Context) error {
	return l.within(ctx, func() error {
		proto.ClientCodePing.Encode(&l.buf)
		if err := l.flush(); err != nil {
			return err
		}
		if code := l.in.Byte(); code != byte(proto.ServerCodePong) {
			l.in.Corruptf("packet %d in answer to a ping", code)
		}
		l.doubtful = false
		return l.in.Err()
	})
}

// Interrupt implements [core.Interrupter]. Between two packets it does the link no harm.
func (l *link) Interrupt() {
	if l.writing.TryLock() {
		l.writing.Unlock()
	} else {
		l.broken.Store(true)
		l.socket.stopWrites()
	}
	l.socket.stopReads()
}

func (l *link) Abort() {
	l.broken.Store(true)
	l.tcp.Close()
}

func (l *link) Drain() bool {
	l.socket.resume()
	for l.run != nil && !l.broken.Load() {
		if piece, err := l.Next(); err == nil && piece.Block != nil {
			piece.Block.Recycle()
		}
	}
	if l.run == nil {
		return true
	}
	// Packets can no longer be told apart. The server closes its side once the run
	// has ended and it finds ours closed, but a proxy may do so sooner.
	l.cancelled.Store(true)
	l.writing.Lock()
	l.sendCancel()
	l.running = false
	l.writing.Unlock()
	if halves, ok := l.socket.Conn.(interface{ CloseWrite() error }); ok && halves.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, l.socket) // either way the link is spent
	}
	return false
}

func (l *link) Close() {
	_ = l.tcp.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)) // bounds TLS's farewell
	l.socket.Close()
}
