package block

import "github.com/arrowhouse-go/arrowhouse/internal/chtype"

// On the wire a Dynamic is a Variant whose members each block lists anew. One
// further member holds values of all other types, each with its encoded type.
// Reading moves those into kids of their own, so nothing else meets them.

type dynamicState struct {
	// kidByType finds the kids that single values are appended to.
	kidByType map[string]int32
	shared    *Column
}

var sharedVariantType = &chtype.Type{Kind: chtype.String, Name: "SharedVariant"}

func newSharedVariant() *Column { return New(sharedVariantType, nil) }

// kidFor returns the kid of a Dynamic that takes single values of type t.
func (c *Column) kidFor(t *chtype.Type) int32 {
	kid, ok := c.dynamic.kidByType[t.Name]
	if !ok {
		kid = int32(len(c.kids))
		c.dynamic.kidByType[t.Name], c.kids = kid, append(c.kids, New(t, c.clock))
	}
	return kid
}

func (c *Column) readDynamicPrefix(s *source) {
	if !s.descend() {
		return
	}
	switch version := s.Uint(8); version {
	case 1:
		s.Uvarint() // once the most types that the column keeps apart
	case 2:
	default:
		s.Corruptf("a Dynamic column has layout %d; turn off output_format_native_use_flattened_dynamic_and_json_serialization", version)
	}
	for n := s.Count("types in a Dynamic column", chtype.MaxVariants-1); n > 0 && s.Err() == nil; n-- {
		c.kids = append(c.kids, New(s.parseType(s.typeName()), c.clock))
	}
	c.dynamic.shared = newSharedVariant()
	c.kids = sortedMembers(append(c.kids, c.dynamic.shared))
	s.expectVersion("a Dynamic column's variant", 0)
	for _, kid := range c.kids {
		kid.readPrefix(s)
	}
	s.depth--
}

func (c *Column) readDynamic(s *source, n int) {
	c.readUnion(s, n)
	shared := c.dynamic.shared
	if s.Err() != nil || shared.Len() == 0 {
		return
	}
	for i, tag := range c.tags {
		if tag == nullTag || c.kids[tag] != shared {
			continue
		}
		outer := s.enter(shared.Bytes(int(c.slots[i])))
		c.tags[i] = c.readTypedValue(s)
		if s.leave(outer); s.Err() != nil {
			return
		}
		if c.tags[i] != nullTag {
			c.slots[i] = int32(c.kids[c.tags[i]].Len() - 1)
		}
	}
}

// readTypedValue appends an encoded type's value to a kid, and returns which.
func (c *Column) readTypedValue(s *source) int32 {
	t := s.parseType(chtype.ReadBinaryName(s.Reader))
	if t.Kind == chtype.Nothing || !s.descend() {
		return nullTag
	}
	kid := c.kidFor(t)
	c.kids[kid].readBinary(s)
	s.depth--
	return kid
}
