package conn

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/rows"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// lookUp runs a query of the driver's own and returns its cells.
func lookUp[T any](c *call, query string, params map[string]string) ([]T, error) {
	own := &call{conn: c.conn, ctx: c.ctx, internal: true, options: Options{Sensitivity: c.options.Sensitivity}}
	cursor, err := own.send(&bound{statement: &sqltext.Statement{Verb: sqltext.Inspect}, request: engine.Request{SQL: query, Params: params}})
	var result *rows.Rows
	if err == nil {
		result, err = rows.Open(cursor)
	}
	var all []T
	if err == nil {
		err = rows.Typed(result, func(row T, _ error) bool {
			all = append(all, row)
			return true
		})
		result.Close()
	}
	if errors.Is(err, engine.ErrOutcomeUnknown) {
		// Whatever became of the look-up, the caller's statement has not gone out.
		err = fmt.Errorf("%w, because a look-up before it failed: %w", engine.ErrNotSent, &masked{err, []error{engine.ErrOutcomeUnknown, runstream.ErrIncomplete}})
	}
	return all, err
}

// clock is the session's time zone, which only wall-clock text needs.
func (c *call) clock() (*time.Location, error) {
	if name := c.options.Settings["session_timezone"]; name != "" {
		return chtype.Location(name)
	}
	if c.zone == nil {
		names, err := lookUp[string](c, "SELECT timezone()", nil)
		if err != nil {
			return nil, err
		}
		if c.zone, err = chtype.Location(strings.Join(names, "")); err != nil {
			return nil, err
		}
	}
	return c.zone, nil
}
