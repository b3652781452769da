package embedded

// Settle implements core.Settler. A killed query stays in system.processes,
// with its memory, until its connection runs another.
func (l *link) Settle() {
	_ = l.tidy() // marks the link broken
}
