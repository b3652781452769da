package conn

import (
	"fmt"

	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// parseComposite reads the literal of an array, tuple or map, which is how
// users of other drivers pass one. Its scalars stay text for the column to check.
func parseComposite(text string) (any, error) {
	lexer := sqltext.Lex(text)
	value, ok := parseElement(&lexer, 0)
	if !ok || lexer.Next().Kind != sqltext.End {
		return nil, fmt.Errorf("%.60q is not the literal of an array, tuple or map; pass a slice or map", text)
	}
	return value, nil
}

var closers = map[string]string{"[": "]", "(": ")", "{": "}"}

func parseElement(lexer *sqltext.Lexer, depth int) (any, bool) {
	switch tok := lexer.Next(); {
	case tok.Is("NULL"):
		return nil, true
	case tok.Is("-"):
		return "-" + lexer.Next().Text, true
	case tok.Nesting() <= 0 || depth > govalue.MaxDepth:
		return tok.Value(), tok.Kind == sqltext.String || tok.Kind == sqltext.Number || tok.Kind == sqltext.Word
	default:
		elems := []any{}
		for !lexer.Accept(closers[tok.Text]) {
			if len(elems) > 0 && !lexer.Accept(",") {
				return nil, false
			}
			elem, ok := parseElement(lexer, depth+1)
			if ok && tok.Is("{") && lexer.Accept(":") {
				var value any
				value, ok = parseElement(lexer, depth+1)
				elem = []any{elem, value}
			}
			if !ok {
				return nil, false
			}
			elems = append(elems, elem)
		}
		return elems, true
	}
}
