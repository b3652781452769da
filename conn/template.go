package conn

import (
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// mark is a placeholder.
type mark struct {
	sqltext.Token
	// position is the index among the positional arguments of ? and $1.
	position int32
	list     listKind
}

// listKind says whether a slice at a mark is a set for IN.
type listKind uint8

const (
	noList      listKind = iota
	bareList             // IN ?
	bracketList          // IN (?)
)

func (m *mark) name() string {
	if m.Kind == sqltext.AtName {
		return m.Text[1:]
	}
	name, _ := m.Param()
	return name
}

// template is a statement and its placeholders.
type template struct {
	*sqltext.Statement
	marks []mark
	// hasOrdinals makes ? the conditional operator.
	hasOrdinals bool

	// insertsArguments says that the statement is an INSERT whose values come
	// from arguments: it is bare, or has a placeholder in its VALUES.
	insertsArguments bool
	// headMarks counts the marks before VALUES.
	headMarks int
	// cells has, for each value of each tuple, the mark that is all of that
	// value, or expression. A bare INSERT has none.
	cells []int32
	// width is the number of values in each tuple.
	width          int
	hasExpressions bool
	// inOrder says that the positional arguments are exactly the cells, in order.
	inOrder bool
	// repeats counts further copies of the only tuple, which the text leaves out.
	repeats int
}

const expression = -1

func analyse(statement *sqltext.Statement) *template {
	t := &template{Statement: statement}
	text := statement.Text
	if statement.Data > 0 && !strings.EqualFold(statement.Format, "Values") {
		text = text[:statement.Data] // the rest is not SQL
	}
	t.marks = make([]mark, 0, strings.Count(text, "?"))
	var questions int32
	var prev, beforePrev sqltext.Token
	lexer := sqltext.Lex(text)
	for tok := lexer.Next(); tok.Kind != sqltext.End; beforePrev, prev, tok = prev, tok, lexer.Next() {
		m := mark{Token: tok}
		switch tok.Kind {
		case sqltext.Question:
			m.position = questions
			questions++
		case sqltext.Ordinal:
			n, _ := strconv.ParseInt(tok.Text[1:], 10, 32)
			m.position, t.hasOrdinals = int32(n-1), true
		case sqltext.AtName, sqltext.Param, sqltext.EscapedQuestion:
		default:
			continue
		}
		if prev.Is("IN") {
			m.list = bareList
		} else if beforePrev.Is("IN") && prev.Is("(") && lexer.Peek().Is(")") {
			m.list = bracketList
		}
		if t.marks = append(t.marks, m); statement.Data == 0 || tok.Pos < statement.Data {
			t.headMarks++
		}
	}
	if _, ok := statement.Target(); ok {
		t.insertsArguments = !statement.HasData() || len(t.marks) > t.headMarks && t.findCells()
	}
	t.inOrder = !t.hasExpressions && t.headMarks == 0
	for i, cell := range t.cells {
		m := t.marks[max(cell, 0)]
		t.inOrder = t.inOrder && int(m.position) == i && (m.Kind == sqltext.Ordinal || m.Kind == sqltext.Question && !t.hasOrdinals)
	}
	return t
}

// findCells reads the tuples after VALUES, and reports whether they are regular.
func (t *template) findCells() bool {
	lexer := sqltext.Lex(t.Text[t.Data:])
	t.cells = make([]int32, 0, len(t.marks))
	next := t.headMarks
	for tok := lexer.Next(); tok.Kind != sqltext.End; tok = lexer.Next() {
		if tok.Is(",") {
			continue
		}
		if !tok.Is("(") {
			return false
		}
		start := len(t.cells)
		for !tok.Is(")") {
			cell, tokens := int32(expression), 0
			for depth := 0; ; tokens++ {
				if tok = lexer.Next(); tok.Kind == sqltext.End {
					return false
				}
				if next < len(t.marks) && t.marks[next].Pos == t.Data+tok.Pos {
					cell = int32(next)
					next++
				} else if depth == 0 && (tok.Is(",") || tok.Is(")")) {
					break
				}
				depth += tok.Nesting()
			}
			if tokens == 0 {
				continue // after a trailing comma
			}
			if tokens > 1 || cell != expression && t.marks[cell].Kind == sqltext.EscapedQuestion {
				cell = expression
			}
			t.cells, t.hasExpressions = append(t.cells, cell), t.hasExpressions || cell == expression
		}
		if start == 0 {
			t.width = len(t.cells)
		}
		if len(t.cells)-start != t.width || t.width == 0 {
			return false
		}
	}
	return true
}
