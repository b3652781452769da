package block

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/govalue"
	"github.com/arrowhouse-go/arrowhouse/internal/wire"
)

var errTooLong = errors.New("it is too long")

// asBytes returns the content of a slice or array of bytes.
func asBytes(v any) ([]byte, bool) {
	switch x := v.(type) {
	case []byte:
		return x, true
	case json.RawMessage:
		return x, true
	}
	rv := reflect.ValueOf(v)
	if rv.Kind() != reflect.Array || rv.Type().Elem() != reflect.TypeFor[byte]() {
		return nil, false
	}
	data := make([]byte, rv.Len())
	reflect.Copy(reflect.ValueOf(data), rv)
	return data, true
}

// stringWriter takes text and bytes, and scalars that have one obvious text.
type stringWriter struct{ refuser }

func putText[S string | []byte](c *Column, s S) error {
	if len(c.data)+len(s) > wire.MaxBytes {
		return errTooLong
	}
	c.data = append(reserve(c.data, len(s)), s...)
	c.endString()
	return nil
}

func (w *stringWriter) putString(s string) error { return putText(w.Column, s) }
func (w *stringWriter) putInt(n int64) error     { return w.putString(strconv.FormatInt(n, 10)) }
func (w *stringWriter) putUint(n uint64) error   { return w.putString(strconv.FormatUint(n, 10)) }
func (w *stringWriter) putTime(t time.Time) error {
	return w.putString(t.Format(time.RFC3339Nano))
}

func (w *stringWriter) putFloat(f float64) error {
	return putText(w.Column, govalue.AppendFloat(nil, f, 64))
}

func (w *stringWriter) putOther(v any) error {
	switch x := v.(type) {
	case uuid.UUID, decimal.Decimal, *big.Int, netip.Addr, bool:
		return w.putString(fmt.Sprint(x))
	case float32:
		return putText(w.Column, govalue.AppendFloat(nil, float64(x), 32))
	}
	if data, ok := asBytes(v); ok {
		return putText(w.Column, data)
	}
	return errWrongKind
}

// fixedStringWriter pads with zero bytes, as the server does.
type fixedStringWriter struct{ refuser }

func (w *fixedStringWriter) putString(s string) error {
	if len(s) > w.Type.Width {
		return errTooLong
	}
	w.data = append(append(w.data, s...), make([]byte, w.Type.Width-len(s))...)
	return nil
}

func (w *fixedStringWriter) putOther(v any) error {
	if id, ok := v.(uuid.UUID); ok && w.Type.Width != len(id) {
		return w.putString(id.String())
	}
	if data, ok := asBytes(v); ok {
		return w.putString(string(data))
	}
	return errWrongKind
}

type uuidWriter struct{ refuser }

func (w *uuidWriter) put(id uuid.UUID) error {
	swapUUIDs(id[:])
	w.data = append(w.data, id[:]...)
	return nil
}

func (w *uuidWriter) putString(s string) error {
	id, err := uuid.Parse(s)
	if err != nil {
		return err
	}
	return w.put(id)
}

func (w *uuidWriter) putOther(v any) error {
	if id, ok := v.(uuid.UUID); ok {
		return w.put(id)
	}
	data, ok := asBytes(v)
	switch {
	case !ok:
		return errWrongKind
	case len(data) == len(uuid.UUID{}):
		return w.put(uuid.UUID(data))
	}
	return w.putString(string(data))
}

type enumWriter struct{ refuser }

var errNoMember = errors.New("it is no member")

func (w *enumWriter) putString(s string) error {
	member, ok := w.Type.Members.IndexOfName(s)
	if !ok {
		return errNoMember
	}
	w.appendFixed(uint64(w.Type.Members.Values[member]))
	return nil
}

func (w *enumWriter) putInt(n int64) error {
	if w.Type.Members.IndexOfValue(n) < 0 {
		return errNoMember
	}
	w.appendFixed(uint64(n))
	return nil
}

func (w *enumWriter) putUint(n uint64) error { return w.putInt(int64(min(n, math.MaxInt64))) }

func (w *enumWriter) putOther(v any) error {
	if data, ok := v.([]byte); ok {
		return w.putString(string(data))
	}
	return errWrongKind
}

type ipWriter struct{ refuser }

func (w *ipWriter) put(addr netip.Addr) error {
	switch {
	case addr.Zone() != "":
		return errors.New("ClickHouse cannot hold its zone")
	case w.Type.Kind == chtype.IPv6:
		w.data = append(w.data, new(addr.As16())[:]...)
	case addr.Unmap().Is4():
		w.appendFixed(uint64(binary.BigEndian.Uint32(new(addr.As4())[:])))
	default:
		return errRange
	}
	return nil
}

func (w *ipWriter) putString(s string) error {
	addr, err := netip.ParseAddr(s)
	if err != nil {
		return err
	}
	return w.put(addr)
}

func (w *ipWriter) putInt(n int64) error { return w.putUint(uint64(n)) }

func (w *ipWriter) putUint(n uint64) error {
	switch {
	case w.Type.Kind == chtype.IPv6:
		return errWrongKind
	case n > math.MaxUint32:
		return errRange
	}
	w.appendFixed(n)
	return nil
}

func (w *ipWriter) putOther(v any) error {
	addr, ok := v.(netip.Addr)
	if data, isBytes := asBytes(v); isBytes {
		addr, ok = netip.AddrFromSlice(data)
	}
	if !ok {
		return errWrongKind
	}
	return w.put(addr)
}

// jsonWriter checks the text, so that the server does not fail halfway through a batch.
type jsonWriter struct{ refuser }

func (w *jsonWriter) put(text []byte) error {
	if !json.Valid(text) || bytes.TrimSpace(text)[0] != '{' {
		return errors.New("it is not a JSON object")
	}
	return putText(w.Column, text)
}

func (w *jsonWriter) putString(s string) error { return w.put([]byte(s)) }

func (w *jsonWriter) putOther(v any) error {
	text, isText := asBytes(v)
	if rv := reflect.ValueOf(v); (rv.Kind() == reflect.Map || rv.Kind() == reflect.Slice) && rv.IsNil() {
		text = []byte("{}")
	} else if !isText {
		var err error
		if text, err = json.Marshal(v); err != nil {
			return err
		}
	}
	return w.put(text)
}
