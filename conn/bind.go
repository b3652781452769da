package conn

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// The server's default limits on a statement.
const (
	// maxFormValue is a little under what HTTP takes as one parameter, or as a
	// statement beside inputs.
	maxFormValue = 120 << 10
	maxQuerySize = 256 << 10
	maxElements  = 50_000
)

// bind makes the request for one statement and its arguments.
func (c *call) bind(s *script, args []driver.NamedValue) (*bound, error) {
	statement, err := s.only()
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return &bound{statement: statement, request: engine.Request{SQL: s.text}}, nil
	}
	t := s.template()
	if t.insertsArguments {
		in, err := c.newInserter(t, args, false)
		if err != nil {
			return nil, err
		}
		return in.bind(args)
	}
	if len(t.marks) > t.headMarks && !t.Selects {
		// As literals they would be wrapped where they do not fit.
		return nil, engine.Rejectf("the arguments in VALUES cannot be checked against the table; " +
			"give each tuple the same number of values, list plain columns, and use no PARTITION BY")
	}
	b := binder{call: c, template: t}
	if err := b.take(args); err != nil {
		return nil, err
	}
	text, err := b.render(nil, 0, len(t.Text))
	if err == nil && len(text) > maxFormValue && (t.Verb == sqltext.Select || t.Verb == sqltext.Insert && t.Data == 0) {
		moved := b
		moved.listsAsInputs, moved.params = true, nil
		// Beside inputs HTTP takes only a short statement, and alone a long one.
		if short, err := moved.render(nil, 0, len(t.Text)); err == nil && len(short) <= maxFormValue {
			b, text = moved, short
		}
	}
	if err != nil {
		return nil, err
	}
	req := engine.Request{SQL: string(text), Params: b.params, Inputs: b.inputs}
	if t.Data == 0 {
		req.Settings = limitsFor(req.SQL)
	}
	return &bound{statement: statement, request: req}, nil
}

// limitsFor raises the limits that arguments have made a statement exceed, and
// no others, since a read-only user may change none.
func limitsFor(sql string) map[string]string {
	var settings map[string]string
	size := strconv.Itoa(2 * len(sql))
	if len(sql) >= maxQuerySize {
		settings = map[string]string{"max_query_size": size}
	}
	if len(sql) > maxElements && 3*strings.Count(sql, "(") >= maxElements || len(sql) >= maxQuerySize {
		settings = merged(settings, map[string]string{"max_ast_elements": size, "max_expanded_ast_elements": strconv.Itoa(8 * len(sql))})
	}
	return settings
}

// binder pairs the arguments of one call with a template's marks.
type binder struct {
	*template
	call *call

	positional []driver.NamedValue
	named      []driver.NamedValue
	params     map[string]string
	inputs     map[string][]byte
	aliases    map[string]*chtype.Type
	// listsAsInputs moves long IN lists and parameters out of the text.
	listsAsInputs bool
	// used is scratch space for take.
	used []bool
}

func isNamed(arg driver.NamedValue) bool { return arg.Name != "" }

// take checks that every mark has its argument, and every argument its mark.
func (b *binder) take(args []driver.NamedValue) error {
	b.positional, b.named = args, nil
	if slices.ContainsFunc(args, isNamed) {
		b.positional = slices.DeleteFunc(slices.Clone(args), isNamed)
		b.named = slices.DeleteFunc(slices.Clone(args), func(arg driver.NamedValue) bool { return !isNamed(arg) })
	}
	b.used = append(b.used[:0], make([]bool, len(args))...)
	for i := range b.marks {
		m := &b.marks[i]
		if b.isText(m) {
			continue
		}
		arg := b.argument(m)
		if arg == nil {
			return b.missing(m)
		}
		b.used[arg.Ordinal-1] = true
	}
	if i := slices.Index(b.used, false); i >= 0 {
		return engine.Rejectf("%s has no placeholder", describe(&args[i]))
	}
	return nil
}

// isText reports whether a mark is no placeholder after all: \?, or the
// conditional operator in a statement that binds in another style.
func (b *binder) isText(m *mark) bool {
	return m.Kind == sqltext.EscapedQuestion || m.Kind == sqltext.Question && (b.hasOrdinals || len(b.positional) == 0)
}

func (b *binder) argument(m *mark) *driver.NamedValue {
	if m.Kind == sqltext.Question || m.Kind == sqltext.Ordinal {
		if uint(m.position) < uint(len(b.positional)) {
			return &b.positional[m.position]
		}
		return nil
	}
	name := m.name()
	for i := range b.named {
		if b.named[i].Name == name {
			return &b.named[i]
		}
	}
	return nil
}

func (b *binder) missing(m *mark) error {
	switch m.Kind {
	case sqltext.Question:
		return engine.Rejectf(`placeholder %d has no argument (write \? for the conditional operator)`, m.position+1)
	case sqltext.Ordinal:
		return engine.Rejectf("%s has no argument", m.Text)
	}
	return engine.Rejectf("%s has no argument; pass sql.Named(%q, value)", m.Text, m.name())
}

func describe(arg *driver.NamedValue) string {
	if arg.Name != "" {
		return fmt.Sprintf("argument %q", arg.Name)
	}
	return "argument " + strconv.Itoa(arg.Ordinal)
}

// render appends a stretch of the text with its placeholders replaced.
func (b *binder) render(dst []byte, from, to int) ([]byte, error) {
	return b.renderWith(dst, from, to, b.appendMark)
}

func (b *binder) renderWith(dst []byte, from, to int, appendMark func([]byte, int) ([]byte, error)) ([]byte, error) {
	dst = slices.Grow(dst, to-from+16*len(b.marks))
	for i := range b.marks {
		m := &b.marks[i]
		if m.Pos < from || m.Pos >= to {
			continue
		}
		dst, from = append(dst, b.Text[from:m.Pos]...), m.End()
		if b.isText(m) {
			dst = append(dst, '?')
			continue
		}
		// A space keeps 10-? with -3 from becoming a comment, and a value from
		// merging with a word or string beside it.
		if len(dst) > 0 && !strings.ContainsRune(" \n(,[=", rune(dst[len(dst)-1])) {
			dst = append(dst, ' ')
		}
		var err error
		if dst, err = appendMark(dst, i); err != nil {
			return nil, err
		}
		if from < len(b.Text) && !strings.ContainsRune(" \n),]", rune(b.Text[from])) && m.Kind != sqltext.Param {
			dst = append(dst, ' ')
		}
	}
	return append(dst, b.Text[from:to]...), nil
}

func (b *binder) appendMark(dst []byte, i int) (_ []byte, err error) {
	m := &b.marks[i]
	arg := b.argument(m)
	switch {
	case m.Kind == sqltext.Param:
		dst, err = b.appendParam(dst, m, arg.Value)
	case m.list != noList:
		dst, err = b.appendSet(dst, m, arg.Value)
	default:
		dst, err = govalue.AppendLiteral(dst, arg.Value)
	}
	if err != nil {
		return nil, rejectValue(describe(arg), err)
	}
	return dst, nil
}

// rejectValue names where a value failed. A look-up that the value needed, and
// that failed, is not the value's fault.
func rejectValue(where string, err error) error {
	if _, lookedUp := errors.AsType[*engine.RunError](err); lookedUp {
		return fmt.Errorf("%s: %w", where, err)
	}
	return engine.Rejectf("%s: %w", where, err)
}
