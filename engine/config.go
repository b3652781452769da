package engine

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// Config is what each of this module's engines can be told.
type Config struct {
	// Database is the current database of a new session.
	Database string
	// Settings apply to every run, unless the session or request overrides them.
	Settings map[string]string
	// OnKillError hears of a run that could not be stopped. Nil logs through slog.
	OnKillError func(runID string, err error)
	// OnWatch receives the progress of runs passed to [ObservationI.Watch].
	OnWatch func(runID string, progress runstream.Progress)
}

// ServerConfig says how to reach ClickHouse over a network.
type ServerConfig struct {
	// Hosts are host:port addresses of servers that can stand in for each other.
	Hosts    []string
	Strategy StrategyE

	User     string
	Password Secret
	// Credentials replaces User and Password. It is called for each new native
	// connection and each HTTP request.
	Credentials func(ctx context.Context) (user, password string, err error)

	// TLS turns encryption on.
	TLS *tls.Config
	// Dial replaces the TCP dialer. TLS is layered on top of what it returns.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// DialTimeout bounds connecting to one host, login included. Zero is 30 seconds.
	DialTimeout time.Duration
	// ReadTimeout bounds how long the server may stay silent. Zero is for ever.
	ReadTimeout time.Duration

	// Compression is none, lz4, lz4hc or zstd, and on HTTP also gzip, deflate
	// or br. Empty is lz4, and none for a loopback address.
	Compression      string
	CompressionLevel int

	// Product names the application in the server's logs.
	Product string
	// Confined clears the servers for [SensitivityConfined] requests.
	Confined bool
}

// StrategyE is the order in which new connections try the hosts.
type StrategyE uint8

// The strategies.
const (
	StrategyInOrder StrategyE = iota
	StrategyRoundRobin
	StrategyRandom
)

// Secret is a string that does not show when it is printed or logged.
type Secret string

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "***") }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte("***"), nil }
