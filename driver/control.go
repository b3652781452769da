package driver

import (
	"context"
	"database/sql"
	"errors"

	"github.com/arrowhouse-go/arrowhouse/conn"
	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// engineOf takes no connection from the pool, which may be exhausted, unless a
// wrapper hides the driver.
func engineOf(ctx context.Context, db *sql.DB) (engine.DeliveryI, error) {
	if d, ok := db.Driver().(Driver); ok && d.connector != nil {
		return d.connector.engine, nil
	}
	var task conn.Reach
	_, err := perform(ctx, db, &task, "SELECT 1")
	return task.Engine, err
}

// Kill asks for the run with the given id to stop; see [WithRunID]. On a
// server, the run may be another process's. Nil does not say that anything
// stopped: only the run's own call does.
func Kill(ctx context.Context, db *sql.DB, runID string) error {
	e, err := engineOf(ctx, db)
	if err != nil {
		return err
	}
	control, ok := e.(engine.ControlI)
	if !ok {
		return errors.New("the engine cannot kill runs")
	}
	return control.Kill(ctx, runID)
}

// Watch calls report about ten times a second with the progress of the run
// with the given id, whenever there is one, until stop is called. On a server
// the user needs SELECT on system.processes. report must not call stop.
func Watch(ctx context.Context, db *sql.DB, runID string, report func(runstream.Progress)) (stop func(), err error) {
	e, err := engineOf(ctx, db)
	if err != nil {
		return nil, err
	}
	subscriptions, ok := e.(engine.SubscriptionI)
	if !ok {
		return nil, errors.New("the engine does not report the progress of runs")
	}
	return subscriptions.Subscribe(runID, report)
}
