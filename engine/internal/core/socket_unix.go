//go:build unix

package core

import (
	"errors"
	"net"
	"syscall"
)

// Stirred reports, without waiting or consuming, whether an idle socket has
// been closed, reset or written to by its peer.
func Stirred(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return true // only a round trip can tell
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var peekErr error
	err = raw.Control(func(fd uintptr) { // Go's sockets do not block
		_, _, peekErr = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	})
	return err != nil || !errors.Is(peekErr, syscall.EAGAIN)
}
