// Package wire reads the primitives of ClickHouse's binary formats.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// MaxBytes limits one string, and the bytes of one column in one block. It is
// what Arrow's 32-bit offsets can address.
const MaxBytes = math.MaxInt32

const (
	bufferSize = 64 << 10
	// trustedClaim is how much memory a length may claim before its bytes arrive.
	trustedClaim = 1 << 20
)

// Reader is a buffered reader that keeps its first error and returns zeros
// from then on, so that decoders check Err once per step, not once per value.
type Reader struct {
	src     io.Reader
	unread  []byte
	storage []byte
	scratch []byte
	err     error
}

// NewReader reads from src.
func NewReader(src io.Reader) *Reader { return &Reader{src: src} }

// Reset makes r read from src, and forgets what it holds.
func (r *Reader) Reset(src io.Reader) { r.src, r.unread, r.err = src, nil, nil }

// ResetBytes makes r read data, without copying it.
func (r *Reader) ResetBytes(data []byte) { r.src, r.unread, r.err = nil, data, nil }

// Err returns the first error. Running out of bytes is io.ErrUnexpectedEOF.
func (r *Reader) Err() error { return r.err }

// Fail records err, unless it is nil or an error is already recorded.
func (r *Reader) Fail(err error) {
	if r.err != nil || err == nil {
		return
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	r.err, r.unread = err, nil
}

// Corruptf records that the bytes do not follow the format.
func (r *Reader) Corruptf(format string, args ...any) {
	if r.err == nil {
		r.Fail(fmt.Errorf("corrupt data: "+format, args...))
	}
}

// Buffered returns the bytes that have arrived and are not yet consumed.
func (r *Reader) Buffered() []byte { return r.unread }

// Skip consumes n of the buffered bytes.
func (r *Reader) Skip(n int) { r.unread = r.unread[n:] }

// Await blocks until a byte is buffered. It does not record its error, which
// is io.EOF at a clean end, so reading may go on after a timeout.
func (r *Reader) Await() error {
	for len(r.unread) == 0 {
		if r.err != nil {
			return r.err
		}
		if r.src == nil {
			return io.EOF
		}
		if r.storage == nil {
			r.storage = make([]byte, bufferSize)
		}
		n, err := r.src.Read(r.storage)
		if r.unread = r.storage[:n]; n == 0 && err != nil {
			return err
		}
	}
	return nil
}

// Read implements io.Reader. A large read bypasses the buffer.
func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && len(p) >= bufferSize/2 && r.src != nil && r.err == nil {
		return r.src.Read(p)
	}
	if err := r.Await(); err != nil {
		return 0, err
	}
	n := copy(p, r.unread)
	r.Skip(n)
	return n, nil
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.unread) == 0 {
		if r.Fail(r.Await()); r.err != nil {
			return 0
		}
	}
	b := r.unread[0]
	r.Skip(1)
	return b
}

// Uvarint reads a variable-length integer.
func (r *Reader) Uvarint() uint64 {
	var n uint64
	for shift := 0; shift < 64; shift += 7 {
		b := r.Byte()
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
	r.Corruptf("a number has more than 64 bits")
	return 0
}

// Count reads a variable-length count of what, which may not exceed limit.
func (r *Reader) Count(what string, limit int) int { return r.Within(r.Uvarint(), what, limit) }

// Within returns n, or fails and returns 0 if it exceeds limit.
func (r *Reader) Within(n uint64, what string, limit int) int {
	if n > uint64(limit) {
		r.Corruptf("%d %s exceed the limit of %d", n, what, limit)
	}
	if r.err != nil {
		return 0
	}
	return int(n)
}

// Uint reads a little-endian integer of up to eight bytes.
func (r *Reader) Uint(size int) uint64 {
	var padded [8]byte
	copy(padded[:], r.Take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// Take consumes n bytes and returns them, valid until the next read.
func (r *Reader) Take(n int) []byte {
	if n <= len(r.unread) {
		data := r.unread[:n]
		r.Skip(n)
		return data
	}
	data := r.Append(r.scratch[:0], n)
	if cap(data) <= bufferSize {
		r.scratch = data
	}
	return data
}

// Bytes reads a string with its length, valid until the next read.
func (r *Reader) Bytes() []byte { return r.Take(r.Count("bytes in a string", MaxBytes)) }

// Text reads a string with its length.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Append reads n bytes onto dst. Memory grows as the bytes arrive, so a
// corrupt length costs little.
func (r *Reader) Append(dst []byte, n int) []byte {
	r.Within(uint64(len(dst))+uint64(n), "bytes in one column of a block", MaxBytes)
	if r.src == nil && n > len(r.unread) {
		r.Fail(io.ErrUnexpectedEOF)
	}
	for n > 0 && r.err == nil {
		if cap(dst)-len(dst) < n {
			dst = slices.Grow(dst, min(n, max(3*len(dst), trustedClaim)))
		}
		got, err := r.Read(dst[len(dst):min(cap(dst), len(dst)+n)])
		if dst, n = dst[:len(dst)+got], n-got; n > 0 {
			r.Fail(err)
		}
	}
	return dst
}

// AppendString appends s with its length.
func AppendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}
