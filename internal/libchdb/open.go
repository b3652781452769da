//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios

package libchdb

import (
	"fmt"

	"github.com/ebitengine/purego"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

func open() (*library, error) {
	path, err := libpath.Find()
	if err != nil {
		return nil, err
	}
	// The handle is never closed, even on failure: the engine is not built to be unloaded.
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, unusable(path, err)
	}
	l := new(library)
	for _, sym := range l.symbols() {
		addr, err := purego.Dlsym(handle, sym.name)
		if err != nil {
			return nil, unusable(path, fmt.Errorf("it is too old to have %s", sym.name))
		}
		purego.RegisterFunc(sym.fn, addr)
	}
	return l, nil
}

// unusable describes a file that was found but cannot serve. The plain installer would only find
// the same file again, hence the flag.
func unusable(path string, cause error) error {
	return fmt.Errorf("cannot use %s: %w; run `%s -pinned` to get libchdb %s, and set %s to the path it prints",
		path, cause, libpath.InstallCommand, libpath.Version, libpath.EnvVar)
}

// symbol pairs a C name with a pointer to the func variable that will call it.
type symbol struct {
	name string
	fn   any
}

func (l *library) symbols() []symbol {
	return []symbol{
		{"chdb_set_signal_handlers_enabled", &l.setSignalHandlers},
		{"chdb_query_cmdline", &l.cmdline},
		{"chdb_connect", &l.connect},
		{"chdb_close_conn", &l.closeConn},
		{"chdb_query_with_params_n", &l.query},
		{"chdb_stream_query_with_params_n", &l.streamQuery},
		{"chdb_stream_fetch_result", &l.fetch},
		{"chdb_stream_cancel_query", &l.cancelQuery},
		{"chdb_stream_insert_with_params_n", &l.streamInsert},
		{"chdb_stream_append", &l.appendInsert},
		{"chdb_stream_done", &l.finishInsert},
		{"chdb_stream_insert_error", &l.insertError},
		{"chdb_destroy_insert_stream", &l.destroyInsert},
		{"chdb_result_buffer", &l.resultBuffer},
		{"chdb_result_length", &l.resultLength},
		{"chdb_result_error", &l.resultError},
		{"chdb_result_rows_read", &l.resultRows},
		{"chdb_result_bytes_read", &l.resultBytes},
		{"chdb_result_storage_rows_read", &l.readRows},
		{"chdb_result_storage_bytes_read", &l.readBytes},
		{"chdb_result_rows_written", &l.writtenRows},
		{"chdb_result_bytes_written", &l.writtenBytes},
		{"chdb_destroy_query_result", &l.destroyResult},
	}
}
