package native

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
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
