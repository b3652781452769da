package libchdb

// Stream is a query whose output is pulled in chunks. It occupies its connection until Close.
type Stream struct {
	conn    *Conn
	handle  resultHandle
	fetched bool
}

// StreamQuery starts a query; its arguments are those of [Conn.Query]. The engine streams only
// SELECT statements.
func (c *Conn) StreamQuery(sql, format string, params map[string]string) (*Stream, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ready(); err != nil {
		return nil, err
	}
	handle := lib.streamQuery.call(*c.handle, sql, format, params)
	if err := consumeFailure(handle); err != nil {
		return nil, err
	}
	s := &Stream{conn: c, handle: handle}
	c.active = s
	return s, nil
}

// Fetch waits for the next chunk. A chunk without bytes marks the end, and must be closed like
// any other.
func (s *Stream) Fetch() (*Result, error) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if s.conn.active != s {
		return nil, ErrClosed
	}
	s.fetched = true
	return newResult(lib.fetch(*s.conn.handle, s.handle))
}

// Close cancels the query if it still runs, waits for it to stop, and frees the connection.
// Only KILL QUERY cuts that wait short. Chunks already fetched stay valid.
func (s *Stream) Close() { s.conn.closeActive(s) }

func (s *Stream) release() {
	// Cancelling before the first fetch waits for the whole query, which may have no end.
	if !s.fetched {
		if chunk, err := newResult(lib.fetch(*s.conn.handle, s.handle)); err == nil {
			chunk.Close()
		}
	}
	lib.cancelQuery(*s.conn.handle, s.handle)
	lib.destroyResult(s.handle)
}
