// Package compat tests the driver under other projects' libraries. It is a
// module of its own, which keeps them out of the driver's go.mod.
package compat
