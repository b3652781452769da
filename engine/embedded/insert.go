package embedded

import (
	"fmt"
	"io"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// Given an INSERT that has rows in its text or in a file, the library's plain
// call also reads rows from the process's standard input. The streamed insert
// does not, so every such statement takes that way.

// inputTable stands in for input(), which the streamed insert refuses.
const inputTable = "_arrowhouse_input"

// findPair returns the first two tokens in a row that spell first and second.
func findPair(text, first, second string) (start sqltext.Token, rest sqltext.Lexer, found bool) {
	lexer := sqltext.Lex(text)
	for tok := lexer.Next(); tok.Kind != sqltext.End; tok = lexer.Next() {
		if tok.Is(first) && lexer.Accept(second) {
			return tok, lexer, true
		}
	}
	return start, lexer, false
}

// checkInsert rejects the forms that the streamed insert cannot carry.
func checkInsert(run *core.Run) error {
	if run.Verb != sqltext.Insert || !run.Selects {
		return nil
	}
	if run.Data > 0 {
		_, _, _, err := splitAtInput(run.Text[:run.DataClause])
		return err
	}
	if _, rest, found := findPair(run.Text, "FROM", "INFILE"); found && rest.Peek().Kind == sqltext.String {
		return engine.Rejectf("FROM INFILE would also read the process's standard input; write INSERT ... SELECT * FROM file(...)")
	}
	return nil
}

func splitAtInput(text string) (before, structure, after string, err error) {
	call, rest, _ := findPair(text, "input", "(")
	argument, end := rest.Next(), rest.Next()
	if argument.Kind != sqltext.String || !end.Is(")") {
		return "", "", "", engine.Rejectf("the embedded engine needs the columns of input() as one string literal")
	}
	return text[:call.Pos], argument.Value(), text[end.End():], nil
}

// insertInline runs an INSERT whose rows follow its VALUES or FORMAT clause.
func (l *link) insertInline(run *core.Run) (libchdb.Counters, error) {
	head, rows := run.Text[:run.DataClause], inlineData(run.Text[run.Data:])
	feed := func(w *insertWriter) error {
		_, err := io.WriteString(w, rows)
		return err
	}
	if !run.Selects {
		return l.insert(head, run.Format, run.Params, feed)
	}

	before, structure, after, err := splitAtInput(head)
	if err == nil {
		err = l.createInput(inputTable, structure)
	}
	if err == nil {
		_, err = l.insert("INSERT INTO "+inputTable+settingsClause(run), run.Format, run.Params, feed)
	}
	if err != nil {
		return libchdb.Counters{}, err
	}
	result, err := l.conn.Query(before+inputTable+after, "Null", run.Params)
	if err != nil {
		return libchdb.Counters{}, err
	}
	defer result.Close()
	return result.Counters(), nil
}

// settingsClause repeats the statement's settings that say how to parse its rows.
func settingsClause(run *core.Run) string {
	clause, separator := "", " SETTINGS "
	for _, s := range run.Statement.Settings {
		if strings.Contains(s.Name, "format") && !s.Nested {
			clause, separator = clause+separator+sqltext.QuoteName(s.Name)+" = "+s.Value.Text, ", "
		}
	}
	return clause
}

// inlineData drops the rest of the line that names the format, as the server does.
func inlineData(text string) string {
	text = strings.TrimLeft(text, " \t\f")
	return strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n")
}

// insertWriter feeds an insert, and keeps the engine's errors apart from the source's.
type insertWriter struct {
	link   *link
	insert *libchdb.Insert
	err    error
}

func (w *insertWriter) Write(p []byte) (int, error) {
	if w.link.killed.Load() {
		w.err = core.Cancelled()
	} else if len(p) > 0 {
		w.err = translate(w.insert.Append(p))
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (l *link) insert(sql, format string, params map[string]string, feed func(*insertWriter) error) (libchdb.Counters, error) {
	insert, err := l.conn.StreamInsert(sql, format, params)
	if err != nil {
		return libchdb.Counters{}, translate(err)
	}
	defer insert.Close()
	w := &insertWriter{link: l, insert: insert}
	switch err := feed(w); {
	case w.err != nil:
		return libchdb.Counters{}, w.err
	case err != nil:
		return libchdb.Counters{}, fmt.Errorf("reading the rows to insert: %w", err)
	case l.killed.Load():
		return libchdb.Counters{}, core.Cancelled()
	}
	counters, err := insert.Done()
	return counters, translate(err)
}

func (l *link) bindInputs(run *core.Run) error {
	for _, input := range run.Inputs {
		name := sqltext.QuoteName(input.Name)
		if err := l.createInput(name, input.Block.Structure()); err != nil {
			return err
		}
		if input.Block.Rows == 0 {
			continue
		}
		_, err := l.insert("INSERT INTO "+name, "Native", nil, func(w *insertWriter) error { return core.WriteBlock(w, input.Block, false) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *link) createInput(name, structure string) error {
	_, err := query(l.conn, "CREATE TEMPORARY TABLE "+name+" ("+structure+") ENGINE = Memory")
	if err == nil {
		l.inputs = append(l.inputs, name)
	}
	return err
}
