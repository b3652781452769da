package libchdb

import (
	"unsafe"
)

// Result is the output of a statement, or one chunk of it, in the library's memory. It must be
// closed, and is not safe for concurrent use.
type Result struct {
	handle resultHandle // 0 once closed
}

// Counters is the work that the engine reports with a [Result]. A chunk counts only the work
// done since the one before it.
type Counters struct {
	ResultRows, ResultBytes   uint64 // the output, measured before formatting
	ReadRows, ReadBytes       uint64 // taken from storage
	WrittenRows, WrittenBytes uint64 // materialized views included
}

func newResult(handle resultHandle) (*Result, error) {
	if err := consumeFailure(handle); err != nil {
		return nil, err
	}
	return &Result{handle: handle}, nil
}

// consumeFailure returns the error that handle carries, if any, and in that case frees it.
func consumeFailure(handle resultHandle) error {
	if handle == 0 {
		return &Error{Message: "libchdb returned no result"}
	}
	if message := lib.resultError(handle); message != "" {
		lib.destroyResult(handle)
		return &Error{Message: message}
	}
	return nil
}

// Bytes returns the output without copying it. The slice must not be changed, nor used after Close.
func (r *Result) Bytes() []byte {
	if r.handle == 0 {
		return nil
	}
	// The library owns the buffer and keeps it in place until the result is destroyed.
	return unsafe.Slice(lib.resultBuffer(r.handle), lib.resultLength(r.handle))
}

// Counters returns the result's counters, or zeros after Close.
func (r *Result) Counters() Counters {
	if r.handle == 0 {
		return Counters{}
	}
	return Counters{
		ResultRows:   lib.resultRows(r.handle),
		ResultBytes:  lib.resultBytes(r.handle),
		ReadRows:     lib.readRows(r.handle),
		ReadBytes:    lib.readBytes(r.handle),
		WrittenRows:  lib.writtenRows(r.handle),
		WrittenBytes: lib.writtenBytes(r.handle),
	}
}

// Close frees the output.
func (r *Result) Close() {
	if r.handle != 0 {
		lib.destroyResult(r.handle)
		r.handle = 0
	}
}
