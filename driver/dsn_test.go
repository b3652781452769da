package driver_test

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrowhouse-go/arrowhouse/driver"
	"github.com/arrowhouse-go/arrowhouse/driver/internal/registry"
	ch "github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

// spellConfig lists the fields that are set.
func spellConfig(c driver.Config) string {
	text := c.String()
	add := func(name string, value any) {
		if s := fmt.Sprint(value); s != "" && s != "0" && s != "0s" && s != "false" && s != "map[]" {
			text += " " + name + "=" + s
		}
	}
	add("user", c.User)
	add("password", string(c.Password))
	add("strategy", c.Strategy)
	add("dial", c.DialTimeout)
	add("read", c.ReadTimeout)
	add("compress", c.Compression)
	add("level", c.CompressionLevel)
	add("product", c.Product)
	add("confined", c.Confined)
	add("path", c.HTTP.Path)
	add("settings", c.Settings)
	if c.TLS != nil {
		add("tls", true)
		add("insecure", c.TLS.InsecureSkipVerify)
		add("name", c.TLS.ServerName)
	}
	if c.HTTP.Proxy != nil {
		proxy, _ := c.HTTP.Proxy(nil)
		add("proxy", proxy)
	}
	return text
}

var goodDSNs = map[string]string{
	"clickhouse://h": "clickhouse://h:9000/",
	"tcp://h?secure": "clickhouse://h:9440/ tls=true",
	"http://h/db":    "http://h:8123/db",
	"https://h":      "https://h:8443/ tls=true",
	"tcp://u:p@a:1,b,[::1],[fe80::2%25e]:2/db": "clickhouse://a:1,b:9000,[::1]:9000,[fe80::2%e]:2/db user=u password=p",
	"tcp://u%40x:p%2F%3F%23+:@@h/d%20b":        "clickhouse://h:9000/d b user=u@x password=p/?#+:@",

	"tcp://u:p@h/a?username=v&password=q%26@+&database=b":                  "clickhouse://h:9000/b user=v password=q&@ ",
	"tcp://b?alt_hosts=c:3&hosts=%20a,,":                                   "clickhouse://a:9000,b:9000,c:3/",
	"tcp://h?hosts=&connection_open_strategy=round_robin":                  "clickhouse://h:9000/ strategy=1",
	"tcp://h?connection_open_strategy=random&confined=1":                   "clickhouse://h:9000/ strategy=2 confined=true",
	"tcp://h?dial_timeout=200ms&read_timeout=1m":                           "clickhouse://h:9000/ dial=200ms read=1m0s",
	"tcp://h?secure=true&skip_verify&tls_server_name=%20n":                 "clickhouse://h:9440/ tls=true insecure=true name=n",
	"tcp://h?secure=false&skip_verify=true":                                "clickhouse://h:9000/",
	"tcp://h?compress=true&compress_level=5":                               "clickhouse://h:9000/ compress=lz4 level=5",
	"tcp://h?compress=0":                                                   "clickhouse://h:9000/ compress=none",
	"tcp://h?compress=ZSTD&compress_level=-1":                              "clickhouse://h:9000/ compress=zstd",
	"tcp://h?client_info_product=app/1.0,lib/2":                            "clickhouse://h:9000/ product=app/1.0 lib/2",
	"https://h?secure=true&compress=br&http_path=/ch":                      "https://h:8443/ compress=br path=/ch tls=true",
	"http://h?http_proxy=http%3A%2F%2Fp%3A3128":                            "http://h:8123/ proxy=http://p:3128",
	"tcp://h?debug=true&block_buffer_size=9&max_compression_buffer=1":      "clickhouse://h:9000/",
	"tcp://h?max_open_conns=-1&max_idle_conns=0&conn_max_lifetime=1h":      "clickhouse://h:9000/",
	"tcp://h?max_threads=True&final=false&log_comment=a:b%3BC&final=false": "clickhouse://h:9000/ settings=map[final:0 log_comment:a:b;C max_threads:1]",

	"\uFEFF \"ClickHouse://h:1/db/\"\r\n":         "clickhouse://h:1/db",
	"'tcp://a, b/?'":                              "clickhouse://a:9000,b:9000/",
	"jdbc:clickhouse:https://h/db?user=u":         "https://h:8443/db user=u tls=true",
	"tcp://h?password=p&amp;max_threads=1&&debug": "clickhouse://h:9000/ password=p settings=map[max_threads:1]",
	"embedded:":         "embedded:",
	"embedded::memory:": "embedded:",
	"embedded:///var/my data%20?max_threads=1": "embedded:/var/my data%20 settings=map[max_threads:1]",
	`embedded:C:\data`:                         `embedded:C:\data`,
}

func TestParseDSN(t *testing.T) {
	for dsn, want := range goodDSNs {
		config, err := driver.ParseDSN(dsn)
		if got := spellConfig(config); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", dsn, got, err, want)
		}
	}
	home, err := os.UserHomeDir()
	ch.Must(t, err)
	config, err := driver.ParseDSN("embedded:~/data")
	ch.Must(t, err)
	ch.Equal(t, config.Dir, filepath.Join(home, "data"))
}

