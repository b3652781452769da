package sqltext

import "strings"

// Verb says what a statement does, as far as the driver must know.
type Verb uint8

// The verbs.
const (
	Other    Verb = iota // DDL, SYSTEM, GRANT and the like
	Select               // can be a subquery
	Inspect              // SHOW, DESCRIBE, EXPLAIN, EXISTS: has rows and no effect
	Insert               // of values, data or a SELECT
	Mutation             // DELETE, UPDATE, and ALTER with either
	Set                  // SET
	Use                  // USE
	Kill                 // KILL
)

// Setting is one assignment of a SET statement or a SETTINGS clause.
type Setting struct {
	Name string
	// Value is the first token of the value: the keyword DEFAULT, a parameter
	// or a literal.
	Value Token
	// Nested marks the setting of a subquery.
	Nested bool
}

// Statement is one statement and what a single pass over it shows.
type Statement struct {
	// Text has the statement's comments, but no byte-order mark or semicolon.
	Text string
	Verb Verb
	// Settings lists the assignments in the order of the text.
	Settings []Setting
	// Format is the name in the statement's own FORMAT clause.
	Format string
	// DataClause and Data are the offsets in Text of an INSERT's VALUES or
	// FORMAT keyword and of what follows that clause. Both are 0 without one.
	DataClause, Data int
	// Selects marks an INSERT that takes its rows from a query or a file.
	Selects bool
	// Totals marks WITH TOTALS, and Outfile marks INTO OUTFILE.
	Totals, Outfile bool
	// Stateful marks a statement whose effect lasts as long as the session.
	Stateful bool
}

// Reads reports whether the statement returns rows and changes nothing.
func (s *Statement) Reads() bool { return (s.Verb == Select || s.Verb == Inspect) && !s.Outfile }

// Split cuts a script at its semicolons and drops the empty statements. The
// data of INSERT ... FORMAT runs to the end of the script.
func Split(script string) []Statement {
	var statements []Statement
	for rest := strings.TrimPrefix(script, "\uFEFF"); rest != ""; {
		p := parser{lexer: Lex(rest)}
		if p.parse() {
			statements = append(statements, p.Statement)
		}
		rest = rest[p.lexer.pos:]
	}
	return statements
}

type parser struct {
	Statement
	lexer       Lexer
	first, prev Token
	aliased     bool // prev follows AS, so it is a name even if it looks like a keyword
	inTTL       bool // DELETE is the action of a TTL rule
	depth       int
	readsInput  bool // the INSERT selects from input(), so data may follow
}

// parse reads up to the next semicolon and reports whether it met a token.
func (p *parser) parse() bool {
	for {
		tok := p.lexer.Next()
		if tok.Kind == End || tok.Is(";") {
			end := tok.Pos
			if p.Data > 0 {
				end = max(p.prev.End(), p.Data) // the server reads a comment after the rows as a row
			}
			p.Text = p.lexer.text[:end]
			return p.first.Kind != End
		}
		if p.first.Kind == End {
			p.begin(tok)
		}
		p.depth += tok.Nesting()
		if tok.Kind == Word && p.Data == 0 && !p.prev.Is(".") && p.keyword(tok) {
			p.Text, p.lexer.pos = p.lexer.text, len(p.lexer.text)
			return true
		}
		p.aliased, p.prev = p.prev.Is("AS") && !p.aliased, tok
	}
}

func (p *parser) begin(tok Token) {
	p.first = tok
	switch {
	case tok.IsAny("SELECT", "WITH", "FROM", "("):
		p.Verb = Select
	case tok.Is("INSERT"):
		p.Verb = Insert
	case tok.IsAny("SHOW", "DESCRIBE", "DESC", "EXPLAIN", "EXISTS"):
		p.Verb = Inspect
	case tok.IsAny("DELETE", "UPDATE"):
		p.Verb = Mutation
	case tok.Is("SET"):
		p.Verb, p.Stateful = Set, true
		p.assignments()
	case tok.Is("USE"):
		p.Verb, p.Stateful = Use, true
	case tok.Is("KILL"):
		p.Verb = Kill
	case tok.IsAny("BEGIN", "START", "EXECUTE"):
		p.Stateful = true
	}
}

