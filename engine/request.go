package engine

import (
	"io"
	"iter"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

// FormatArrowStream is the default format: the data frames of a run join into
// one Arrow IPC stream.
const FormatArrowStream = "ArrowStream"

// Request is one statement and the terms under which it runs. An engine
// rejects a field that it cannot honour; it never drops one, apart from the
// advisory Cacheable and OnProgress.
type Request struct {
	// RunID names the run and is the server's query id. Empty lets the engine
	// choose; otherwise it must pass [runid.Valid].
	RunID string
	// SQL is the final text of one statement.
	SQL string
	// Format is the ClickHouse format of the delivered bytes. Empty is the
	// engine's default.
	Format string
	// Params holds the values for {name:Type} by bare name, as plain text: a
	// string as it is, an array, map or tuple as a SQL literal, and NULL for a
	// Nullable type as \N. The engine adds the quoting of its wire.
	Params map[string]string
	// Settings are passed on verbatim. See [OwnsSetting] for the exceptions.
	Settings map[string]string
	// Inputs holds Arrow IPC files that this run alone sees as tables.
	Inputs map[string][]byte
	// Cap limits the rows of the result.
	Cap RowCap
	// Sensitivity says where the request may travel.
	Sensitivity SensitivityE
	// Cacheable vouches that the statement is deterministic. It never causes
	// a failure.
	Cacheable bool
	// OnProgress is called from any goroutine, and never after the stream's Close.
	OnProgress func(runstream.Progress)
	// Body is the data of an INSERT whose SQL ends before VALUES or FORMAT.
	Body *Body
}

// RowCap is a limit that a request sets on itself. The zero value is no limit.
type RowCap struct {
	MaxResultRows uint64
	// Breaks makes a result that reaches the limit end as truncated. Without
	// it, a result that exceeds the limit fails.
	Breaks bool
}

// SensitivityE classifies the data that a request touches.
type SensitivityE uint8

const (
	// SensitivityOrdinary data may go to any engine.
	SensitivityOrdinary SensitivityE = iota
	// SensitivityConfined data goes only to an engine cleared for it. Others
	// reject the request before a byte of it leaves.
	SensitivityConfined
)

// Body is the data of an INSERT: either Reader with its Format, or Blocks.
// The engine pulls it at most once, from any goroutine. An error from either
// source aborts the INSERT.
type Body struct {
	Format string
	Reader io.Reader

	// Blocks yields blocks that all have the same names and types. A block's
	// bytes are valid until the next is pulled.
	Blocks iter.Seq2[Block, error]
	// NullsAsDefaults lists the blocks' columns as "name Type, ..." if some
	// are Nullable only so that NULL selects the table's DEFAULT.
	NullsAsDefaults string

	// OnColumns is advisory. An engine whose server states the table's columns
	// before it takes any row passes that text on, before it pulls the body.
	OnColumns func(description string)
}

// Block is a group of rows, stored by column.
type Block struct {
	Rows    int
	Columns []BlockColumn
}

// Structure lists the columns as in CREATE TABLE.
func (b Block) Structure() string {
	definitions := make([]string, len(b.Columns))
	for i, c := range b.Columns {
		definitions[i] = sqltext.QuoteName(c.Name) + " " + c.Type
	}
	return strings.Join(definitions, ", ")
}

// BlockColumn is one column of a [Block].
type BlockColumn struct {
	Name string
	Type string
	// Data is the column as ClickHouse's Native format lays it out.
	Data []byte
}

// ownedSettings are the keys through which a transport carries something
// other than a setting.
var ownedSettings = map[string]bool{
	"query": true, "query_id": true, "replace_running_query": true,
	"default_format": true, "format": true, "output_format": true, "client_protocol_version": true,
	"output_format_native_encode_types_in_binary_format": true,
	"input_format_native_decode_types_in_binary_format":  true,
	"compress": true, "decompress": true, "database": true,
	"session_id": true, "session_check": true, "session_timeout": true, "close_session": true,
	"user": true, "password": true, "quota_key": true,
}

// OwnsSetting reports whether key belongs to the engine: it carries the run
// id, the format, the session, credentials or a parameter.
func OwnsSetting(key string) bool {
	key = strings.ToLower(key)
	return ownedSettings[key] || strings.HasPrefix(key, "param_")
}

// Validate rejects a request that is malformed for every engine.
func (r *Request) Validate() error {
	switch {
	case r.RunID != "" && !runid.Valid(r.RunID):
		return Rejectf("run id %q must have 1 to 128 characters from A-Za-z0-9_.:-", r.RunID)
	case strings.TrimSpace(r.SQL) == "":
		return Rejectf("the statement is empty")
	case r.Format != "" && !isName(r.Format):
		return Rejectf("%q is not the name of a format", r.Format)
	case r.Sensitivity > SensitivityConfined:
		return Rejectf("sensitivity %d is unknown", r.Sensitivity)
	}
	for key := range r.Settings {
		if OwnsSetting(key) {
			return Rejectf("%q belongs to the engine and cannot be given as a setting", key)
		}
		if !isName(strings.ReplaceAll(key, ".", "_")) {
			return Rejectf("%q is not the name of a setting", key)
		}
	}
	for name := range r.Params {
		if !isName(name) {
			return Rejectf("parameter name %q must consist of letters, digits and _", name)
		}
	}
	for name := range r.Inputs {
		if !isName(name) {
			return Rejectf("input name %q must consist of letters, digits and _", name)
		}
	}
	return r.Body.validate()
}

func (b *Body) validate() error {
	switch {
	case b == nil:
	case (b.Reader == nil) == (b.Blocks == nil):
		return Rejectf("a body needs either a Reader or Blocks")
	case b.Reader != nil && !isName(b.Format):
		return Rejectf("%q is not the name of a format", b.Format)
	}
	return nil
}

func isName(s string) bool {
	for i, c := range []byte(s) {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return s != ""
}
