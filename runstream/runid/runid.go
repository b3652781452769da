// Package runid makes and checks the names of runs.
package runid

import (
	"crypto/rand"
	"strconv"
	"sync/atomic"
)

const maxLen = 128

var (
	process = "ah-" + rand.Text() + "-"
	counter atomic.Uint64
)

// Mint returns an id that is unique across hosts, processes and restarts:
// 128 random bits drawn once per process, and a counter.
func Mint() string {
	var buf [48]byte
	return string(strconv.AppendUint(append(buf[:0], process...), counter.Add(1), 36))
}

// Valid reports whether id has 1 to 128 characters, all from A-Za-z0-9_.:-
func Valid(id string) bool {
	for _, c := range []byte(id) {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == '_', c == '.', c == ':', c == '-':
		default:
			return false
		}
	}
	return id != "" && len(id) <= maxLen
}
