// Package libchdb binds libchdb, the ClickHouse engine as a shared library, without cgo.
//
// The binding owns the C handles: every Close may be repeated, and a closed handle gives
// [ErrClosed] where C would crash. What the engine does with a statement is the caller's concern.
//
// Importing this package makes a program dynamically linked. Package libpath finds the library
// and package install fetches it; neither has that effect.
package libchdb
