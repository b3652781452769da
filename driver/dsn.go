package driver

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

const schemes = `"clickhouse://", "tcp://", "http://", "https://" or "embedded:"`

// ParseDSN reads a DSN. An error names the key at fault, and never shows a password.
func ParseDSN(dsn string) (Config, error) {
	var p dsnParser
	if err := p.parse(trimPasted(dsn)); err != nil {
		return Config{}, fmt.Errorf("DSN: %w", err)
	}
	return p.Config, nil
}

// trimPasted drops what files, shells and JDBC leave around a value.
func trimPasted(dsn string) string {
	dsn = strings.TrimSpace(strings.TrimPrefix(dsn, "\uFEFF"))
	if last := len(dsn) - 1; last > 0 && dsn[0] == dsn[last] && (dsn[0] == '"' || dsn[0] == '\'') {
		dsn = dsn[1:last]
	}
	if rest, ok := strings.CutPrefix(dsn, "jdbc:clickhouse:"); ok && strings.HasPrefix(rest, "http") {
		dsn = rest
	}
	return dsn
}

type dsnParser struct {
	Config
	security
}

func (p *dsnParser) parse(dsn string) error {
	if dsn == "" {
		return errors.New("it is empty; begin it with " + schemes)
	}
	scheme, rest, _ := strings.Cut(dsn, ":")
	switch scheme = strings.ToLower(scheme); scheme {
	case "embedded":
		return p.parseEmbedded(rest)
	case "http", "https":
		p.Protocol = HTTP
	case "clickhouse", "tcp":
	default:
		if !strings.HasPrefix(rest, "//") || !isKey(scheme) { // what precedes the colon may be anything
			return errors.New("it has no scheme; begin it with " + schemes)
		}
		return fmt.Errorf("the scheme %.20q is unknown; begin it with %s", scheme, schemes)
	}
	rest, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return fmt.Errorf("// must follow %s", scheme+":")
	}
	query, err := p.parseLocation(rest)
	if err == nil {
		err = p.parseQuery(query)
	}
	if err == nil {
		p.TLS, err = p.tlsConfig(scheme)
	}
	if err != nil {
		return err
	}
	return p.completeHosts()
}

var errEscaping = errors.New("a user, password or database that holds any of % / ? # @ must be percent-encoded, as must # and @ in a setting")

// parseLocation reads user:password@hosts/database and returns the query.
func (p *dsnParser) parseLocation(rest string) (query string, err error) {
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		end = len(rest)
	}
	authority := rest[:end]
	path, query, _ := strings.Cut(rest[end:], "?")
	if strings.Contains(path, "@") || strings.Contains(rest, "#") {
		return "", errEscaping // part of the password would be taken for a host, and shown in errors
	}
	for pair := range strings.SplitSeq(query, "&") {
		// So would one that holds a ?, and whose @ therefore stands in the query.
		key, _, _ := strings.Cut(pair, "=")
		if strings.Contains(key, "@") || strings.Contains(pair, "@") && path == "" && strings.Contains(authority, ":") && !mayHoldAt(key) {
			return "", errEscaping
		}
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		authority = authority[at+1:]
		if p.User, err = url.PathUnescape(user); err == nil {
			password, err = url.PathUnescape(password)
		}
		p.Password = engine.Secret(password)
	}
	if err == nil {
		p.Database, err = url.PathUnescape(strings.Trim(path, "/"))
	}
	if err != nil {
		return "", errEscaping
	}
	p.addHosts(authority)
	return query, nil
}

func mayHoldAt(key string) bool {
	return key == "password" || key == "username" || key == "user" || key == "http_proxy"
}

func (p *dsnParser) addHosts(list string) {
	for host := range strings.SplitSeq(list, ",") {
		if host = strings.TrimSpace(host); host != "" {
			p.Hosts = append(p.Hosts, host)
		}
	}
}

// completeHosts adds the default port. Its errors do not quote a host, which
// in a mistyped DSN may be a password.
func (p *dsnParser) completeHosts() error {
	if len(p.Hosts) == 0 {
		return errors.New("it names no host")
	}
	ports := map[Protocol][2]string{Native: {"9000", "9440"}, HTTP: {"8123", "8443"}}[p.Protocol]
	defaultPort := ports[0]
	if p.TLS != nil {
		defaultPort = ports[1]
	}
	for i, address := range p.Hosts {
		if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
			address += ":" + defaultPort
		}
		host, port, err := net.SplitHostPort(strings.Replace(address, "%25", "%", 1))
		if err != nil || host == "" || strings.ContainsAny(host, " \t\r\n") {
			return fmt.Errorf("host %d is not of the form name:port or [IPv6]:port", i+1)
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return fmt.Errorf("the port of host %d is not a number from 1 to 65535", i+1)
		}
		p.Hosts[i] = net.JoinHostPort(host, port)
	}
	return nil
}

// parseEmbedded takes the directory as it is typed, with no percent-decoding.
func (p *dsnParser) parseEmbedded(rest string) error {
	p.Protocol = Embedded
	dir, query, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "?")
	if p.Dir = strings.TrimSpace(dir); p.Dir == ":memory:" || p.Dir == "memory:" {
		p.Dir = "" // as SQLite and chDB spell a scratch database
	}
	if p.Dir == "~" || strings.HasPrefix(p.Dir, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		p.Dir = filepath.Join(home, p.Dir[1:])
	}
	if err := p.parseQuery(query); err != nil {
		return err
	}
	if p.User != "" || p.Password != "" {
		return errors.New("username, password: the embedded engine has no users, so they would protect nothing")
	}
	return nil
}
