package conn

import (
	"strconv"

	"github.com/arrowhouse-go/arrowhouse/internal/sqltext"
)

const tokenSetting = "insert_deduplication_token"

// tokenUses gives each further insert under one token a suffix. The server
// would otherwise keep the first insert and drop the others in silence.
type tokenUses map[string]int

func (u tokenUses) next(token string) string {
	if u[token]++; u[token] > 1 {
		return token + "-part" + strconv.Itoa(u[token])
	}
	return token
}

// noteSet follows the one session setting that the driver acts on.
func (c *Conn) noteSet(statement *sqltext.Statement) {
	for _, s := range statement.Settings {
		if s.Name == tokenSetting && s.Value.Is("DEFAULT") {
			c.token = ""
		} else if s.Name == tokenSetting {
			c.token = s.Value.Value()
		}
	}
}

// withNextToken does for a token in the statement's SETTINGS what
// [call.request] does for any other.
func (b *batch) withNextToken(sql string) string {
	for _, s := range sqltext.Split(sql)[0].Settings {
		if token := s.Value.Value(); s.Name == tokenSetting && token != "" {
			return sql[:s.Value.Pos] + sqltext.QuoteString(b.tx.tokens.next(token)) + sql[s.Value.End():]
		}
	}
	return sql
}
