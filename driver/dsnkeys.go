package driver

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// ignoredKeys are clickhouse-go's, for things that database/sql or this driver decide.
var ignoredKeys = []string{
	"debug", "block_buffer_size", "max_compression_buffer", "max_open_conns", "max_idle_conns", "conn_max_lifetime",
}

// flagKeys need no value.
var flagKeys = []string{"secure", "skip_verify", "compress", "confined", "debug"}

var keyForm = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

func isKey(text string) bool { return keyForm.MatchString(text) }

var strategies = map[string]engine.StrategyE{
	"in_order": engine.StrategyInOrder, "round_robin": engine.StrategyRoundRobin, "random": engine.StrategyRandom,
}

func (p *dsnParser) parseQuery(query string) error {
	seen := map[string]string{}
	var previous string
	for pair := range strings.SplitSeq(query, "&") {
		if pair = strings.TrimPrefix(pair, "amp;"); pair == "" { // as pasted from XML
			continue
		}
		rawKey, rawValue, hasValue := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(rawKey)
		value, valueErr := url.QueryUnescape(rawValue)
		key = strings.TrimSpace(key)
		switch earlier, repeated := seen[key]; {
		case previous == "password" && !hasValue && !slices.Contains(flagKeys, key), keyErr != nil, !isKey(key):
			return errors.New("a key is malformed; a value that holds & or % must be percent-encoded")
		case key != "password" && strings.EqualFold(key, "password"): // as a setting it would reach the server's logs
			return errors.New("write the key password in lower case")
		case valueErr != nil:
			return fmt.Errorf("%s: a %% in the value must be written %%25", key)
		case repeated && earlier != value:
			return fmt.Errorf("%s is given twice, with different values", key)
		case repeated:
			continue
		}
		if err := p.set(key, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		seen[key], previous = value, key
	}
	return nil
}

// set quotes no value in an error: after a mistyped separator, it holds the keys
// that follow, and so perhaps the password.
func (p *dsnParser) set(key, value string) (err error) {
	switch key {
	case "username", "user":
		p.User = value
	case "password":
		p.Password = engine.Secret(value)
	case "database":
		p.Database = value
	case "hosts":
		listed := p.Hosts
		p.Hosts = nil
		p.addHosts(value)
		p.Hosts = append(p.Hosts, listed...)
	case "alt_hosts":
		p.addHosts(value)
	case "connection_open_strategy":
		var known bool
		if p.Strategy, known = strategies[value]; !known {
			err = errors.New("it is not in_order, round_robin or random")
		}
	case "dial_timeout":
		p.DialTimeout, err = parseDuration(value)
	case "read_timeout":
		p.ReadTimeout, err = parseDuration(value)
	case "compress":
		err = p.setCompression(value)
	case "compress_level":
		if p.CompressionLevel, err = strconv.Atoi(value); err != nil {
			err = errors.New("it is not a whole number")
		}
		p.CompressionLevel = max(p.CompressionLevel, 0) // -1 is zlib's name for the default
	case "client_info_product":
		p.Product = strings.ReplaceAll(value, ",", " ")
	case "confined":
		p.Confined, err = parseFlag(value)
	case "http_path":
		p.HTTP.Path = value
	case "http_proxy":
		err = p.setProxy(value)
	default:
		return p.setOther(key, value)
	}
	return err
}

func (p *dsnParser) setOther(key, value string) error {
	if known, err := p.security.set(key, value); known || slices.Contains(ignoredKeys, key) {
		return err
	}
	if engine.OwnsSetting(key) {
		return errors.New("the driver sets this itself")
	}
	if p.Settings == nil {
		p.Settings = map[string]string{}
	}
	switch strings.ToLower(value) { // as in clickhouse-go; numeric settings refuse the words
	case "true":
		value = "1"
	case "false":
		value = "0"
	}
	p.Settings[key] = value
	return nil
}

func (p *dsnParser) setCompression(value string) error {
	value = strings.ToLower(value)
	switch on, err := parseFlag(value); {
	case err == nil && on:
		p.Compression = "lz4"
	case err == nil:
		p.Compression = "none"
	case value == "none", value == "lz4", value == "lz4hc", value == "zstd":
		p.Compression = value
	case value != "gzip" && value != "deflate" && value != "br":
		return errors.New("it is not none, lz4, lz4hc, zstd, gzip, deflate or br")
	case p.Protocol == HTTP: // clickhouse-go takes these in a native DSN too, which then keeps its default
		p.Compression = value
	}
	return nil
}

func (p *dsnParser) setProxy(value string) error {
	proxy, err := url.Parse(value)
	if err != nil || proxy.Host == "" {
		return errors.New("it is not a URL such as http://host:3128") // the value may hold a password
	}
	p.HTTP.Proxy = http.ProxyURL(proxy)
	return nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, errors.New("it is not a duration with a unit, such as 10s or 500ms")
	}
	return d, nil
}

// parseFlag takes a key without a value for true.
func parseFlag(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if value != "" && err != nil {
		return false, errors.New("it is not true or false")
	}
	return on || value == "", nil
}
