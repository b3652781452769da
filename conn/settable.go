package conn

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// This file decides when a table may stand in for the literals of an IN list.

// matchesAsLiterals reports whether a table of these values selects the rows
// that their literals would. The server converts literals to the type of the
// left side, but converts the left side to the type of a table. So 'ABC…' as a
// literal matches a UUID, and in a table it does not.
func matchesAsLiterals(c *block.Column) bool {
	switch c.Type.Base().Kind {
	case chtype.Int, chtype.UInt, chtype.Bool:
		return true
	case chtype.Tuple:
		return !slices.ContainsFunc(c.Elements(), func(elem *block.Column) bool { return !matchesAsLiterals(elem) })
	case chtype.String:
		allCanonical := true
		for i := range c.Len() {
			if stored, at := c.Value(i); stored != nil {
				typed, canonical := classify(string(stored.Bytes(at)))
				if !typed {
					return true // as a literal it could only be compared with text
				}
				allCanonical = allCanonical && canonical
			}
		}
		return allCanonical
	}
	return false
}

var calendarText = regexp.MustCompile(`^-?\d+[-:]\d\d[-:]\d\d([ T.][\d:.+Z -]*)?$`)

// classify reports whether s could be the text of another type, and if so,
// whether it is the text that the server prints.
func classify(s string) (typed, canonical bool) {
	if id, err := uuid.Parse(s); err == nil {
		return true, id.String() == s
	}
	if n, err := strconv.ParseUint(s, 10, 64); err == nil {
		return true, strconv.FormatUint(n, 10) == s
	}
	_, notNumber := strconv.ParseFloat(s, 64)
	_, notAddress := netip.ParseAddr(s)
	return notNumber == nil || notAddress == nil || calendarText.MatchString(s), false
}

// guardIntegers returns what must follow a table of members that holds
// integers. The server would convert the decimal 1.5 or the string '01' to
// match the member 1, so the guard fails the query for such a left side. It
// closes the set's parenthesis and opens one of its own.
func (b *binder) guardIntegers(m *mark, members *chtype.Type) (string, bool) {
	elems := []*chtype.Type{members.Base()}
	if members.Kind == chtype.Tuple {
		elems = members.Elems
	}
	operands := b.leftOperands(m)
	var checks []string
	for i, elem := range elems {
		if !elem.Contains(chtype.Int) && !elem.Contains(chtype.UInt) && !elem.Contains(chtype.Bool) {
			continue
		}
		if len(operands) != len(elems) {
			return "", false
		}
		checks = append(checks, "match(toTypeName("+operands[i]+"), 'Decimal|String')")
	}
	if checks == nil {
		return "", true
	}
	return ") AND (0 = throwIf(" + strings.Join(checks, " OR ") +
		", 'An IN list of this many integers cannot be compared exactly with a Decimal or String; cast the left side')", true
}

// plainCondition matches the tokens, each reduced to a letter or symbol, of a
// condition such as "WHERE t.id NOT IN (?) ORDER" or "AND (a, b) IN ?". There
// an AND after the set changes nothing else.
var plainCondition = regexp.MustCompile(`[C(](n(?:\.n)*|\(n(?:\.n)*(?:,n(?:\.n)*)+\))G?N?I(?:\(\?\)|\?)(?:[CE)]|$)`)

// leftOperands returns the columns before the IN of a plain condition, or nil.
func (b *binder) leftOperands(m *mark) []string {
	var tokens []sqltext.Token
	var letters []byte
	lexer := sqltext.Lex(b.Text)
	for tok := lexer.Next(); tok.Kind != sqltext.End; tok = lexer.Next() {
		letter := byte('x')
		switch {
		case tok.Pos == m.Pos:
			letter = '?'
		case tok.IsAny("WHERE", "PREWHERE", "HAVING", "AND", "OR"):
			letter = 'C'
		case tok.IsAny("ORDER", "GROUP", "LIMIT", "SETTINGS", "UNION"):
			letter = 'E'
		case tok.IsAny("GLOBAL", "NOT", "IN", "(", ")", ",", "."):
			letter = strings.ToUpper(tok.Text)[0]
		case tok.Kind == sqltext.Word || tok.Kind == sqltext.Identifier:
			letter = 'n'
		}
		tokens, letters = append(tokens, tok), append(letters, letter)
	}
	found := plainCondition.FindSubmatchIndex(letters)
	if found == nil {
		return nil
	}
	operands := []string{""}
	for i := found[2]; i < found[3]; i++ {
		switch letters[i] {
		case ',':
			operands = append(operands, "")
		case 'n', '.':
			operands[len(operands)-1] += tokens[i].Text
		}
	}
	return operands
}
