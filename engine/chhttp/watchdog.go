package chhttp

import (
	"context"
	"sync"
	"time"

	"github.com/arrowhouse-go/arrowhouse/engine/internal/core"
)

// watchdog cancels a request whose server is silent for longer than limit.
type watchdog struct {
	limit  time.Duration
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	timer    *time.Timer
	answered bool
}

func (w *watchdog) set(armed, byUpload bool) {
	if w.limit == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if byUpload && w.answered {
		return
	}
	if w.answered = !byUpload; w.timer != nil {
		w.timer.Stop()
	}
	if armed {
		w.timer = time.AfterFunc(w.limit, func() { w.cancel(core.ReadTimeoutError(w.limit)) })
	}
}

func (w *watchdog) pauseUpload()  { w.set(false, true) }
func (w *watchdog) resumeUpload() { w.set(true, true) }
func (w *watchdog) finishUpload() { w.set(false, false) }
func (w *watchdog) beginRead()    { w.set(true, false) }
func (w *watchdog) endRead()      { w.set(false, false) }
