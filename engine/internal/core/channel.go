package core

import (
	"context"
	"errors"
	"time"
)

// channel is a link and what is known about it.
type channel struct {
	Link
	engine    *Engine
	host      string
	roundTrip time.Duration
	idleSince time.Time
}

func (c *channel) close() {
	c.Close()
	c.engine.countLinks(-1)
}

// Only a round trip finds a connection that the network dropped in silence.
// One is made after an idle time of idleFactor round trips, so that it adds
// about 1% to the time between two runs, and always after maxTrustedIdle.
const (
	idleFactor     = 100
	maxTrustedIdle = time.Second
	pingPatience   = time.Second
)

// trusted reports, without waiting, that a request sent now should reach the server.
func (c *channel) trusted() bool {
	return !c.Broken() && !c.Doubtful() && time.Since(c.idleSince) < min(idleFactor*c.roundTrip, maxTrustedIdle)
}

// probe finds out whether it would.
func (c *channel) probe(ctx context.Context) error {
	if c.Broken() {
		return errors.New("the connection is broken")
	}
	timeout := pingPatience + 4*c.roundTrip
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, max(time.Until(deadline)/2, 4*c.roundTrip)) // leaves time to connect anew
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	start := time.Now()
	if err := c.Ping(limited); err != nil {
		if limited.Err() != nil {
			return timeoutError("a ping", timeout)
		}
		return err
	}
	c.roundTrip, c.idleSince = time.Since(start), time.Now()
	return nil
}
