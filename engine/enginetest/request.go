package enginetest

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

var requestRules = []rule{
	{"Malformed", malformedRequestsDoNotRun},
	{"RunID", runIDNamesTheRun},
	{"Params", paramsArriveUnchanged},
	{"Settings", settingsLastOneRun},
	{"OwnedSettings", ownedSettingsAreRejected},
	{"Cap", capTruncatesOrFails},
	{"Sensitivity", confinedNeedsClearance},
	{"Cacheable", cacheableNeverFails},
	{"OnProgress", progressEndsWithClose},
}

func malformedRequestsDoNotRun(p *probe) {
	table, drop := p.table()
	defer drop()
	insert := "INSERT INTO " + table + " SELECT 1"
	p.rejects("an empty statement", statement(" \n"))
	for _, id := range []string{"a b", "a'b", "é", strings.Repeat("a", 129)} {
		p.rejects(fmt.Sprintf("the run id %q", id), engine.Request{SQL: insert, RunID: id})
	}
	p.rejects("an unknown sensitivity", engine.Request{SQL: insert, Sensitivity: 99})
	p.rejects("a body without a source", engine.Request{SQL: "INSERT INTO " + table, Body: &engine.Body{Format: "CSV"}})
	p.rejects("an input that is no Arrow file", engine.Request{SQL: insert, Inputs: map[string][]byte{"t": []byte("1,2")}})
	p.holds(table)
}

func runIDNamesTheRun(p *probe) {
	id := runid.Mint() + "_.:-"
	id += strings.Repeat("Z", 128-len(id))
	for range 2 { // an id is free again once its run is over
		o := p.completes(engine.Request{SQL: "SELECT queryID()", RunID: id})
		if !p.NoQueryID {
			p.gives(o, id)
		}
	}
}

func paramsArriveUnchanged(p *probe) {
	first := p.try(engine.Request{SQL: "SELECT {n:Int64} + 1", Params: map[string]string{"n": "-43"}})
	p.requireSupport(!first.rejected, "Params")
	p.gives(first, "-42")
	gives := func(sql, value, want string) {
		p.gives(p.try(engine.Request{SQL: sql, Params: map[string]string{"p": value}}), want)
	}
	for _, value := range []string{"", "it's", `"`, `a\b\`, `\N`, `\n`, "\t\r\n\x00", " x ", "a&b=c+%41#", "{p:String}", "é\xff"} {
		gives("SELECT concat('x', hex({p:String}))", value, fmt.Sprintf("x%X", value))
	}
	gives("SELECT arrayStringConcat({p:Array(String)}, '|')", `['it\'s','a\\b','\t']`, "it's|a\\b|\t")
	gives("SELECT ifNull({p:Nullable(String)}, 'null')", `\N`, "null")
	p.require(p.try(statement("SELECT {p:String}")).terminal.State != runstream.StateComplete, "a parameter outlives its run")
}

func settingsLastOneRun(p *probe) {
	const sql = "SELECT getSetting('log_comment')"
	before := p.values(p.completes(statement(sql)))
	for _, value := range []string{"plain", `it's a\b&c=d`} {
		o := p.try(engine.Request{SQL: sql, Settings: map[string]string{"log_comment": value}})
		p.requireSupport(!o.rejected, "Settings")
		p.gives(o, value)
	}
	p.gives(p.try(statement(sql)), before...)
	o := p.try(engine.Request{SQL: sql, Settings: map[string]string{"enginetest_no_such_setting": "1"}})
	p.require(o.terminal.State != runstream.StateComplete, "an unknown setting is dropped")
	p.gives(p.try(statement(sql)), before...)
}

func ownedSettingsAreRejected(p *probe) {
	for _, key := range []string{"query_id", "default_format", "session_id", "user", "password", "param_p"} {
		p.rejects("the setting "+key, engine.Request{SQL: "SELECT 1", Settings: map[string]string{key: "CSV"}})
	}
}

func capTruncatesOrFails(p *probe) {
	capped := func(rows int, breaks bool) outcome {
		return p.try(engine.Request{
			SQL: fmt.Sprintf("SELECT number FROM numbers(%d) SETTINGS max_block_size = 10", rows),
			Cap: engine.RowCap{MaxResultRows: 20, Breaks: breaks},
		})
	}
	over := capped(1000, true)
	p.requireSupport(!over.rejected, "Cap")
	rows := p.count(p.ends(over, runstream.StateTruncated))
	p.require(20 <= rows && rows < 1000, "a cap of 20 let %d of 1000 rows through", rows)
	p.require(errors.Is(over.terminal.Err(), runstream.ErrTruncated), "the terminal's error is %v", over.terminal.Err())
	p.ends(capped(20, true), runstream.StateTruncated)
	p.ends(capped(19, true), runstream.StateComplete)
	p.ends(capped(20, false), runstream.StateComplete)
	p.ends(capped(21, false), runstream.StateFailed)
	p.require(p.count(p.completes(statement("SELECT number FROM numbers(50)"))) == 50, "a cap outlives its run")
}

func confinedNeedsClearance(p *probe) {
	table, drop := p.table()
	defer drop()
	req := engine.Request{SQL: "INSERT INTO " + table + " SELECT 1", Sensitivity: engine.SensitivityConfined}
	if p.Confined {
		p.completes(req)
		p.holds(table, "1")
		return
	}
	p.rejects("a confined request to an engine that is not cleared", req)
	p.holds(table)
}

func cacheableNeverFails(p *probe) {
	table, drop := p.table()
	defer drop()
	for _, sql := range []string{"INSERT INTO " + table + " SELECT 1", "SELECT now(), rand()", "SELECT * FROM system.one", "SHOW TABLES"} {
		p.completes(engine.Request{SQL: sql, Cacheable: true})
	}
	read := engine.Request{SQL: "SELECT n FROM " + table + " ORDER BY n", Cacheable: true}
	first := p.try(read)
	p.gives(first, "1")
	p.require(!first.result.CacheHit, "the first run of a statement claims a cache hit")

	p.completes(engine.Request{SQL: "INSERT INTO " + table + " SELECT 1", Cacheable: true})
	if again := p.try(read); again.result.CacheHit {
		p.gives(again, "1")
	} else {
		p.gives(again, "1", "1")
	}
	read.Cacheable = false
	fresh := p.try(read)
	p.gives(fresh, "1", "1")
	p.require(!fresh.result.CacheHit, "a request that is not cacheable claims a cache hit")
}

func progressEndsWithClose(p *probe) {
	var late atomic.Int64
	for _, sql := range []string{manyBlocks, endless} {
		var closed atomic.Bool
		stream := p.start(engine.Request{SQL: sql, OnProgress: func(runstream.Progress) {
			if closed.Load() {
				late.Add(1)
			}
		}})
		for more := sql != endless; more; {
			_, more = stream.Next()
		}
		stream.Next()
		stream.Close()
		closed.Store(true)
	}
	time.Sleep(quiet)
	p.require(late.Load() == 0, "OnProgress was called %d times after Close", late.Load())
}
