package chtest

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/internal/chtest/faultproxy"
)

// Server is a running ClickHouse. Addresses are host:port and survive [Server.Restart].
type Server struct {
	// NativeAddr leads to the native port through a relay that shields the server from resets.
	NativeAddr string
	// DirectNativeAddr skips the relay, for benchmarks. Closing a connection to it with data
	// unread aborts the server.
	DirectNativeAddr string
	HTTPAddr         string
	// User and Password are the account in the DSNs.
	User, Password string

	nativeURL, httpURL url.URL
	config             config

	mu      sync.Mutex
	dir     *scratchDir // nil for the user's own server, and after Stop
	relay   *faultproxy.Proxy
	ports   ports
	process *process // nil while killed
}

// Start starts a server outside a test. The caller stops it.
func Start(options ...Option) (*Server, error) {
	s := &Server{User: UserDefault, config: newConfig(options)}
	if err := s.start(); err != nil {
		s.Stop()
		return nil, fmt.Errorf("chtest: start a server: %w", err)
	}
	return s, nil
}

func (s *Server) start() (err error) {
	if s.dir, err = newScratchDir(); err != nil {
		return err
	}
	if err := s.config.write(s.dir.path); err != nil {
		return err
	}
	if s.process, s.ports, err = startProcess(s.dir, s.config.timeZone, ports{native: "0", http: "0"}); err != nil {
		return err
	}
	s.DirectNativeAddr = net.JoinHostPort(loopback, s.ports.native)
	s.HTTPAddr = net.JoinHostPort(loopback, s.ports.http)
	if s.relay, err = faultproxy.Start(s.DirectNativeAddr); err != nil {
		return err
	}
	s.NativeAddr = s.relay.Addr()
	s.nativeURL = url.URL{Scheme: "clickhouse", User: url.User(s.User), Host: s.NativeAddr, Path: "/default"}
	s.httpURL = url.URL{Scheme: "http", User: url.User(s.User), Host: s.HTTPAddr, Path: "/default"}
	return nil
}

// NativeDSN returns a DSN for [Server.NativeAddr].
func (s *Server) NativeDSN() string { return s.nativeURL.String() }

// HTTPDSN returns a DSN for [Server.HTTPAddr].
func (s *Server) HTTPDSN() string { return s.httpURL.String() }

// Kill ends the server with SIGKILL and keeps its data. Dials are refused until [Server.Restart].
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
}

// Restart kills the server if it runs, and starts it again with the same addresses and data.
// Only system.query_log starts afresh.
func (s *Server) Restart() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == nil {
		return errors.New("chtest: cannot restart a server that was stopped, or that the user runs")
	}
	s.kill()
	if s.process, _, err = startProcess(s.dir, s.config.timeZone, s.ports); err != nil {
		return fmt.Errorf("chtest: restart the server: %w", err)
	}
	return s.relay.Accept()
}

// Stop ends the server and removes its files. It may be repeated, and leaves the user's own server alone.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
	if s.relay != nil {
		s.relay.Close()
	}
	if s.dir != nil {
		s.dir.remove()
		s.dir = nil
	}
}

func (s *Server) kill() {
	if s.process != nil {
		s.process.kill()
		s.process = nil
	}
	if s.relay != nil {
		s.relay.Refuse()
		s.relay.CloseConns()
	}
}

// crash returns an error with the server's output if it ended without being told to.
func (s *Server) crash() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process == nil {
		return nil
	}
	return s.process.exitError()
}
