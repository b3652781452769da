package core

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// DialTimeout bounds connecting to one host.
func DialTimeout(config *engine.ServerConfig) time.Duration {
	return cmp.Or(config.DialTimeout, 30*time.Second)
}

// DialTCP opens the connection under TLS or HTTP. Go's dialer turns TCP
// keep-alive on.
func DialTCP(ctx context.Context, config *engine.ServerConfig, address string) (net.Conn, error) {
	if config.Dial != nil {
		return config.Dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Login returns the credentials for the next connection or request.
func Login(ctx context.Context, config *engine.ServerConfig) (user, password string, err error) {
	user, password = config.User, string(config.Password)
	if config.Credentials != nil {
		user, password, err = config.Credentials(ctx)
	}
	if user == "" {
		user = "default"
	}
	return user, password, err
}

// Compression returns the method for one host. On loopback, compressing costs
// more time than it saves.
func Compression(config *engine.ServerConfig, address string) string {
	if config.Compression != "" {
		return config.Compression
	}
	host, _, _ := net.SplitHostPort(address)
	if ip, err := netip.ParseAddr(host); strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback() {
		return "none"
	}
	return "lz4"
}

// ClientName is how the server's logs name this client.
func ClientName(config *engine.ServerConfig) string {
	return strings.TrimSpace(config.Product + " arrowhouse")
}
