package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/killer"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// instance is ClickHouse in this process. The library allows one.
type instance struct {
	dir string // empty for scratch databases
	// temp holds the configuration, and the scratch databases.
	temp string
	args []string
	zone string
	// anchor keeps ClickHouse, and with it all that is in memory, alive while
	// no other connection is open.
	anchor *libchdb.Conn
	leases int
	// engines counts those that use the instance and are not closed. Without
	// any, it is only waiting for its last runs, and gone is about to be closed.
	engines int
	gone    chan struct{}
	// callsServers says that a table, view or function may read from a server.
	callsServers atomic.Bool
}

var (
	instanceMu sync.Mutex
	current    *instance
)

// lease is one engine's use of the instance.
type lease struct {
	dir      string
	database string
	instance *instance // nil until first use
	closed   bool      // its engine is, although links may still be open
}

// newLink returns a link that is yet to connect. It has a lease of its own: were
// the instance given up under it, the library would refuse every other directory.
func (l *lease) newLink(ctx context.Context) (*link, error) {
	instanceMu.Lock()
	defer instanceMu.Unlock()
	instance, err := l.begin(ctx)
	if err != nil {
		return nil, err
	}
	instance.leases++
	return &link{instance: instance, database: l.database}, nil
}

// begin starts or joins the instance, once. It needs instanceMu.
func (l *lease) begin(ctx context.Context) (*instance, error) {
	if l.instance != nil {
		return l.instance, nil
	}
	if err := libchdb.Load(); err != nil {
		return nil, err
	}
	dir, err := canonical(l.dir)
	if err != nil {
		return nil, err
	}
	if current != nil && current.dir != dir && current.engines == 0 {
		current.awaitEnd(ctx)
	}
	if l.instance != nil { // another link has begun during the wait
		return l.instance, nil
	}
	if current == nil {
		if current, err = startInstance(dir); err != nil {
			return nil, err
		}
	} else if current.dir != dir {
		return nil, fmt.Errorf("this process already has %s open, and ClickHouse allows one at a time; "+
			"close every sql.DB on it before opening %s", describe(current.dir), describe(dir))
	}
	current.leases++
	if dir == "" {
		name := "scratch_" + strings.ToLower(rand.Text())
		if _, err := query(current.anchor, "CREATE DATABASE "+name); err != nil {
			current.leave()
			return nil, err
		}
		l.database = name
	}
	if l.instance = current; !l.closed {
		current.engines++
	}
	return current, nil
}

// awaitEnd gives the runs of closed engines the time that a kill may take. It
// needs instanceMu, and lets go of it meanwhile.
func (i *instance) awaitEnd(ctx context.Context) {
	instanceMu.Unlock()
	defer instanceMu.Lock()
	select {
	case <-i.gone:
	case <-ctx.Done():
	case <-time.After(killer.Timeout):
	}
}

// close notes that the engine is closed. The lease ends with its last link.
func (l *lease) close() {
	instanceMu.Lock()
	defer instanceMu.Unlock()
	if l.instance != nil && !l.closed {
		l.instance.engines--
	}
	l.closed = true
}

func (l *lease) end() {
	instanceMu.Lock()
	defer instanceMu.Unlock()
	if l.instance == nil {
		return
	}
	if l.dir == "" && l.instance.leases > 1 {
		// What a failure leaves behind goes with the instance's folder.
		_, _ = query(l.instance.anchor, "DROP DATABASE IF EXISTS "+sqltext.QuoteName(l.database)+" SYNC")
	}
	l.instance.leave()
	l.instance = nil
}

func (i *instance) leave() {
	if i.leases--; i.leases == 0 {
		i.anchor.Close()
		os.RemoveAll(i.temp)
		current = nil
		close(i.gone)
	}
}

func describe(dir string) string {
	if dir == "" {
		return "a scratch database (embedded:)"
	}
	return "the directory " + dir
}

// canonical gives a directory one spelling, since the library compares text.
func canonical(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func startInstance(dir string) (_ *instance, err error) {
	i := &instance{dir: dir, gone: make(chan struct{})}
	if i.temp, err = os.MkdirTemp("", "arrowhouse-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(i.temp)
		}
	}()
	// Without a file of ours, the library would read any ./config.xml.
	config := filepath.Join(i.temp, "config.xml")
	if err := os.WriteFile(config, []byte("<clickhouse/>\n"), 0o600); err != nil {
		return nil, err
	}
	path := dir
	if path == "" {
		path = filepath.Join(i.temp, "data")
	}
	i.args = []string{"--config-file=" + config, "--path=" + path}
	if i.anchor, err = libchdb.Connect(i.args); errors.Is(err, libchdb.ErrConnect) {
		return nil, fmt.Errorf("cannot open %s: it is locked by another process, or unreadable; "+
			"stop that process or choose another directory: %w", path, err)
	} else if err != nil {
		return nil, err
	}
	// Reading that table signals every thread, which crashes the Go runtime.
	zone, err := query(i.anchor, "DETACH TABLE IF EXISTS system.stack_trace; SELECT timezone()")
	if err == nil && dir != "" {
		count, failure := query(i.anchor, storedRemoteCalls)
		i.callsServers.Store(failure != nil || count != "0\n")
	}
	if err != nil {
		i.anchor.Close()
		return nil, err
	}
	i.zone = strings.TrimSpace(zone)
	return i, nil
}

// query runs a short statement of the engine's own.
func query(conn *libchdb.Conn, sql string) (string, error) {
	result, err := conn.Query(sql, "TSVRaw", nil)
	if err != nil {
		return "", translate(err)
	}
	defer result.Close()
	return string(result.Bytes()), nil
}
