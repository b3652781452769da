package block

import (
	"bytes"
	"slices"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

// On the wire a JSON column is a column for each typed path, a Dynamic for each
// path that the block lists, and a map of the remaining paths to encoded
// values. Reading renders each row as the text that the server would print.

// The layouts of a JSON column.
const (
	jsonByPathV1 = 0
	jsonAsText   = 1
	jsonByPathV2 = 2
)

const maxJSONPaths = 1 << 20

var (
	dynamicType    = chtype.MustParse("Dynamic")
	sharedDataType = chtype.MustParse("Map(String, String)")
)

type jsonState struct {
	asText bool
	// paths holds the block's typed paths, then its dynamic ones.
	paths []jsonEntry
	// shared is the map of remaining paths, and loose its decoded values.
	shared, loose *Column
	entries       []jsonEntry
}

// jsonEntry is a path and where its value is.
type jsonEntry struct {
	path   []byte
	column *Column
	row    int
	// optional marks a dynamic path, which is absent where a typed one is null.
	optional bool
}

func byPath(a, b jsonEntry) int { return bytes.Compare(a.path, b.path) }

func (c *Column) resetJSONPaths() {
	state := c.json
	if state.loose == nil {
		state.shared, state.loose = New(sharedDataType, nil), New(dynamicType, c.clock)
	}
	state.paths = state.paths[:0]
	for i, kid := range c.kids {
		kid.Truncate(0)
		state.paths = append(state.paths, jsonEntry{path: []byte(c.Type.Fields[i]), column: kid})
	}
	state.shared.Truncate(0)
	state.loose.Truncate(0)
}

func (c *Column) readJSONPrefix(s *source) {
	state := c.json
	version := s.Uint(8)
	if state.asText = version == jsonAsText; state.asText || !s.descend() {
		return
	}
	if version == jsonByPathV1 {
		s.Uvarint() // once the most paths that the column keeps apart
	} else if version != jsonByPathV2 {
		s.Corruptf("a JSON column has layout %d; turn off output_format_native_use_flattened_dynamic_and_json_serialization", version)
	}
	c.resetJSONPaths()
	for n := s.Count("paths in a JSON column", maxJSONPaths); n > 0 && s.Err() == nil; n-- {
		state.paths = append(state.paths, jsonEntry{path: bytes.Clone(s.Bytes()), optional: true})
	}
	for i := 0; i < len(state.paths) && s.Err() == nil; i++ {
		p := &state.paths[i]
		if p.optional {
			p.column = New(dynamicType, c.clock)
		}
		p.column.readPrefix(s)
	}
	s.depth--
}

func (c *Column) readJSON(s *source, n int) {
	state := c.json
	if state.asText {
		c.readStrings(s, n)
		return
	}
	for _, p := range state.paths {
		p.column.read(s, n)
	}
	state.shared.read(s, n)
	slices.SortFunc(state.paths, byPath)

	sharedPaths, sharedValues := state.shared.kids[0].kids[0], state.shared.kids[0].kids[1]
	for row := 0; row < n && s.Err() == nil; row++ {
		state.entries = state.entries[:0]
		for _, p := range state.paths {
			if !p.optional || p.column.tags[row] != nullTag {
				state.entries = append(state.entries, jsonEntry{path: p.path, column: p.column, row: row})
			}
		}
		from, to := state.shared.span(row)
		for i := from; i < to && s.Err() == nil; i++ {
			outer := s.enter(sharedValues.Bytes(i))
			state.loose.readBinary(s)
			s.leave(outer)
			state.entries = append(state.entries, jsonEntry{path: sharedPaths.Bytes(i), column: state.loose, row: i})
		}
		if to > from {
			slices.SortFunc(state.entries, byPath)
		}
		c.appendObject(s, state.entries)
	}
}

// readBinaryJSON appends one value that is a list of paths and values.
func (c *Column) readBinaryJSON(s *source) {
	state := c.json
	if state.loose == nil || c.Len() == 0 {
		c.resetJSONPaths()
	}
	state.entries = state.entries[:0]
	for n := s.Count("paths in a JSON value", maxValues); n > 0 && s.Err() == nil; n-- {
		path, column := bytes.Clone(s.Bytes()), state.loose
		if typed, ok := slices.BinarySearch(c.Type.Fields, string(path)); ok {
			column = c.kids[typed]
		}
		row := column.Len()
		column.readBinary(s)
		state.entries = append(state.entries, jsonEntry{path: path, column: column, row: row})
	}
	slices.SortFunc(state.entries, byPath)
	c.appendObject(s, state.entries)
}

// appendObject appends the text of an object with the given sorted paths.
func (c *Column) appendObject(s *source, entries []jsonEntry) {
	if s.Err() != nil {
		return
	}
	p := printer{out: append(c.data, '{'), style: jsonStyle}
	var open []byte // the path of the innermost open object, with its last dot
	for _, entry := range entries {
		for !bytes.HasPrefix(entry.path, open) {
			open = open[:bytes.LastIndexByte(open[:len(open)-1], '.')+1]
			p.out = append(p.out, '}')
		}
		for {
			if p.out[len(p.out)-1] != '{' {
				p.out = append(p.out, ',')
			}
			key, _, nested := bytes.Cut(entry.path[len(open):], []byte{'.'})
			if p.out = append(appendJSONString(p.out, key), ':'); !nested {
				break
			}
			p.out, open = append(p.out, '{'), entry.path[:len(open)+len(key)+1]
		}
		p.value(entry.column, entry.row)
	}
	for range bytes.Count(open, []byte{'.'}) + 1 {
		p.out = append(p.out, '}')
	}
	c.data = p.out
	c.endString()
	s.Fail(p.err)
	s.Within(uint64(len(c.data)), "bytes in one column of a block", wire.MaxBytes)
}

// appendJSONString escapes as the server does, and keeps bytes that are not UTF-8.
func appendJSONString(dst, s []byte) []byte {
	const hex = "0123456789ABCDEF"
	dst = append(dst, '"')
	for i := 0; i < len(s); i++ {
		switch b := s[i]; {
		case b == '"' || b == '\\' || b == '/':
			dst = append(dst, '\\', b)
		case b >= '\b' && b <= '\r' && b != '\v':
			dst = append(dst, '\\', "btn fr"[b-'\b'])
		case b < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&0xf])
		case b == 0xe2 && i+2 < len(s) && s[i+1] == 0x80 && s[i+2]&^1 == 0xa8: // U+2028 and U+2029
			dst = append(dst, '\\', 'u', '2', '0', '2', '8'+s[i+2]&1)
			i += 2
		default:
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}
