// Package sqltext reads and writes ClickHouse SQL as text. One lexer, which
// knows every form of comment and quoting, serves all of it.
package sqltext

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind classifies a token.
type Kind uint8

// The kinds of token. White space and comments are not tokens.
const (
	End             Kind = iota
	Word                 // keyword or bare identifier
	Number               // without its sign
	String               // 'text', ‘text’ or $tag$text$tag$
	Identifier           // `name`, "name" or “name”
	Symbol               // one character of punctuation
	Question             // ?
	EscapedQuestion      // \?
	Ordinal              // $1
	AtName               // @name
	Param                // {name:Type}
	Unclosed             // a quotation or comment that runs to the end of the text
)

// Token is a piece of SQL and its offset in the text.
type Token struct {
	Kind Kind
	Pos  int
	Text string
}

// End is the offset just past the token.
func (t Token) End() int { return t.Pos + len(t.Text) }

// Is reports whether t is the given symbol or, in any case, the given keyword.
func (t Token) Is(text string) bool {
	return len(t.Text) == len(text) && (t.Kind == Symbol || t.Kind == Word) && strings.EqualFold(t.Text, text)
}

// IsAny reports whether [Token.Is] holds for one of texts.
func (t Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// Nesting is 1 for an opening bracket, -1 for a closing one, and otherwise 0.
func (t Token) Nesting() int {
	if t.Kind == Symbol {
		switch t.Text[0] {
		case '(', '[', '{':
			return 1
		case ')', ']', '}':
			return -1
		}
	}
	return 0
}

// Param splits a [Param] token into its name and type.
func (t Token) Param() (name, typeName string) {
	name, typeName, _ = strings.Cut(t.Text[1:len(t.Text)-1], ":")
	return strings.TrimSpace(name), strings.TrimSpace(typeName)
}

// Lexer walks through a text. A copy continues independently, which is how
// callers look ahead.
type Lexer struct {
	text string
	pos  int
}

// Lex starts at the beginning of text.
func Lex(text string) Lexer { return Lexer{text: text} }

// Peek returns the next token without consuming it.
func (l Lexer) Peek() Token { return l.Next() }

// Accept consumes the next token if it is the given symbol or keyword.
func (l *Lexer) Accept(text string) bool {
	ahead := *l
	if !ahead.Next().Is(text) {
		return false
	}
	*l = ahead
	return true
}

// Next returns the next token, and [End] for ever after the last.
func (l *Lexer) Next() Token {
	for l.pos < len(l.text) {
		start := l.pos
		if l.text[start] == ' ' {
			l.pos++
			continue
		}
		kind, size := l.measure(l.text[start:])
		if size < 0 {
			kind, size = Unclosed, len(l.text)-start
		}
		l.pos += size
		if kind != blank {
			return Token{kind, start, l.text[start:l.pos]}
		}
	}
	return Token{Kind: End, Pos: l.pos}
}

// blank is what measure calls white space and comments.
const blank = End

// measure returns the kind and length of what s begins with. The length is
// negative if it never closes.
func (l *Lexer) measure(s string) (Kind, int) {
	var next byte
	if len(s) > 1 {
		next = s[1]
	}
	switch c := s[0]; {
	case c == ',' || c == '(' || c == ')':
	case c == '?':
		return Question, 1
	case isDigit(c):
		return number(s)
	case isLetter(c):
		return Word, wordLen(s)
	case '\t' <= c && c <= '\r':
		return blank, 1
	case c == '\'':
		return String, quotedLen(s)
	case c == '"' || c == '`':
		return Identifier, quotedLen(s)
	case c == '-' && next == '-', c == '/' && next == '/', c == '#' && (next == ' ' || next == '!'):
		line, _, _ := strings.Cut(s, "\n")
		return blank, len(line)
	case c == '/' && next == '*':
		return blank, blockCommentLen(s)
	case c == '\\' && next == '?':
		return EscapedQuestion, 2
	case c == '$':
		return dollar(s)
	case c == '@' && isLetter(next) && !l.followsName():
		return AtName, 1 + wordLen(s[1:])
	case c == '{':
		if size := paramLen(s); size > 0 {
			return Param, size
		}
	case c >= utf8.RuneSelf:
		return nonASCII(s)
	}
	return Symbol, 1
}

// followsName tells the @ of user@host and @@variable from a placeholder's.
func (l *Lexer) followsName() bool {
	if l.pos == 0 {
		return false
	}
	c := l.text[l.pos-1]
	return isLetter(c) || isDigit(c) || strings.IndexByte("@'\"`", c) >= 0
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

func wordLen(s string) int {
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && !isDigit(c) && c != '$' {
			return i
		}
	}
	return len(s)
}

// number also meets identifiers, which may begin with a digit.
func number(s string) (Kind, int) {
	size := wordLen(s)
	if size < len(s) && s[size] == '.' && strings.Trim(s[:size], "0123456789_") == "" {
		size += 1 + wordLen(s[size+1:])
	}
	if size+1 < len(s) && s[size-1]|0x20 == 'e' && (s[size] == '-' || s[size] == '+') && isDigit(s[size+1]) {
		size += 1 + wordLen(s[size+1:])
	}
	return Number, size
}

func quotedLen(s string) int {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] != s[0]:
		case i+1 < len(s) && s[i+1] == s[0]:
			i++
		default:
			return i + 1
		}
	}
	return -1
}

func blockCommentLen(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// dollar tells a heredoc from an ordinal and from a word that begins with $.
func dollar(s string) (Kind, int) {
	size := wordLen(s)
	if tagLen := strings.IndexByte(s[1:size], '$') + 2; tagLen > 1 {
		if body := strings.Index(s[tagLen:], s[:tagLen]); body >= 0 {
			return String, body + 2*tagLen
		}
	}
	if size > 1 && strings.Trim(s[1:size], "0123456789") == "" {
		return Ordinal, size
	}
	return Word, size
}

// paramLen is the length of the {name:Type} that s begins with, or 0.
func paramLen(s string) int {
	const space = " \t\r\n"
	rest := strings.TrimLeft(s[1:], space)
	if rest == "" || !isLetter(rest[0]) {
		return 0
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(rest[wordLen(rest):], space), ":")
	if rest = strings.TrimLeft(rest, space); !ok || rest == "" || !isLetter(rest[0]) {
		return 0
	}
	for i := len(s) - len(rest); i < len(s); i++ {
		switch s[i] {
		case '}':
			return i + 1
		case '{', ';':
			return 0
		case '\'', '"', '`':
			size := quotedLen(s[i:])
			if size < 0 {
				return 0
			}
			i += size - 1
		}
	}
	return 0
}

func nonASCII(s string) (Kind, int) {
	r, size := utf8.DecodeRuneInString(s)
	closedBy := func(quote string) int {
		if i := strings.Index(s, quote); i >= 0 {
			return i + len(quote)
		}
		return -1
	}
	switch {
	case r == '‘':
		return String, closedBy("’")
	case r == '“':
		return Identifier, closedBy("”")
	case unicode.IsSpace(r), r == '\uFEFF', r == '\u180E', r == '\u2060', '\u200B' <= r && r <= '\u200D':
		return blank, size
	}
	return Symbol, size
}
