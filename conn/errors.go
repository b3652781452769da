package conn

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// masked is an error that no longer matches some of what it wraps.
type masked struct {
	error
	hidden []error
}

func (m *masked) Is(target error) bool {
	return !slices.Contains(m.hidden, target) && errors.Is(m.error, target)
}

func (m *masked) As(target any) bool { return errors.As(m.error, target) }

// blame keeps an error from promising that a retry is safe once part of its
// call has run. It always hides driver.ErrBadConn, which a Valuer or an
// iterator may bring from another database, and which database/sql would retry.
func blame(err error, partlyRan bool) error {
	if err == nil {
		return nil
	}
	hidden := []error{driver.ErrBadConn}
	if partlyRan {
		hidden = append(hidden, engine.ErrNotSent, engine.ErrRejected)
	}
	if !slices.ContainsFunc(hidden, func(target error) bool { return errors.Is(err, target) }) {
		return err
	}
	if partlyRan {
		err = fmt.Errorf("part of the call has already run: %w", err)
	}
	return &masked{err, hidden}
}

func (c *call) blame(err error) error { return blame(err, c.ran > 0) }

func afterRunning(n int, what string) string {
	switch n {
	case 0:
		return "and none ran before it"
	case 1:
		return "after 1 " + what + " ran"
	}
	return fmt.Sprintf("after %d %ss ran", n, what)
}

// excerpt shows how a statement begins. It stops before any string, which
// could be a password.
func excerpt(text string) string {
	const maxTokens = 8
	lexer := sqltext.Lex(text)
	first := lexer.Next()
	end := first.End()
	for range maxTokens {
		tok := lexer.Next()
		if tok.Kind == sqltext.End || tok.Kind == sqltext.String || tok.Kind == sqltext.Unclosed {
			break
		}
		end = tok.End()
	}
	return fmt.Sprintf("%.80s", strings.Join(strings.Fields(text[first.Pos:end]), " "))
}
