package rows

import (
	"math/big"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/shopspring/decimal"

	"github.com/arrowhouse-go/arrowhouse/internal/block"
)

// wideReader reads integers of 128 and 256 bits.
type wideReader struct {
	cells
	raw []byte
}

func (r *wideReader) bind(a arrow.Array) error {
	r.set(a)
	r.raw = rawValues(a, r.t.Width)
	return nil
}

func (r *wideReader) read(row int, n *big.Int) *big.Int {
	return block.BigInt(n, r.raw[row*r.t.Width:][:r.t.Width], r.t.IsSigned())
}

func (r *wideReader) value(row int) any { return r.read(row, new(big.Int)) }

func (r *wideReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch t {
	case bigIntType:
		return func(row int, dst address) error {
			n := at[big.Int](dst)
			*n = big.Int{} // a copy of the old value may share its digits
			r.read(row, n)
			return nil
		}, nil
	case decimalType:
		return storing(func(row int) decimal.Decimal { return decimal.NewFromBigInt(r.read(row, new(big.Int)), 0) }), nil
	}
	return nil, nil
}

type decimalReader struct {
	cells
	raw   []byte
	width int
	texts textSlab
	buf   []byte
	wide  big.Int
}

func (r *decimalReader) bind(a arrow.Array) error {
	r.set(a)
	r.width = max(r.t.Width, 16)
	r.raw = rawValues(a, r.width)
	return nil
}

func (r *decimalReader) bytes(row int) []byte { return r.raw[row*r.width:][:r.width] }

func (r *decimalReader) string(row int) string {
	r.buf = block.AppendNumber(r.buf[:0], r.bytes(row), true, r.t.Scale)
	return r.texts.keep(r.buf)
}

func (r *decimalReader) value(row int) any { return r.texts.box(r.string(row)) }

func (r *decimalReader) decimal(row int) decimal.Decimal {
	if n, ok := block.SmallInt(r.bytes(row), true); ok {
		return decimal.New(n, -int32(r.t.Scale))
	}
	return decimal.NewFromBigInt(block.BigInt(&r.wide, r.bytes(row), true), -int32(r.t.Scale))
}

func (r *decimalReader) scanner(t reflect.Type, _ bool) (scanner, error) {
	switch {
	case t == decimalType:
		return storing(r.decimal), nil
	case t.Kind() == reflect.String:
		return storing(r.string), nil
	}
	return nil, nil
}