// badDSNs maps a DSN to what its error must mention. Passwords hold s3c and r3t.
var badDSNs = map[string]string{
	"": "empty", "h:9000": "no scheme", "u:s3cr3t@h": "no scheme", "mysql://u:s3cr3t@h": "mysql", "tcp:h": "//",
	"host=h password=s3c://r3t": "scheme", "tcp://": "no host", "tcp://u:s3cr3t": "port", "tcp://h:0": "port",
	"tcp://h:70000": "port", "tcp://::1": "IPv6", "embedded:dir?password=s3cr3t": "password",

	"tcp://u:s3c/r3t@h": "percent", "tcp://u:s3c#r3t@h": "percent", "tcp://u:s3c?r3t@h": "percent",
	"tcp://u:s3c%r3t@h": "percent", "tcp://u:1?s3c=r3t@h": "percent", "tcp://u:p?s3c=%r3t@h": "percent",
	"tcp://u:p?dial_timeout=s3c&r3t=@h": "percent", "tcp://h?password=s3c&r3t": "percent",
	"tcp://h?password=s3c%r3t": "password", "tcp://h?password=s3c&r3t!=1": "percent",
	"tcp://h?dial_timeout=1s;password=s3cr3t": "dial_timeout", "tcp://h?secure=true?password=s3cr3t": "secure",
	"tcp://h?compress=lz4;password=s3cr3t": "compress", "tcp://h?Password=s3cr3t": "password",

	"tcp://h?dial_timeout=10": "dial_timeout", "tcp://h?read_timeout=-1s": "read_timeout", "tcp://h?secure=ture": "secure",
	"tcp://h?skip_verify=ture": "skip_verify", "tcp://h?compress=zip": "compress", "tcp://h?compress_level=x": "compress_level",
	"tcp://h?connection_open_strategy=x": "connection_open_strategy", "http://h?secure=true": "secure",
	"https://h?secure=false": "secure", "tcp://h?tls_server_name=n": "secure", "https://h?tls_ca_file=absent": "tls_ca_file",
	"https://h?tls_cert_file=absent": "tls_key_file", "http://h?http_proxy=u:s3cr3t": "http_proxy",
	"tcp://h?query_id=1": "query_id", "tcp://h?param_x=1": "param_x", "tcp://h?database=a&database=b": "twice",
	"embedded:?database=d": "database",
}

func TestBadDSNFailsInOpen(t *testing.T) {
	for dsn, word := range badDSNs {
		_, err := sql.Open(driver.Name, dsn)
		if text := fmt.Sprint(err); err == nil || !strings.Contains(text, word) || strings.Contains(text, "s3c") || strings.Contains(text, "r3t") {
			t.Errorf("%q: got %v, want an error that mentions %q and no password", dsn, err, word)
		}
	}
}

func TestMissingEmbeddedImport(t *testing.T) {
	linked := registry.NewEmbedded
	defer func() { registry.NewEmbedded = linked }()
	registry.NewEmbedded = nil
	_, err := sql.Open(driver.Name, "embedded:")
	ch.Fails(t, err, nil, `import _ "github.com/arrowhouse-go/arrowhouse/driver/embedded"`)
}

func TestSettingsOfDSN(t *testing.T) {
	ch.EachEngine(t, func(t *testing.T, e ch.Engine) {
		ch.Equal(t, ch.Get[string](t, e.Open(t, "log_comment=it%27s+a%26b", "final=True"), "SELECT getSetting('log_comment')"), "it's a&b")
		ch.Fails(t, e.Open(t, "max_treads=1").Ping(), nil, "max_treads")
		ch.Must(t, e.Open(t, "readonly=1").Ping())
		if e.Server != nil {
			ch.Must(t, e.Open(t, "compress=gzip").Ping())
		}
	})
}

func FuzzParseDSN(f *testing.F) {
	for _, dsns := range []map[string]string{goodDSNs, badDSNs} {
		for dsn := range dsns {
			f.Add(dsn)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "_file") || strings.Contains(text, "Zq9") {
			t.Skip() // such a DSN opens files, or holds the mark
		}
		config, _ := driver.ParseDSN(text)
		for _, host := range config.Hosts {
			if _, _, err := net.SplitHostPort(host); err != nil {
				t.Errorf("%q: %v", text, err)
			}
		}
		config, err := driver.ParseDSN("tcp://" + url.UserPassword("u", text).String() + "@h/db")
		if err != nil || string(config.Password) != text {
			t.Errorf("the escaped password %q became %q, %v", text, string(config.Password), err)
		}
		if _, err = driver.ParseDSN("tcp://u:Zq9" + text + "Zq9@h/db"); err != nil && strings.Contains(err.Error(), "Zq9") {
			t.Errorf("the error shows the unescaped password %q: %v", text, err)
		}
	})
}
