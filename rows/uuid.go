package rows

import (
	"encoding/hex"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
)

type uuidReader struct {
	cells
	raw   []byte
	texts textSlab
}

func (r *uuidReader) bind(a arrow.Array) error {
	r.set(a)
	r.raw = rawValues(a, len(uuid.UUID{}))
	return nil
}

func (r *uuidReader) get(row int) uuid.UUID { return uuid.UUID(r.raw[16*row:]) }

func (r *uuidReader) string(row int) string {
	id, text := r.raw[16*row:][:16], [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	hex.Encode(text[:], id[:4])
	hex.Encode(text[9:], id[4:6])
	hex.Encode(text[14:], id[6:8])
	hex.Encode(text[19:], id[8:10])
	hex.Encode(text[24:], id[10:])
	return r.texts.keep(text[:])
}

func (r *uuidReader) value(row int) any { return r.texts.box(r.string(row)) }

func (r *uuidReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch {
	case t.Kind() == reflect.Array && uuidType.ConvertibleTo(t):
		return storing(r.get), nil
	case t.Kind() == reflect.String:
		return storing(r.string), nil
	}
	return nil, nil
}
