package embedded

import (
	"regexp"
	"strings"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/block"
	"github.com/arrowhouse-go/arrowhouse/internal/chtype"
	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

// ClickHouse forwards binaryTypes to the servers that a query reads from, and
// then cannot parse their answers. Such a query runs without the setting, and
// its time zones come from a DESCRIBE.

// remotePattern matches the table functions and engines that call a server.
// A false match costs only that DESCRIBE.
const remotePattern = "(?i)(remote|remoteSecure|cluster|clusterAllReplicas|Distributed)[`\"]?\\s*(\\(|/\\*|--)"

var remoteCall = regexp.MustCompile(remotePattern)

// storedRemoteCalls counts what an earlier process may have left in a directory.
var storedRemoteCalls = "SELECT count() FROM (" +
	"SELECT create_table_query AS text FROM system.tables WHERE database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA') " +
	"UNION ALL SELECT create_query FROM system.functions WHERE origin != 'System') WHERE match(text, " + sqltext.QuoteString(remotePattern) + ")"

// mayCallServer also notes a definition through which later queries may.
func (i *instance) mayCallServer(run *core.Run) bool {
	if run.Verb == sqltext.Insert || !mentionsServer(run.Text) {
		return i.callsServers.Load()
	}
	if run.Verb == sqltext.Other {
		i.callsServers.Store(true)
	}
	return true
}

// mentionsServer spares nearly every statement the slow regular expression.
func mentionsServer(text string) bool {
	text = strings.ToLower(text)
	return (strings.Contains(text, "remote") || strings.Contains(text, "cluster") || strings.Contains(text, "distributed")) &&
		remoteCall.MatchString(text)
}

// describeZones returns, by position, the DateTime columns that name a zone.
func (l *link) describeZones(run *core.Run) (map[int]*chtype.Type, error) {
	result, err := l.conn.Query("DESCRIBE ("+run.Text+"\n)", "TSV", run.Params)
	if err != nil {
		return nil, translate(err)
	}
	defer result.Close()
	zoned := map[int]*chtype.Type{}
	for i, cells := range sqltext.SplitTSV(string(result.Bytes())) {
		if len(cells) > 1 && strings.HasPrefix(cells[1], "DateTime(") {
			if zoned[i], err = chtype.Parse(cells[1]); err != nil {
				return nil, err
			}
		}
	}
	return zoned, nil
}

func (o *output) restoreZones(b *block.Block) {
	for i, t := range o.zoned {
		if i < len(b.Columns) && b.Columns[i].Type.Name == "DateTime" {
			b.Columns[i].Type = t
		}
	}
}
