//go:build !unix

package core

import "net"

// Stirred reports whether an idle socket may have been closed by its peer.
// Without a way to peek, only a round trip can tell.
func Stirred(net.Conn) bool { return true }
