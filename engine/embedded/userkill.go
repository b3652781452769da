package embedded

import (
	"bytes"
	"strings"
	"sync"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb"
)

// An application's own KILL statement can end a query without an error. Every
// connection to the instance is ours, so the victims can be found and told.

var (
	// killing is held by such a statement until its victims are marked.
	killing sync.RWMutex
	// running holds the links that have a run, by marker.
	running sync.Map
)

func watch(l *link)   { running.Store(l.marker, l) }
func unwatch(l *link) { running.Delete(l.marker) }

func awaitKills() {
	killing.RLock()
	defer killing.RUnlock()
}

func (l *link) runKill(run *core.Run, format string) (*libchdb.Result, error) {
	killing.Lock()
	defer killing.Unlock()
	processes, err := query(l.conn, "SELECT query_id, Settings['"+markerSetting+"'] FROM system.processes")
	if err != nil {
		return nil, err
	}
	result, err := l.conn.Query(run.Text, format, run.Params)
	if strings.EqualFold(lastWord(run.Text), "TEST") {
		return result, err
	}

	named, spared := 0, map[string]bool{l.marker: true}
	for line := range strings.Lines(processes) {
		queryID, marker, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if err == nil && bytes.Contains(result.Bytes(), []byte(queryID)) {
			named++
			markKilled(marker)
		} else {
			spared[marker] = true
		}
	}
	// A victim that the list above lacks can only have started since.
	if err == nil && uint64(named) < result.Counters().ResultRows {
		for marker := range running.Range {
			if !spared[marker.(string)] || format != "Native" {
				markKilled(marker.(string))
			}
		}
	}
	return result, err
}

func markKilled(marker string) {
	if victim, ok := running.Load(marker); ok {
		victim.(*link).killed.Store(true)
	}
}

func lastWord(text string) string {
	words := strings.Fields(text)
	return words[len(words)-1]
}
