package conn

import (
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// script is the text of a call. A prepared statement keeps it, and so is
// analysed only once.
type script struct {
	text       string
	statements []sqltext.Statement
	analysed   *template
}

func parse(text string) *script { return &script{text: text, statements: sqltext.Split(text)} }

// only returns the statement of a call that may have no second.
func (s *script) only() (*sqltext.Statement, error) {
	switch len(s.statements) {
	case 0:
		return nil, engine.Rejectf("the statement is empty")
	case 1:
		return &s.statements[0], nil
	}
	return nil, engine.Rejectf("the text holds a second statement (%s); only Exec without arguments runs a script",
		excerpt(s.statements[1].Text))
}

func (s *script) template() *template {
	if s.analysed == nil {
		s.analysed = analyse(&s.statements[0])
	}
	return s.analysed
}

// isBatch reports whether a transaction collects the rows of this statement.
func (s *script) isBatch() bool {
	if len(s.statements) != 1 || s.statements[0].Verb != sqltext.Insert {
		return false
	}
	t := s.template()
	return t.insertsArguments && t.headMarks == 0
}
