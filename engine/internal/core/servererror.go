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

// renamedCodes corrects ch-go's table, which names the codes of native
// exceptions, since those come without a name.
var renamedCodes = map[int]string{201: "QUOTA_EXCEEDED", 253: "REPLICA_ALREADY_EXISTS", 387: "DICTIONARY_ALREADY_EXISTS"}

// NewServerError takes the decorations off a message, which differ between
// the transports. A zero code is read from the message.
func NewServerError(code int, message string) *engine.ServerError {
	head := exceptionHead.FindStringSubmatch(message)
	if code == 0 {
		code, _ = strconv.Atoi(head[1])
	}
	message = message[len(head[0]):]
	tail := exceptionTail.FindStringSubmatch(message)
	name := tail[1]
	if known := proto.Error(code); name == "" && known.IsAError() {
		name = cmp.Or(renamedCodes[code], known.String())
	}
	return &engine.ServerError{Code: code, Name: name, Message: strings.TrimSuffix(message, tail[0])}
}
