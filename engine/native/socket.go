package native

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/compress"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

var errInterrupted = errors.New("the connection was interrupted")

// socket adds the read timeout and interruption to a connection.
type socket struct {
	net.Conn
	readTimeout time.Duration
	written     uint64

	mu            sync.Mutex // orders the setting of deadlines
	readsStopped  bool
	writesStopped bool
	uploading     bool // the server has a right to be silent
}

func (s *socket) Read(p []byte) (int, error) {
	if s.readTimeout == 0 {
		return s.Conn.Read(p)
	}
	for {
		s.mu.Lock()
		interrupted, uploading := s.readsStopped, s.uploading
		if !interrupted {
			_ = s.SetReadDeadline(time.Now().Add(s.readTimeout)) // a failure shows in Read
		}
		s.mu.Unlock()
		if interrupted {
			return 0, errInterrupted
		}
		n, err := s.Conn.Read(p)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if !uploading {
			return 0, core.ReadTimeoutError(s.readTimeout)
		}
	}
}

func (s *socket) Write(p []byte) (done int, err error) {
	for done < len(p) && err == nil {
		step := p[done:]
		if s.readTimeout > 0 { // a server that takes nothing is silent too, but a slow one is not
			step = step[:min(len(step), 64<<10)]
			s.mu.Lock()
			if !s.writesStopped {
				_ = s.SetWriteDeadline(time.Now().Add(s.readTimeout)) // a failure shows in Write
			}
			s.mu.Unlock()
		}
		var n int
		n, err = s.Conn.Write(step)
		done += n
	}
	s.written += uint64(done)
	return done, err
}

func (s *socket) setUploading(uploading bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploading = uploading
}

// stopReads makes all reads fail, until resume.
func (s *socket) stopReads() { s.stop(&s.readsStopped, s.SetReadDeadline) }

func (s *socket) stopWrites() { s.stop(&s.writesStopped, s.SetWriteDeadline) }

func (s *socket) stop(flag *bool, setDeadline func(time.Time) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *flag = true; setDeadline(time.Unix(1, 0)) != nil {
		s.Close() // a custom dialer's connection may have no deadlines
	}
}

func (s *socket) stopped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readsStopped
}

func (s *socket) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readsStopped, s.writesStopped = false, false
	_ = s.SetDeadline(time.Time{}) // a failure shows in the next call
}

// A compressed frame has a checksum, a method, and its two sizes.
const (
	frameHeaderSize = 16 + 1 + 4 + 4
	frameSize       = 1 << 20 // what servers send, and we too
	maxFrameSize    = 16 << 20
)

// frameGuard checks each frame's sizes before the decompressor allocates for them.
type frameGuard struct {
	in     *wire.Reader
	header []byte // not yet passed on
	body   int
}

func (g *frameGuard) Read(p []byte) (int, error) {
	if len(g.header) == 0 && g.body == 0 {
		header := g.in.Take(frameHeaderSize)
		if g.in.Err() == nil {
			const counted = 9 // the method and sizes count as compressed bytes
			g.body = g.in.Within(uint64(binary.LittleEndian.Uint32(header[17:])-counted), "bytes in a compressed frame", maxFrameSize)
			g.in.Within(uint64(binary.LittleEndian.Uint32(header[21:])), "bytes in a decompressed frame", maxFrameSize)
		}
		if g.in.Err() != nil {
			return 0, g.in.Err()
		}
		g.header = header
	}
	if len(g.header) > 0 {
		n := copy(p, g.header)
		g.header = g.header[n:]
		return n, nil
	}
	n, err := g.in.Read(p[:min(len(p), g.body)])
	g.body -= n
	return n, err
}

// frameWriter compresses what is written to it, a frame at a time.
type frameWriter struct {
	out        io.Writer
	compressor *compress.Writer
	pending    []byte
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), frameSize-len(w.pending))
		if w.pending, rest = append(w.pending, rest[:n]...), rest[n:]; len(w.pending) == frameSize {
			if err := w.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *frameWriter) flush() error {
	if len(w.pending) == 0 {
		return nil
	}
	err := w.compressor.Compress(w.pending)
	if w.pending = w.pending[:0]; err == nil {
		_, err = w.out.Write(w.compressor.Data)
	}
	return err
}
