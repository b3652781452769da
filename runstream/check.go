package runstream

import "fmt"

// Checker enforces the rules of one stream. The zero value is ready.
type Checker[T any] struct {
	seq      uint64
	terminal Terminal
	ended    bool
	broken   error
}

// Check admits the next frame. Once a frame is refused, all later ones are.
func (c *Checker[T]) Check(f Frame[T]) error {
	if c.broken != nil {
		return c.broken
	}
	var rule string
	switch {
	case c.ended:
		rule = "follows the terminal"
	case c.seq == 0 && f.Seq != 1:
		rule = "comes first but is not numbered 1"
	case f.Seq <= c.seq:
		rule = fmt.Sprintf("follows frame %d", c.seq)
	case f.Kind < KindData || f.Kind > KindTerminal:
		rule = fmt.Sprintf("has the invalid kind %d", f.Kind)
	case f.Kind == KindTerminal && (f.Terminal.State < StateComplete || f.Terminal.State > StateFailed):
		rule = fmt.Sprintf("has the invalid state %d", f.Terminal.State)
	}
	if rule != "" {
		c.broken = fmt.Errorf("%w: frame %d %s", ErrMalformed, f.Seq, rule)
		return c.broken
	}
	c.seq = f.Seq
	if f.Kind == KindTerminal {
		c.terminal, c.ended = f.Terminal, true
	}
	return nil
}

// Err is the outcome of the stream if it ends here: the rule that was broken,
// [ErrIncomplete] without a terminal, or else the terminal's error.
func (c *Checker[T]) Err() error {
	switch {
	case c.broken != nil:
		return c.broken
	case !c.ended:
		return ErrIncomplete
	}
	return c.terminal.Err()
}

// Collector gathers a whole stream in memory. The zero value is ready.
type Collector[T any] struct {
	checker  Checker[T]
	data     []T
	progress Progress
}

// Push adds the next frame, or reports the rule that it breaks.
func (c *Collector[T]) Push(f Frame[T]) error {
	if err := c.checker.Check(f); err != nil {
		return err
	}
	switch f.Kind {
	case KindData:
		c.data = append(c.data, f.Data)
	case KindProgress:
		c.progress = f.Progress
	}
	return nil
}

// Data returns the payloads so far. They are the whole result only if Err is nil.
func (c *Collector[T]) Data() []T { return c.data }

// Progress returns the latest progress.
func (c *Collector[T]) Progress() Progress { return c.progress }

// Terminal returns the terminal and whether it has arrived.
func (c *Collector[T]) Terminal() (Terminal, bool) { return c.checker.terminal, c.checker.ended }

// Err is [Checker.Err] for the frames pushed so far.
func (c *Collector[T]) Err() error { return c.checker.Err() }
