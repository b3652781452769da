package chhttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

const greeting = `SELECT name, value, readonly, version() FROM system.settings WHERE name LIKE '%overflow_mode%' OR name IN (
'max_result_rows', 'max_result_bytes', 'extremes', 'enable_http_compression', 'http_zlib_compression_level',
'http_write_exception_in_output_format',
'use_query_cache', 'query_cache_nondeterministic_function_handling', 'query_cache_system_table_handling')`

// loginFailures are the codes of an unknown database, user or password.
var loginFailures = []int{81, 192, 193, 194, 195, 516}

// greet checks the login, as the native handshake does. It also learns the
// limits in the user's profile, because no answer over HTTP tells when one breaks.
func (l *link) greet(ctx context.Context) error {
	var settings map[string]string
	if profile := l.config.Settings["profile"]; profile != "" {
		settings = map[string]string{"profile": profile}
	}
	table, err := l.exchange(ctx, greeting, settings)
	switch _, refused := errors.AsType[*engine.ServerError](err); {
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("no answer to an HTTP request (does this port speak the native protocol, or need TLS?): %w", err)
	case err != nil && !refused, core.HasCode(err, loginFailures...):
		return err
	}
	l.limits, l.changeable = map[string]string{}, map[string]string{}
	for _, cells := range table {
		if len(cells) != 4 {
			continue
		}
		if name, value := cells[0], cells[1]; value != "throw" && value != "0" {
			l.limits[name] = value
		}
		if cells[2] == "0" {
			l.changeable[cells[0]] = cells[1]
		}
		l.hidesFailures = versionBefore(cells[3], 24, 11)
	}
	return nil
}

func versionBefore(version string, year, month int) bool {
	parts := append(strings.Split(version, "."), "")
	major, _ := strconv.Atoi(parts[0])
	minor, _ := strconv.Atoi(parts[1])
	return major < year || major == year && minor < month
}
