package libchdb

import "cmp"

// Insert is an INSERT whose data is pushed in chunks. It occupies its connection until Done or Close.
type Insert struct {
	conn   *Conn
	handle insertHandle
}

// StreamInsert starts an INSERT. sql has neither a FORMAT clause nor data; format names the
// format of what will be appended.
func (c *Conn) StreamInsert(sql, format string, params map[string]string) (*Insert, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.ready(); err != nil {
		return nil, err
	}
	handle := lib.streamInsert.call(*c.handle, sql, format, params)
	if message := lib.insertError(handle); message != "" {
		lib.destroyInsert(handle)
		return nil, &Error{Message: message}
	}
	in := &Insert{conn: c, handle: handle}
	c.active = in
	return in, nil
}

// Append copies data into the insert, waiting if the engine is behind. Bad data may be reported
// only by a later call.
func (in *Insert) Append(data []byte) error {
	in.conn.mu.Lock()
	defer in.conn.mu.Unlock()
	if in.conn.active != in {
		return ErrClosed
	}
	if len(data) > 0 && lib.appendInsert(in.handle, data, uint(len(data))) != 0 {
		return &Error{Message: cmp.Or(lib.insertError(in.handle), "libchdb accepts no more data for this insert")}
	}
	return nil
}

// Done ends the data, waits for it to be stored, and closes the insert whatever the outcome.
func (in *Insert) Done() (Counters, error) {
	in.conn.mu.Lock()
	defer in.conn.mu.Unlock()
	if in.conn.active != in {
		return Counters{}, ErrClosed
	}
	defer in.conn.releaseActive()
	result, err := newResult(lib.finishInsert(in.handle))
	if err != nil {
		return Counters{}, err
	}
	defer result.Close()
	return result.Counters(), nil
}

// Close abandons the insert unless Done came first. Blocks already written stay written.
func (in *Insert) Close() { in.conn.closeActive(in) }

// Destroying an unfinished insert cancels it.
func (in *Insert) release() { lib.destroyInsert(in.handle) }
