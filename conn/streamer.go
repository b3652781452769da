package conn

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
)

// streamer sends an INSERT while its rows are still being produced. The
// application's code runs on the caller's goroutine, and the run on another.
type streamer struct {
	call         *call
	table        *table
	sheet        *sheet
	wantsDefault []bool
	count        int64

	// The run starts with the first full block, so a small insert that fails
	// has sent nothing.
	sheets chan *sheet
	spares chan *sheet
	done   chan struct{}
	abort  context.CancelFunc
	err    error // the run's, once done
}

// aimAt begins with no rows. It needs to know beforehand which columns can
// have nil, because the types of all blocks are fixed by the first.
func (s *streamer) aimAt(t *table, mayBeNil func(column int) bool) (err error) {
	if tx := s.call.conn.tx; tx != nil && tx.readOnly {
		return errReadOnly
	}
	s.table, s.count, s.wantsDefault = t, 0, make([]bool, len(t.columns))
	for i := range t.columns {
		s.wantsDefault[i] = t.columns[i].defaultsByNull() && mayBeNil(i)
	}
	s.sheet, err = t.newSheet(s.call.clock)
	return err
}

// needsClock reports whether a column could need the session's time zone.
func (t *table) needsClock() bool {
	return slices.ContainsFunc(t.columns, func(c tableColumn) bool { return c.t.Contains(chtype.DateTime) })
}

func (s *streamer) start() error {
	c := s.call
	if s.table.needsClock() {
		if _, err := c.clock(); err != nil { // the connection is about to be busy
			return err
		}
	}
	spare, err := s.table.newSheet(c.clock)
	if err != nil {
		return err
	}
	s.sheets, s.spares, s.done = make(chan *sheet), make(chan *sheet, 2), make(chan struct{})
	s.spares <- spare
	c.ctx, s.abort = context.WithCancel(c.ctx)
	b := s.table.newLayout(s.wantsDefault).bound(nil, s.pages)
	go func() {
		defer close(s.done)
		_, s.err = c.run(b)
	}()
	return nil
}

// pages encodes on the engine's goroutine. Only a nil sheet ends the rows
// well, so an insert that is given up can never pass for whole.
func (s *streamer) pages(yield func(page, error) bool) {
	var buf []byte
	for {
		select {
		case full := <-s.sheets:
			if full == nil {
				return
			}
			p := full.encode(s.table, buf, nil)
			s.spares <- full
			if buf = p.data; !yield(p, nil) {
				return
			}
		case <-s.done:
			yield(page{}, errors.New("the insert was given up"))
			return
		}
	}
}

// handOver gives a sheet to the run, and reports whether that still runs.
func (s *streamer) handOver(full *sheet) bool {
	select {
	case s.sheets <- full:
		return true
	case <-s.done:
		return false
	}
}

// errRunEnded stops the producing. The run's own error is the one to report.
var errRunEnded = errors.New("the server ended the insert before its last row")

// note counts rows that were appended to the sheet.
func (s *streamer) note(rows int) {
	s.count += int64(rows)
	s.sheet.rows += rows
}

// added notes rows, and sends and replaces the sheet if they have filled it.
func (s *streamer) added(rows int) error {
	if s.note(rows); !s.sheet.isFull() {
		return nil
	}
	if s.done == nil {
		if err := s.start(); err != nil {
			return err
		}
	}
	if !s.handOver(s.sheet) {
		return errRunEnded
	}
	s.sheet = <-s.spares
	s.sheet.fullAt = streamedBlockBytes
	return nil
}

// finish runs produce and then ends the INSERT, also if produce panics.
func (s *streamer) finish(produce func() error) (driver.Result, error) {
	c := s.call
	defer s.stop()
	err := produce()
	switch {
	case s.done == nil && (err != nil || s.count == 0):
		return affected{}, c.blame(err)
	case s.done == nil:
		encoded := s.sheet.encode(s.table, nil, nil)
		result, err := c.runInsert(s.table, s.table.newLayout(s.wantsDefault).bound(&s.count, encoded.alone))
		return result, c.blame(err)
	case err == nil && (s.sheet.rows == 0 || s.handOver(s.sheet)) && s.handOver(nil):
		<-s.done
		err = s.err
	case err == nil || errors.Is(err, errRunEnded):
		err = cmp.Or(s.err, errRunEnded)
	}
	if s.stop(); err != nil && c.ran > 0 {
		err = mayBeStored(err)
	}
	return affected{rows: s.count}, c.blame(err)
}

func (s *streamer) stop() {
	if s.done != nil {
		s.abort()
		<-s.done
	}
}

func mayBeStored(err error) error {
	return fmt.Errorf("the insert failed, and its earlier blocks may be stored: %w", err)
}
