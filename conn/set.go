package conn

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

const (
	// emptySet matches nothing, whatever stands before IN. "()" fails for tuples.
	emptySet = "SELECT NULL WHERE 0"
	// longSet is the number of members from which a set may become an input.
	longSet = 100
	// maxFolded is a little under the largest value that the server folds into a constant.
	maxFolded = 1<<20 - 1<<10
)

// set is the right side of IN.
type set struct {
	members []any
	// zone is that of the last time among the members. With mixedZones, no one
	// type keeps the calendar day of each.
	zone       string
	mixedZones bool
}

// newSet takes the members from a slice, in which each []any is a tuple. Any
// other value is the only member.
func newSet(value any) (*set, error) {
	value, err := govalue.Resolve(value)
	if err != nil {
		return nil, err
	}
	elems := []any{value}
	if _, isTuple := value.(govalue.Tuple); !isTuple && govalue.IsList(value) {
		elems, _ = govalue.Elements(value)
	}
	s := new(set)
	s.members, err = s.normalise(elems, 0)
	return s, err
}

// normalise turns UUIDs and addresses into text, which the server converts to
// the left side's type. A typed one would match nothing in a String column.
func (s *set) normalise(elems []any, depth int) ([]any, error) {
	if depth > govalue.MaxDepth {
		return nil, govalue.ErrTooDeep
	}
	members := make([]any, len(elems))
	for i, elem := range elems {
		member, err := govalue.Resolve(elem)
		if tuple, ok := member.([]any); ok {
			member = govalue.Tuple(tuple)
		}
		switch x := member.(type) {
		case uuid.UUID:
			member = x.String()
		case netip.Addr:
			member = x.String()
		case time.Time:
			zone := chtype.ZoneName(x)
			s.zone, s.mixedZones = zone, s.mixedZones || s.zone != "" && s.zone != zone
		case govalue.Tuple:
			x, err = s.normalise(x, depth+1)
			member = x
		}
		if err != nil {
			return nil, err
		}
		members[i] = member
	}
	return members, nil
}

func (b *binder) appendSet(dst []byte, m *mark, value any) ([]byte, error) {
	s, err := newSet(value)
	if err != nil {
		return nil, err
	}
	if m.list == bareList {
		dst = append(dst, '(')
	}
	if dst, err = b.appendMembers(dst, m, s); m.list == bareList {
		dst = append(dst, ')')
	}
	return dst, err
}

func (b *binder) appendMembers(dst []byte, m *mark, s *set) (_ []byte, err error) {
	if len(s.members) == 0 {
		return append(dst, emptySet...), nil
	}
	if b.listsAsInputs && len(s.members) >= longSet && !s.mixedZones {
		if sql := b.asInput(m, s); sql != "" {
			return append(dst, sql...), nil
		}
	}
	for i, member := range s.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = govalue.AppendLiteral(dst, member); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// asInput moves the members to an input and returns the SQL that reads them.
// It returns "" if they must stay literals, which then report any error.
func (b *binder) asInput(m *mark, s *set) string {
	t, err := govalue.TypeOf(s.members)
	if err != nil {
		return ""
	}
	array := block.New(t, nil)
	if array.Append(s.members) != nil {
		return ""
	}
	if sql := b.asConstant(array); sql != "" {
		return sql
	}
	members := array.Elements()[0]
	if !matchesAsLiterals(members) {
		return ""
	}
	guard, ok := b.guardIntegers(m, members.Type)
	if !ok {
		return ""
	}
	if query := b.addInput(members); query != "" {
		return query + guard
	}
	return ""
}

// asConstant moves a value to an input and returns SQL that the server folds
// into a constant, which behaves as the literal does. It returns "" for a value
// that the server would not fold.
func (b *binder) asConstant(value *block.Column) string {
	text, err := value.ParamText(0)
	// Size counts four bytes for an offset, and the server eight.
	if err != nil || value.Type.Kind == chtype.Map || len(text) > maxFolded || 2*value.Size() > maxFolded {
		return ""
	}
	if value.Type.Contains(chtype.DateTime) && strings.Contains(text, "'-") {
		return "" // CAST cannot read the text of an instant before 1970
	}
	column := block.New(chtype.MustParse("String"), nil)
	if column.Append(text) != nil {
		return ""
	}
	query := b.addInput(column)
	if query == "" {
		return ""
	}
	return "CAST(assumeNotNull((" + query + ")), " + sqltext.QuoteString(value.Type.Name) + ")"
}

// addInput returns the query that reads column, or "" if it has no Arrow form.
func (b *binder) addInput(column *block.Column) string {
	batch, err := block.Of([]string{"value"}, []*block.Column{column}, "").Batch()
	if err != nil {
		return ""
	}
	file, err := block.EncodeFile(batch)
	if err != nil {
		return ""
	}
	name := "_arrowhouse_input_" + strconv.Itoa(len(b.inputs)+1)
	b.inputs = merged(b.inputs, map[string][]byte{name: file})
	return "SELECT " + name + ".value FROM " + name
}
