package core

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/arrowhouse-go/arrowhouse/engine"
)

// Codes of server errors that the engines act on.
const (
	CodeTimeout = 159

	codeCancelled    = 394
	codeIDInUse      = 216
	codeAccessDenied = 497
)

// HasCode reports whether err is a server's error with one of the codes.
func HasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*engine.ServerError](err)
	return ok && slices.Contains(codes, failure.Code)
}

// Cancelled is the verdict on a run that we stopped, where the transport ends
// it as if it had succeeded.
func Cancelled() error { return NewServerError(codeCancelled, "Query was cancelled") }

var (
	exceptionHead = regexp.MustCompile(`^(?:Code: (\d+)\. )?(?:DB::\w*Exception: )?`)
	exceptionTail = regexp.MustCompile(`\.?(?: \(([A-Z][A-Z0-9_]+)\))?(?: \(version [^\n]*\))?\s*$`)
)

// codeNames corrects and extends ch-go's table, which names the codes of native
// exceptions, since those come without a name.
var codeNames = map[int]string{
	201: "QUOTA_EXCEEDED", 253: "REPLICA_ALREADY_EXISTS", 387: "DICTIONARY_ALREADY_EXISTS",
	748: "AVRO_EXCEPTION", 749: "TCP_CONNECTION_LIMIT_REACHED", 750: "ARROWFLIGHT_INTERNAL_ERROR",
	751: "ARROWFLIGHT_CONNECTION_FAILURE", 752: "ARROWFLIGHT_FETCH_SCHEMA_ERROR", 753: "ARROWFLIGHT_WRITE_ERROR",
	754: "UDF_EXECUTION_FAILED", 755: "TOO_LARGE_LIGHTWEIGHT_UPDATES", 756: "CANNOT_PARSE_PROMQL_QUERY",
	757: "CANNOT_GET_THREAD_PRIORITY", 758: "TOO_MANY_NAMED_COLLECTIONS", 759: "LICENSING_EXCEPTION", 760: "UNICODE_ERROR",
	761: "ACME_ERROR", 762: "HTTP_CONNECTION_LIMIT_REACHED", 763: "SESSION_REFUSED", 764: "DEDUPLICATION_IS_NOT_POSSIBLE",
	765: "UNKNOWN_MASKING_POLICY", 766: "INSTRUMENTATION_ERROR", 767: "REQUIRED_SECOND_FACTOR",
	768: "CANNOT_EXECUTE_PROMQL_QUERY", 769: "NAMED_COLLECTION_IS_USED", 770: "WASM_ERROR",
	771: "CACHE_CANNOT_WRITE_TO_CACHE_DISK", 772: "INCOMPATIBLE_SCHEMA", 773: "MALFORMED_AI_PROVIDER_RESPONSE",
	774: "TABLE_IS_PERMANENTLY_READ_ONLY", 775: "STATELESS_WORKER_DISCOVERY_ERROR", 776: "RESOURCE_LIMIT_EXCEEDED",
	777: "MEMORY_RESERVATION_KILLED", 778: "MEMORY_RESERVATION_FAILED", 779: "UNSUPPORTED_MEDIA_TYPE",
	903: "DISTRIBUTED_CACHE_REGISTRY_SHUTDOWN",
	904: "TOO_MANY_UNAVAILABLE_SHARDS", 1005: "STALE_VERSION", 1006: "INVALID_CURSOR_LOOKUP", 1007: "ILLEGAL_STREAM",
	1008: "TEMPORARY_DATA_NOT_IN_CACHE", 1009: "S3_OBJECT_CHANGED_DURING_READ",
}

// NewServerError takes the decorations off a message, which differ between
// the transports. A zero code is read from the message.
func NewServerError(code int, message string) *engine.ServerError {
	head := exceptionHead.FindStringSubmatch(message)
	if code == 0 {
		code, _ = strconv.Atoi(head[1])
	}
	message = message[len(head[0]):]
	tail := exceptionTail.FindStringSubmatch(message)
	name := cmp.Or(tail[1], codeNames[code])
	if known := proto.Error(code); name == "" && known.IsAError() {
		name = known.String()
	}
	return &engine.ServerError{Code: code, Name: name, Message: strings.TrimSuffix(message, tail[0])}
}
