package conn

import (
	"bytes"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
)

const (
	// emptySet matches nothing, whatever stands before IN. "()" fails for tuples.
	emptySet = "SELECT NULL WHERE 0"
	// longSet is the number of members from which a set may become an input.
	longSet = 100
)

// appendSet appends the right side of IN. A slice gives the members, and each
// []any in it is a tuple.
func (b *binder) appendSet(dst []byte, m *mark, value any) ([]byte, error) {
	value, err := govalue.Resolve(value)
	if err != nil {
		return nil, err
	}
	members := []any{value}
	if _, isTuple := value.(govalue.Tuple); !isTuple && govalue.IsList(value) {
		elems, _ := govalue.Elements(value)
		members = slices.Clone(elems)
	}
	for i, member := range members {
		if tuple, ok := member.([]any); ok {
			members[i] = govalue.Tuple(tuple)
		}
	}
	if m.list == bareList {
		dst = append(dst, '(')
	}
	if dst, err = b.appendMembers(dst, members); m.list == bareList {
		dst = append(dst, ')')
	}
	return dst, err
}

func (b *binder) appendMembers(dst []byte, members []any) (_ []byte, err error) {
	if len(members) == 0 {
		return append(dst, emptySet...), nil
	}
	if b.listsAsInputs && len(members) >= longSet {
		if file := encodeSet(members); file != nil {
			name := "_arrowhouse_set_" + strconv.Itoa(len(b.inputs)+1)
			b.inputs = merged(b.inputs, map[string][]byte{name: file})
			return append(dst, "SELECT member FROM "+name...), nil
		}
	}
	for i, member := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = govalue.AppendLiteral(dst, member); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// encodeSet returns the members as an Arrow IPC file, or nil if they must stay
// literals. Those then report any error.
func encodeSet(members []any) []byte {
	t, err := govalue.CommonType(members)
	if err != nil {
		return nil
	}
	column := block.New(t, nil)
	for _, member := range members {
		if column.Append(member) != nil {
			return nil
		}
	}
	if !matchesAsLiterals(column) {
		return nil
	}
	batch, err := block.Of([]string{"member"}, []*block.Column{column}, "").Batch()
	if err != nil {
		return nil
	}
	var file bytes.Buffer
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(batch.Schema()))
	if err != nil || writer.Write(batch) != nil || writer.Close() != nil {
		return nil
	}
	return file.Bytes()
}

// matchesAsLiterals reports whether a table of these values selects the rows
// that their literals would. The server converts literals to the type of the
// left side, but converts the left side to the type of a table. So 'ABC…' as a
// literal matches a UUID, and in a table it does not.
func matchesAsLiterals(c *block.Column) bool {
	switch c.Type.Base().Kind {
	case chtype.Int, chtype.UInt, chtype.Bool, chtype.UUID, chtype.IPv4:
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
