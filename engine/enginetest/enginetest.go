// Package enginetest checks an engine against the contract of package engine.
//
//	func TestContract(t *testing.T) {
//		enginetest.Run(t, enginetest.Subject{Open: openMyEngine})
//	}
//
// The engine must lead to a ClickHouse in whose current database it may create
// and drop tables, and must deliver the format ArrowStream. The rules of a role
// that it lacks are skipped. A field of the request that it does not support
// must be rejected, never dropped.
package enginetest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine"
	"github.com/arrowhouse-go/arrowhouse/runstream"
)

// Subject is an engine under test.
type Subject struct {
	// Open makes the engine, which [Run] closes if it is an io.Closer. An
	// [engine.ObservationI] must send the progress of watched runs to onWatch.
	Open func(onWatch func(runID string, progress runstream.Progress)) (engine.DeliveryI, error)
	// Confined says that the engine is cleared for confined data.
	Confined bool
	// NoQueryID says that the transport cannot give the server a query id.
	NoQueryID bool
}

// Run checks every rule of the contract, each as a subtest.
func Run(t *testing.T, subject Subject) {
	t.Helper()
	s, err := open(subject)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := s.close(); err != nil {
			t.Error("closing the engine:", err)
		}
	}()
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			if err := s.check(t.Context(), r); errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

// patience bounds each rule.
const patience = 45 * time.Second

type rule struct {
	name  string
	check func(*probe)
}

var rules = slices.Concat(streamRules, requestRules, dataRules, roleRules)

// suite is an open subject.
type suite struct {
	Subject
	engine engine.DeliveryI

	mu      sync.Mutex
	watched map[string]int // counts the reports by run id
}

func open(subject Subject) (*suite, error) {
	s := &suite{Subject: subject, watched: map[string]int{}}
	var err error
	s.engine, err = subject.Open(func(runID string, _ runstream.Progress) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watched[runID]++
	})
	return s, err
}

func (s *suite) reports(runID string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watched[runID]
}

func (s *suite) close() error {
	if closer, ok := s.engine.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// check returns how the engine breaks the rule, or errors.ErrUnsupported.
func (s *suite) check(ctx context.Context, r rule) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	verdict := make(chan error, 1)
	p := &probe{suite: s, ctx: ctx, target: s.engine, verdict: new(error)}
	go func() {
		defer func() { verdict <- *p.verdict }()
		r.check(p)
	}()
	select {
	case err := <-verdict:
		return err
	case <-time.After(2 * patience):
		return errors.New("a call hangs, although its context has ended")
	}
}
