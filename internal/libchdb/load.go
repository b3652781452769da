package libchdb

import "sync"

// Opaque pointers into the library's memory.
type (
	connHandle   uintptr
	resultHandle uintptr
	insertHandle uintptr
)

// startFunc is the signature shared by the three calls that start a statement.
type startFunc[H resultHandle | insertHandle] func(
	conn connHandle, sql string, sqlLen uint, format string, formatLen uint,
	names []*byte, nameLens []uint, values []*byte, valueLens []uint, count uint,
) H

// library holds the C functions. In their signatures uint stands for size_t.
type library struct {
	setSignalHandlers func(enabled int32)
	cmdline           func(argc int32, argv []*byte) resultHandle
	connect           func(argc int32, argv []*byte) *connHandle
	closeConn         func(*connHandle)

	query       startFunc[resultHandle]
	streamQuery startFunc[resultHandle]
	fetch       func(connHandle, resultHandle) resultHandle
	cancelQuery func(connHandle, resultHandle)

	streamInsert  startFunc[insertHandle]
	appendInsert  func(insert insertHandle, data []byte, size uint) int32
	finishInsert  func(insertHandle) resultHandle
	insertError   func(insertHandle) string
	destroyInsert func(insertHandle)

	resultBuffer  func(resultHandle) *byte
	resultLength  func(resultHandle) uint
	resultError   func(resultHandle) string
	resultRows    func(resultHandle) uint64
	resultBytes   func(resultHandle) uint64
	readRows      func(resultHandle) uint64
	readBytes     func(resultHandle) uint64
	writtenRows   func(resultHandle) uint64
	writtenBytes  func(resultHandle) uint64
	destroyResult func(resultHandle)
}

var (
	loadMu sync.Mutex
	// lib is set once, by Load. Every handle comes from a call that went through Load first,
	// so methods read lib without the lock.
	lib *library
)

// Load finds the library and loads it for the life of the process. After a failure it may be
// called again. [Connect] and [Cmdline] call it themselves.
func Load() error {
	loadMu.Lock()
	defer loadMu.Unlock()
	if lib != nil {
		return nil
	}
	loaded, err := open()
	if err != nil {
		return err
	}
	// The engine's handlers would take over SIGSEGV, and a nil dereference in Go would then hang.
	loaded.setSignalHandlers(0)
	lib = loaded
	return nil
}
