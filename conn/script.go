package conn

import (
	"database/sql/driver"
	"regexp"
	"slices"
	"strings"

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

// repeatedTuple matches the end of a multi-row INSERT as sqlx and GORM write it.
var repeatedTuple = regexp.MustCompile(`^\s*,\s*(\(\s*\?(?:\s*,\s*\?)*\s*\))$`)

// parseRepeatedTuple analyses only the first tuple of an INSERT that has the
// same placeholders for each row of args. It returns nil for any other text.
func parseRepeatedTuple(text string, args []driver.NamedValue) *script {
	if len(args) == 0 {
		return nil
	}
	text = strings.TrimRight(text, "; \t\r\n")
	previous := strings.LastIndexByte(text[:max(len(text)-1, 0)], ')')
	found := repeatedTuple.FindStringSubmatch(text[previous+1:])
	if found == nil {
		return nil
	}
	next, tuple, rows := found[0], found[1], 1
	for ; strings.HasSuffix(text, next); rows++ {
		text = text[:len(text)-len(next)]
	}
	width, s := strings.Count(tuple, "?"), parse(text)
	if !strings.HasSuffix(text, tuple) || len(args) != rows*width || slices.ContainsFunc(args, isNamed) || !s.isBatch() {
		return nil
	}
	// The tuple could lie in a comment, or follow others of another form.
	t := s.template()
	if !t.inOrder || len(t.cells) != width || t.Text != text || t.marks[0].Pos < len(text)-len(tuple) {
		return nil
	}
	t.repeats = rows - 1
	return s
}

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
