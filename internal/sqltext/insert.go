package sqltext

import "strings"

// Target is where an INSERT puts its rows.
type Target struct {
	// Table is the name or table function, as written.
	Table string
	// Columns is nil if the statement lists none.
	Columns []string
	// Head is the statement up to the end of Table, and Tail is what stands
	// between the column list and the data, such as a SETTINGS clause.
	Head, Tail string
}

// Target returns the destination of an INSERT that is bare or has VALUES. It
// reports false for other statements, PARTITION BY and a column list with matchers.
func (s *Statement) Target() (Target, bool) {
	if s.Verb != Insert || s.Selects || s.Data > 0 && !strings.EqualFold(s.Format, "Values") && s.HasData() {
		return Target{}, false
	}
	text := s.Text
	if s.Data > 0 {
		text = text[:s.DataClause]
	}
	lexer := Lex(text)
	if !lexer.Accept("INSERT") || !lexer.Accept("INTO") {
		return Target{}, false
	}
	if ahead := lexer; ahead.Accept("TABLE") && ahead.Peek().Kind != End && !ahead.Peek().IsAny("(", ".") {
		lexer = ahead
	}
	function := lexer.Accept("FUNCTION")
	start := lexer.Peek().Pos
	for lexer.Next(); lexer.Accept("."); {
		lexer.Next()
	}
	if function {
		for depth := lexer.Next().Nesting(); depth > 0 && lexer.Peek().Kind != End; {
			depth += lexer.Next().Nesting()
		}
	}
	if lexer.Peek().Is("PARTITION") {
		return Target{}, false // a column list cannot be told from the end of its expression
	}
	target := Target{Table: text[start:lexer.pos], Head: text[:lexer.pos]}
	if lexer.Accept("(") {
		for more := true; more; more = lexer.Accept(",") && !lexer.Peek().Is(")") {
			path := lexer.Path()
			if path == nil {
				return Target{}, false
			}
			target.Columns = append(target.Columns, strings.Join(path, "."))
		}
		if !lexer.Accept(")") {
			return Target{}, false
		}
	}
	target.Tail = text[lexer.pos:]
	return target, target.Table != ""
}

// HasData reports whether rows follow an INSERT's VALUES or FORMAT clause.
func (s *Statement) HasData() bool {
	return s.Data > 0 && strings.TrimSpace(s.Text[s.Data:]) != ""
}
