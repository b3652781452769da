package sqltext

import (
	"slices"
	"strings"
	"testing"
)

func tokenTexts(text string) (texts []string) {
	for lexer := Lex(text); lexer.Peek().Kind != End; {
		texts = append(texts, lexer.Next().Text)
	}
	return texts
}

var lexed = map[string][]string{
	"a--?\n/*/*?*/?*/b//?\n# ?\n#!?": {"a", "b"},
	`'a''\'?'"b""?"`:                 {`'a''\'?'`, `"b""?"`},
	"$t$?$$t$ $1 ‘?’“?”":             {"$t$?$$t$", "$1", "‘?’", "“?”"},
	`?\?@a u@h`:                      {"?", `\?`, "@a", "u", "@", "h"},
	"{a: Enum('}'=1)}{'k':1e-3}":     {"{a: Enum('}'=1)}", "{", "'k'", ":", "1e-3", "}"},
	"\uFEFFa\u00A0'open":             {"a", "'open"},
}

func TestLexer(t *testing.T) {
	for text, want := range lexed {
		if got := tokenTexts(text); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		text, format string
		verb         Verb
	}{
		{"select format from format format CSV; -- ;", "CSV", Select},
		{"SELECT 1 AS table FORMAT Null", "Null", Select},
		{"ALTER TABLE t ADD COLUMN IF NOT EXISTS format String", "", Other},
		{"ALTER TABLE t MODIFY TTL d DELETE WHERE a", "", Other},
		{"ALTER TABLE t ADD COLUMN update Int8", "", Other},
		{"ALTER TABLE t UPDATE a = 1 WHERE b", "", Mutation},
		{"ALTER TABLE t DELETE WHERE b", "", Mutation},
		{"SHOW TABLES PARALLEL WITH DROP TABLE t", "", Other},
		{"INSERT INTO values (select, format) VALUES (';')", "Values", Insert},
		{"INSERT INTO t FORMAT CSV\n1;'\n2", "CSV", Insert},
	} {
		if got := Split(c.text); len(got) != 1 || got[0].Verb != c.verb || got[0].Format != c.format {
			t.Errorf("%q gave %+v", c.text, got)
		}
	}
}

func FuzzLexer(f *testing.F) {
	for text := range lexed {
		f.Add(text)
	}
	f.Add("INSERT INTO FUNCTION f(1) (a.b) SETTINGS c = 1 VALUES (?); SET d = 'e'")
	f.Fuzz(func(t *testing.T, text string) {
		lexer, end := Lex(text), 0
		for tok := lexer.Next(); tok.Kind != End; tok = lexer.Next() {
			if tok.Pos < end || tok.Text == "" || !strings.HasPrefix(text[tok.Pos:], tok.Text) || len(tok.Value()) > len(tok.Text) {
				t.Fatalf("%+v is no piece of the text after %d", tok, end)
			}
			end = tok.End()
		}
		for _, statement := range Split(text) {
			if target, ok := statement.Target(); ok && !strings.HasSuffix(target.Head, target.Table) {
				t.Fatalf("the target is %+v", target)
			}
		}
		for _, quoted := range []string{QuoteString(text), QuoteName(text)} {
			if tok := Lex(quoted).Peek(); tok.Text != quoted || tok.Value() != text {
				t.Fatalf("%q reads back as %+v", quoted, tok)
			}
		}
	})
}
