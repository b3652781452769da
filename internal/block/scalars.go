package block

import (
	"encoding/binary"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
)

// IPv4 returns the address that ClickHouse stores as n.
func IPv4(n uint32) netip.Addr {
	var octets [4]byte
	binary.BigEndian.PutUint32(octets[:], n)
	return netip.AddrFrom4(octets)
}

// AppendIPv6 appends an address as ClickHouse prints it.
func AppendIPv6(dst []byte, addr [16]byte) []byte {
	if [12]byte(addr[:]) == [12]byte{} && addr[12]|addr[13] != 0 {
		return netip.AddrFrom4([4]byte(addr[12:])).AppendTo(append(dst, "::"...))
	}
	return netip.AddrFrom16(addr).AppendTo(dst)
}

// BigInt sets n to a little-endian integer of up to 32 bytes, and returns n.
func BigInt(n *big.Int, raw []byte, signed bool) *big.Int {
	var buf [32]byte
	magnitude := buf[:len(raw)]
	copy(magnitude, raw)
	negative := signed && raw[len(raw)-1] >= 0x80
	if negative {
		negate(magnitude)
	}
	slices.Reverse(magnitude)
	if n.SetBytes(magnitude); negative {
		n.Neg(n)
	}
	return n
}

// negate takes the two's complement of a little-endian integer.
func negate(raw []byte) {
	carry := 1
	for i, b := range raw {
		carry += int(^b)
		raw[i], carry = byte(carry), carry>>8
	}
}

// SmallInt returns a little-endian integer as an int64, if it is one.
func SmallInt(raw []byte, signed bool) (int64, bool) {
	var fill uint64
	if signed && raw[len(raw)-1] >= 0x80 {
		fill = math.MaxUint64
	}
	if len(raw) < 8 {
		var padded [8]byte
		copy(padded[:], raw)
		return int64(binary.LittleEndian.Uint64(padded[:]) | fill<<(8*len(raw))), true
	}
	for i := 8; i < len(raw); i += 8 {
		if binary.LittleEndian.Uint64(raw[i:]) != fill {
			return 0, false
		}
	}
	n := int64(binary.LittleEndian.Uint64(raw))
	return n, uint64(n>>63) == fill
}

// AppendNumber appends a little-endian integer with scale digits after the
// point, without trailing zeros.
func AppendNumber(dst, raw []byte, signed bool, scale int) []byte {
	start := len(dst)
	if n, ok := SmallInt(raw, signed); ok {
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		dst = BigInt(new(big.Int), raw, signed).Append(dst, 10)
	}
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	for ; scale > 0 && dst[len(dst)-1] == '0'; scale-- {
		dst = dst[:len(dst)-1]
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}

// swapUUIDs converts between the standard byte order and the wire's two
// little-endian halves.
func swapUUIDs(data []byte) {
	for ; len(data) >= 8; data = data[8:] {
		binary.BigEndian.PutUint64(data, binary.LittleEndian.Uint64(data))
	}
}
