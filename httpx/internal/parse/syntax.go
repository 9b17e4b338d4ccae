package parse

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Classes of bytes, as bits in classes.
const (
	tokenByte  = 1 << iota // This is tchar of RFC 9110 section 5.6.2.
	targetByte             // This is any visible byte, or one above 127.
	valueByte              // This is targetByte, space or tab (RFC 9110 section 5.5).
	hostByte               // This is reg-name of RFC 3986 section 3.2.2.
	digitByte
)

var classes = func() (table [256]uint8) {
	mark := func(class uint8, members string) {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	for c := '!'; c <= 0xff; c++ {
		table[c] = targetByte | valueByte
	}
	table[0x7f] = 0
	mark(valueByte, " \t")
	mark(tokenByte|hostByte|digitByte, "0123456789")
	mark(tokenByte|hostByte, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ!$%&'*+-._~")
	mark(tokenByte, "#^`|")
	mark(hostByte, "(),;=")
	return table
}()

// skip returns the index of the first byte from i on that is not in the class.
func skip(b []byte, i int, class uint8) int {
	for i < len(b) && classes[b[i]]&class != 0 {
		i++
	}
	return i
}

// skipValue is skip for valueByte, eight bytes at a time: values are most of a head.
func skipValue(b []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:])
		// Subtracting sets the high bit of a byte below 128 if it is less than a space, or is DEL. A
		// borrow can corrupt only later bytes, and only the first match is used.
		controls := ((word - ones*' ') | ((word ^ ones*0x7f) - ones)) &^ word & highs
		if controls == 0 {
			i += 8
			continue
		}
		i += bits.TrailingZeros64(controls) / 8
		if b[i] != '\t' {
			return i
		}
		i++
	}
	return skip(b, i, valueByte)
}

// lineEnd returns the length of the line end at b[i], or 0 if none is there.
func lineEnd(b []byte, i int) int {
	switch {
	case i+1 < len(b) && b[i] == '\r' && b[i+1] == '\n':
		return 2
	case i < len(b) && b[i] == '\n':
		return 1
	}
	return 0
}

// cutLine splits b after its first line, and drops the line end.
func cutLine(b []byte) (line, rest []byte) {
	line = b
	if i := bytes.IndexByte(b, '\n'); i >= 0 {
		line, rest = b[:i], b[i+1:]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line, rest
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func trim(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

// Cut splits a field value at its first separator, and trims the white space
// around the first part. In a list, that part may be empty, and is then to be
// ignored (RFC 9110 section 5.6.1.2). Quotes are not special.
func Cut(value []byte, separator byte) (first, rest []byte) {
	for i, c := range value { // Members are too short for bytes.IndexByte to be faster.
		if c == separator {
			return trim(value[:i]), value[i+1:]
		}
	}
	return trim(value), nil
}

// EqualFold reports whether b spells lower, a lower-case word, in any letter
// case. Unlike bytes.EqualFold, it folds nothing but ASCII.
func EqualFold(b []byte, lower string) bool {
	if len(b) != len(lower) {
		return false
	}
	for i, c := range b {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		if c != lower[i] {
			return false
		}
	}
	return true
}

// ValidField reports whether a name and a value make one well-formed field line.
func ValidField(name, value string) bool {
	return name != "" && skip([]byte(name), 0, tokenByte) == len(name) && skipValue([]byte(value), 0) == len(value)
}
