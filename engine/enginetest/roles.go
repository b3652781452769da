package enginetest

import (
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
	"github.com/arrowhouse-go/arrowhouse/runstream/runid"
)

var roleRules = []rule{
	{"Kill", killFailsItsRunAlone},
	{"Watch", watchLastsUntilUnwatch},
	{"Subscribe", subscriptionLastsUntilStop},
	{"Session", sessionKeepsItsState},
	{"SessionInputs", func(p *probe) {
		session := p.session()
		defer session.Close()
		p.on(session).completes(statement("SET max_block_size = 777"))
		p.requireSupport(inputsLastOneRun(p.on(session)), "Inputs")
	}},
	{"Batches", batchesFollowTheSameRules},
	{"Report", reportHasTheFinalCounters},
}

func killFailsItsRunAlone(p *probe) {
	control := role[engine.ControlI](p, p.engine)
	err := control.Kill(p.ctx, runid.Mint())
	p.require(err == nil, "killing a run that does not exist fails: %v", err)

	p, cancel := p.cancellable()
	defer cancel()
	id := runid.Mint()
	bystanderOver, _ := p.background(engine.Request{SQL: silent, RunID: id + "1"})
	over, wait := p.background(engine.Request{SQL: silent, RunID: id})
	time.Sleep(quiet / 5)
	p.await("the killed run ends", func() bool { // a kill may come before the run is known
		err := control.Kill(p.ctx, id)
		p.require(err == nil, "Kill fails: %v", err)
		return over()
	})
	p.require(p.ctx.Err() == nil, "the run outlived Kill")
	p.ends(wait(), runstream.StateFailed)
	p.gives(p.try(statement("SELECT 7")), "7")
	time.Sleep(quiet)
	p.require(!bystanderOver(), "Kill ended another run")
}

// reportsUntilStopped checks that reports come while a run lasts, and end with stop.
func reportsUntilStopped(p *probe, id string, reports func() int, stop func()) {
	p, cancel := p.cancellable()
	defer cancel()
	over, _ := p.background(engine.Request{SQL: silent, RunID: id})
	before := reports()
	p.await("progress is reported", func() bool { return reports() > before })
	stop()
	before = reports()
	time.Sleep(quiet)
	p.require(reports() == before, "progress is still reported after the watcher has left")
	p.require(!over(), "the run ended with its watcher")
}

func watchLastsUntilUnwatch(p *probe) {
	observation, id := role[engine.ObservationI](p, p.engine), runid.Mint()
	p.require(observation.Watch("a'b") != nil, "Watch takes an invalid run id")
	observation.Unwatch(id) // of a run that is not watched
	err := observation.Watch(id)
	p.require(err == nil, "Watch fails: %v", err)
	defer observation.Unwatch(id)
	p.completes(engine.Request{SQL: "SELECT 1", RunID: id}) // the watch outlasts this run
	reportsUntilStopped(p, id, func() int { return p.reports(id) }, func() { observation.Unwatch(id) })
}

func subscriptionLastsUntilStop(p *probe) {
	var reports atomic.Int32
	id := runid.Mint()
	stop, err := role[engine.SubscriptionI](p, p.engine).Subscribe(id, func(runstream.Progress) { reports.Add(1) })
	p.require(err == nil, "Subscribe fails: %v", err)
	reportsUntilStopped(p, id, func() int { return int(reports.Load()) }, stop)
}

func (p *probe) session() engine.SessionI {
	session, err := role[engine.SessionOpenerI](p, p.engine).OpenSession(p.ctx)
	p.require(err == nil, "OpenSession fails: %v", err)
	return session
}

func sessionKeepsItsState(p *probe) {
	const state = "SELECT concat(toString(getSetting('max_block_size')), ' ', currentDatabase(), ' ', toString(n)) FROM enginetest_own"
	session, stranger := p.session(), p.session()
	defer stranger.Close()
	defer session.Close()
	own := p.on(session)
	for _, sql := range []string{"SET max_block_size = 777", "CREATE TEMPORARY TABLE enginetest_own ENGINE = Memory AS SELECT 5 AS n", "USE system"} {
		own.completes(statement(sql))
	}
	own.gives(own.try(statement(state)), "777 system 5")
	if o := own.try(engine.Request{SQL: state, Settings: map[string]string{"max_block_size": "888"}}); !o.rejected {
		own.gives(o, "888 system 5")
	}
	own.fails(statement("SELECT throwIf(1)"))
	err := session.Verify(p.ctx)
	p.require(err == nil && !session.Lost(), "a failed statement loses the session: %v", err)
	own.gives(own.try(statement(state)), "777 system 5")

	for _, other := range []*probe{p, p.on(stranger)} {
		other.fails(statement(state))
		other.gives(other.try(statement("SELECT getSetting('max_block_size') = 777 OR currentDatabase() = 'system' ? 'shared' : 'own'")), "own")
	}

	// A run that is given up may cost the state, but never in silence.
	stream := own.start(statement(endless))
	stream.Next()
	stream.Close()
	if o := own.try(statement(state)); !errors.Is(o.terminal.Cause, engine.ErrSessionLost) {
		own.gives(o, "777 system 5")
	}

	err = session.Close()
	p.require(err == nil, "closing the session fails: %v", err)
	p.require(own.try(statement("SELECT 1")).terminal.State != runstream.StateComplete, "a closed session runs statements")
}

func batchesFollowTheSameRules(p *probe) {
	read := func(sql string, want runstream.StateE) (batches []arrow.RecordBatch) {
		stream := p.start(statement(sql))
		defer stream.Close()
		batches, terminal := collect(p, role[engine.BatchStreamI](p, stream).NextBatch)
		p.ends(outcome{sql: sql, terminal: terminal}, want)
		return batches
	}
	var rows int
	for _, batch := range read(manyBlocks, runstream.StateComplete) { // which outlive their stream
		if n := int(batch.NumRows()); n > 0 {
			first := text(batch.Column(0), 0)
			p.require(first == strconv.Itoa(rows), "row %d is %s", rows, first)
			rows += n
		}
		batch.Release()
	}
	p.require(rows == manyRows, "got %d rows, want %d", rows, manyRows)
	empty := read("SELECT 1 AS n WHERE 0", runstream.StateComplete)
	p.require(len(empty) > 0 && empty[0].Schema().HasField("n"), "an empty result has no batch with its columns")
	for _, batch := range append(empty, read(lateFailure, runstream.StateFailed)...) {
		batch.Release()
	}
}

func reportHasTheFinalCounters(p *probe) {
	table, drop := p.table()
	defer drop()
	stream := p.start(statement("INSERT INTO " + table + " SELECT number FROM numbers(5)"))
	defer stream.Close()
	collect(p, stream.Next)
	report := role[engine.ReportI](p, stream)
	written := report.Summary().WrittenRows
	p.require(written == 5 || written == 0, "the summary counts %d rows written, of 5", written)
	p.require(report.Omitted() == "", "an INSERT omits %s", report.Omitted())
}
