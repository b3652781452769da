package libchdb

import "sync"

// Conn is one session of the engine. It runs one statement at a time: calls on it, and on its
// open [Stream] or [Insert], wait for each other. Close too waits and does not interrupt.
type Conn struct {
	mu     sync.Mutex
	handle *connHandle // nil once closed
	active releaser    // the open stream or insert, if any
}

// releaser is a stream or an insert. release frees it and is called with the connection locked.
type releaser interface{ release() }

// Connect opens a session, starting the engine if this is the process's only one. args are options
// of clickhouse-local such as "--path=DIR", without the program name.
func Connect(args []string) (*Conn, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	handle := lib.connect(commandLine(args))
	if handle == nil {
		return nil, ErrConnect
	}
	return &Conn{handle: handle}, nil
}

// Query runs sql to its end and returns the whole output in the given format. params holds the
// values of {name:Type} placeholders, escaped as in TSV.
func (c *Conn) Query(sql, format string, params map[string]string) (*Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ready(); err != nil {
		return nil, err
	}
	return newResult(lib.query.call(*c.handle, sql, format, params))
}

// Close ends the session, and with it an open stream or insert. Closing the process's last
// session shuts the engine down.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.handle == nil {
		return
	}
	if c.active != nil {
		c.releaseActive()
	}
	lib.closeConn(c.handle)
	c.handle = nil
}

func (c *Conn) ready() error {
	switch {
	case c.handle == nil:
		return ErrClosed
	case c.active != nil:
		return ErrBusy
	}
	return nil
}

// closeActive frees r unless that has happened already.
func (c *Conn) closeActive(r releaser) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active == r {
		c.releaseActive()
	}
}

func (c *Conn) releaseActive() {
	c.active.release()
	c.active = nil
}
