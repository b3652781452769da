package conn

import (
	"errors"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

var (
	errMutationCount = errors.New("ClickHouse does not report how many rows a mutation changes")
	errInsertCount   = errors.New("the server reported no count, as for an asynchronous insert")
)

// affected is a driver.Result.
type affected struct {
	rows    int64
	unknown error
}

func (a affected) RowsAffected() (int64, error) {
	if a.unknown != nil {
		return 0, a.unknown
	}
	return a.rows, nil
}

func (affected) LastInsertId() (int64, error) {
	return 0, errors.New("ClickHouse has no ids that an INSERT generates")
}

func (a affected) plus(b affected) affected {
	if a.unknown != nil {
		return a
	}
	return affected{a.rows + b.rows, b.unknown}
}

// affectedBy is the result of the statement that ran last.
func (c *call) affectedBy(b *bound) affected {
	written := int64(c.summary.WrittenRows)
	switch {
	case b.rows != nil:
		return affected{rows: *b.rows}
	case b.statement.Verb == sqltext.Mutation:
		return affected{unknown: errMutationCount}
	case b.statement.Verb != sqltext.Insert:
		return affected{}
	case written == 0 && (!b.statement.Selects || c.summary == (engine.Summary{})):
		return affected{unknown: errInsertCount}
	}
	return affected{rows: written}
}
