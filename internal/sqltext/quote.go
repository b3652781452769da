package sqltext

import (
	"strconv"
	"strings"
)

// escapes maps the bytes that ClickHouse writes with a backslash to their letters.
var escapes = [256]byte{0: '0', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\\': '\\'}

// AppendEscaped appends s with backslash escapes for control characters and
// for quote. This is also the TabSeparated form of a string.
func AppendEscaped[S string | []byte](dst []byte, s S, quote byte) []byte {
	start := 0
	for i := range len(s) {
		letter := escapes[s[i]]
		if letter == 0 && s[i] != quote {
			continue
		}
		if letter == 0 {
			letter = quote
		}
		dst = append(append(dst, s[start:i]...), '\\', letter)
		start = i + 1
	}
	return append(dst, s[start:]...)
}

// AppendString appends s as a string literal.
func AppendString[S string | []byte](dst []byte, s S) []byte {
	return append(AppendEscaped(append(dst, '\''), s, '\''), '\'')
}

// QuoteString returns s as a string literal.
func QuoteString(s string) string { return string(AppendString(nil, s)) }

// QuoteName returns s as a quoted identifier.
func QuoteName(s string) string { return string(append(AppendEscaped([]byte{'`'}, s, '`'), '`')) }

// QuoteNames returns the quoted identifiers, separated by commas.
func QuoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}

// QuoteIfNeeded quotes a name where ClickHouse does so in the name of a type.
func QuoteIfNeeded(s string) string {
	plain := s != "" && isLetter(s[0]) && wordLen(s) == len(s) && !strings.Contains(s, "$")
	if plain && !(Token{Kind: Word, Text: s}).IsAny(
		"null", "distinct", "all", "table", "select", "from", "values") {
		return s
	}
	return QuoteName(s)
}

// QuoteTable quotes a table name as an application gives it. "t", "db.t" and
// their quoted forms name what they name in SQL; any other text is one name.
func QuoteTable(table string) string {
	lexer := Lex(table)
	if parts := lexer.Path(); len(parts) > 0 && len(parts) <= 2 && lexer.pos == len(table) {
		for i, part := range parts {
			parts[i] = QuoteName(part)
		}
		return strings.Join(parts, ".")
	}
	return QuoteName(table)
}

// Path consumes names joined by dots and returns them unquoted, or nil if
// something else comes next.
func (l *Lexer) Path() []string {
	var parts []string
	for {
		tok := l.Next()
		if tok.Kind != Word && tok.Kind != Identifier && tok.Kind != Number {
			return nil
		}
		parts = append(parts, tok.Value())
		if !l.Accept(".") {
			return parts
		}
	}
}

// Value is the token's text without its quoting.
func (t Token) Value() string {
	s := t.Text
	switch {
	case t.Kind != String && t.Kind != Identifier:
		return s
	case s[0] == '$':
		tagLen := strings.IndexByte(s[1:], '$') + 2
		return s[tagLen : len(s)-tagLen]
	case s[0] >= 0x80:
		return s[len("‘") : len(s)-len("’")]
	}
	return unescape(s[1:len(s)-1], s[:1])
}

// SplitTSV returns the cells of TabSeparated text, by row.
func SplitTSV(text string) (table [][]string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = Unescape(cell)
		}
		table = append(table, cells)
	}
	return table
}

// Unescape undoes [AppendEscaped].
func Unescape(s string) string { return unescape(s, "") }

// unescape also halves each doubled quote.
func unescape(s, quote string) string {
	if !strings.ContainsAny(s, `\`+quote) {
		return s
	}
	const letters, meanings = "0abefnrtv\\'\"`/=", "\x00\a\b\x1b\f\n\r\t\v\\'\"`/="
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if quote != "" && c == quote[0] {
			i++
		} else if c == '\\' && i+1 < len(s) {
			if known := strings.IndexByte(letters, s[i+1]); known >= 0 {
				c = meanings[known]
				i++
			} else if s[i+1] == 'x' && i+4 <= len(s) {
				if code, err := strconv.ParseUint(s[i+2:i+4], 16, 8); err == nil {
					c = byte(code)
					i += 3
				}
			}
		}
		out = append(out, c)
	}
	return string(out)
}