// keyword notes what a word means where it stands. It reports whether raw
// data follows.
func (p *parser) keyword(tok Token) bool {
	top := p.depth == 0
	switch {
	case tok.Is("SETTINGS") && p.settingsAreQuerySettings():
		p.assignments()
	case tok.Is("TOTALS") && p.prev.Is("WITH"):
		p.Totals = true
	case tok.Is("OUTFILE") && p.prev.Is("INTO"):
		p.Outfile = true
	case tok.Is("TEMPORARY") && p.prev.IsAny("CREATE", "REPLACE"):
		p.Stateful = true
	case tok.Is("INTO") && p.prev.Is("INSERT") && p.Verb == Select && top:
		p.Verb = Insert // WITH ... INSERT INTO
	case tok.Is("WITH") && p.prev.Is("PARALLEL") && p.Reads():
		p.Verb = Other // what runs beside it may write
	case tok.Is("TTL") && p.prev.Is("MODIFY"):
		p.inTTL = true
	case p.first.Is("ALTER") && p.atMutation(tok):
		p.Verb = Mutation
	case p.Verb == Insert && !p.prev.IsAny("INTO", "TABLE", "FUNCTION"):
		return p.insertKeyword(tok, top)
	case tok.Is("SELECT") && p.first.Is("CREATE"):
		p.Selects = true
	case tok.Is("FORMAT") && top && p.atFormatClause():
		p.Format = p.lexer.Peek().Value()
	}
	return false
}

// atMutation tells ALTER's commands from columns of the same names.
func (p *parser) atMutation(tok Token) bool {
	if tok.Is("DELETE") {
		return !p.inTTL && p.lexer.Peek().IsAny("WHERE", "IN")
	}
	ahead := p.lexer
	return tok.Is("UPDATE") && ahead.Path() != nil && ahead.Accept("=")
}

// settingsAreQuerySettings is false where SETTINGS configures a table or a user.
func (p *parser) settingsAreQuerySettings() bool {
	return p.Verb != Other || p.Selects
}

func (p *parser) insertKeyword(tok Token, top bool) bool {
	switch {
	case tok.Is("SELECT") && !p.lexer.Peek().IsAny(",", ")"), tok.Is("INFILE") && p.prev.Is("FROM"):
		p.Selects = true
	case tok.Is("input") && p.Selects && p.lexer.Peek().Is("("):
		p.readsInput = true
	case !top:
	case tok.Is("VALUES") && !p.Selects:
		p.Format, p.DataClause, p.Data = "Values", tok.Pos, tok.End()
	case tok.Is("FORMAT") && (!p.Selects || p.readsInput) && p.lexer.Peek().Kind == Word:
		name := p.lexer.Next()
		p.Format, p.DataClause, p.Data = name.Text, tok.Pos, name.End()
		return !name.Is("Values")
	}
	return false
}

// atFormatClause tells the clause from a column, alias or table named format.
func (p *parser) atFormatClause() bool {
	ahead := p.lexer
	name, after := ahead.Next(), ahead.Next()
	if name.Kind != Word && name.Kind != Identifier || name.IsAny("ASC", "DESC", "ASCENDING", "DESCENDING", "FINAL", "END", "SYNC") {
		return false
	}
	if after.Kind != End && !after.IsAny(";", "SETTINGS") {
		return false
	}
	if p.prev.Kind == Symbol {
		return p.prev.IsAny(")", "]", "*")
	}
	return p.aliased || !p.prev.IsAny("SELECT", "DISTINCT", "FROM", "JOIN", "AS", "BY", "WHERE", "AND", "OR", "NOT", "TABLE", "COLUMN", "EXISTS")
}

// assignments notes the list "name = value, ..." that comes next, if one does.
func (p *parser) assignments() {
	ahead := p.lexer
	for {
		name := ahead.Next()
		if name.Kind != Word && name.Kind != Identifier || !ahead.Accept("=") {
			return
		}
		_ = ahead.Accept("+") || ahead.Accept("-")
		value := ahead.Next()
		p.Settings = append(p.Settings, Setting{Name: name.Value(), Value: value, Nested: p.depth > 0})
		for depth := value.Nesting(); depth > 0 && ahead.Peek().Kind != End; {
			depth += ahead.Next().Nesting()
		}
		if !ahead.Accept(",") {
			return
		}
	}
}
