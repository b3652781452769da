package conn

import (
	"errors"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// checkParam converts a value to the type that its placeholder declares. The
// server would wrap 300 as a UInt8 to 44.
func (b *binder) checkParam(m *mark, value any) (*block.Column, error) {
	_, typeName := m.Param()
	t, err := b.declaredType(typeName)
	if err != nil {
		return nil, err
	}
	switch t.Base().Kind {
	case chtype.Array, chtype.Map, chtype.Tuple, chtype.QBit:
		if text, ok := value.(string); ok {
			if value, err = parseComposite(text); err != nil {
				return nil, err
			}
		}
	}
	column := block.New(t, b.call.clock)
	return column, column.Append(value)
}

// declaredType asks the server about a name that is not canonical, such as BIGINT.
func (b *binder) declaredType(name string) (*chtype.Type, error) {
	if t, err := chtype.Parse(name); err == nil {
		return t, nil
	}
	if t := b.aliases[name]; t != nil {
		return t, nil
	}
	names, err := lookUp[string](b.call, "SELECT toTypeName(defaultValueOfTypeName("+sqltext.QuoteString(name)+"))", nil)
	if err != nil {
		return nil, err
	}
	t, err := chtype.Parse(chtype.OneLine(strings.Join(names, "")))
	if b.aliases == nil {
		b.aliases = map[string]*chtype.Type{}
	}
	b.aliases[name] = t
	return t, err
}

// appendParam leaves the placeholder to the server. Where its text would be
// misread or too long, it writes the same value as an expression.
func (b *binder) appendParam(dst []byte, m *mark, value any) ([]byte, error) {
	name, typeName := m.Param()
	var text string
	if typeName == "Identifier" {
		resolved, err := govalue.Resolve(value)
		var ok bool
		if text, ok = resolved.(string); err != nil || !ok {
			return nil, errors.Join(errors.New("an Identifier must be a string"), err)
		}
		// The server does not unescape an Identifier, and keeps one value for each name.
		if _, repeated := b.params[name]; repeated || sqltext.QuoteIfNeeded(text) != text {
			return append(dst, sqltext.QuoteName(text)...), nil
		}
	} else {
		column, err := b.checkParam(m, value)
		if err != nil {
			return nil, err
		}
		text, err = column.ParamText(0)
		earlier, repeated := b.params[name]
		// A mutation prints its parameters and parses them again, which misreads instants.
		reprinted := b.Verb == sqltext.Mutation && column.Type.Contains(chtype.DateTime)
		// Escaping can double the text.
		long := len(text) > maxFormValue/2
		if long && b.listsAsInputs {
			if sql := b.asConstant(column); sql != "" {
				return append(dst, sql...), nil
			}
		}
		switch {
		case errors.Is(err, block.ErrNoParamText) || long || reprinted || repeated && earlier != text:
			return column.AppendExpression(dst, 0)
		case err != nil:
			return nil, err
		}
	}
	if b.params == nil {
		b.params = map[string]string{}
	}
	b.params[name] = text
	return append(dst, m.Text...), nil
}
