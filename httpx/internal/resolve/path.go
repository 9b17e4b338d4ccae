// Package resolve turns the path of a request into a file name, and a file name
// back into a URL. Names are bytes, and are never normalised.
//
// It looks only at spelling. Symbolic links are left to whoever opens the file.
package resolve

import (
	"bytes"
	"net/http"
)

// Path decodes a path exactly once and then splits it, so %2F separates
// segments like any slash. Empty and "." segments are dropped.
//
// name is appended to dst[:0]. It has no slash at either end, and is empty for
// the root. folder says that the path ended in "/" or "/.". status is 0, or 400
// for a relative path, a bad escape or a NUL, or else 403 for a ".." segment.
func Path(dst, encoded []byte) (name []byte, folder bool, status int) {
	if len(encoded) == 0 || encoded[0] != '/' {
		return dst[:0], false, http.StatusBadRequest
	}
	if isPlain(encoded) {
		name = append(dst[:0], encoded[1:]...)
		folder = encoded[len(encoded)-1] == '/'
		if folder && len(name) > 0 {
			name = name[:len(name)-1]
		}
		return name, folder, 0
	}
	decoded, ok := appendDecoded(dst[:0], encoded[1:])
	if !ok {
		return decoded[:0], false, http.StatusBadRequest
	}
	// The name overwrites the decoded path in place. The write position never passes the read
	// position.
	name = decoded[:0]
	for rest, more := decoded, true; more; {
		var segment []byte
		segment, rest, more = bytes.Cut(rest, []byte("/"))
		if string(segment) == ".." {
			return name[:0], false, http.StatusForbidden
		}
		folder = len(segment) == 0 || string(segment) == "."
		if folder {
			continue
		}
		if len(name) > 0 {
			name = append(name, '/')
		}
		name = append(name, segment...)
	}
	return name, folder, 0
}

// isPlain reports whether a path, like most, has nothing to decode, drop or refuse.
func isPlain(path []byte) bool {
	var previous byte
	for _, c := range path {
		if c <= '/' && (c == '%' || c == 0 || previous == '/' && c >= '.') {
			return false
		}
		previous = c
	}
	return true
}

func appendDecoded(dst, encoded []byte) (decoded []byte, ok bool) {
	for i := 0; i < len(encoded); i++ {
		c := encoded[i]
		if c == '%' {
			if i+2 >= len(encoded) {
				return dst, false
			}
			high, low := hexValue(encoded[i+1]), hexValue(encoded[i+2])
			if high|low == notHex {
				return dst, false
			}
			c = high<<4 | low
			i += 2
		}
		if c == 0 {
			return dst, false
		}
		dst = append(dst, c)
	}
	return dst, true
}

const notHex = 0xff

func hexValue(c byte) byte {
	switch {
	case c-'0' < 10:
		return c - '0'
	case (c|0x20)-'a' < 6:
		return (c | 0x20) - 'a' + 10
	}
	return notHex
}

// Hidden reports whether a segment of name starts with a dot. A first segment
// ".well-known" (RFC 8615) does not count, but dot names beneath it do.
func Hidden(name []byte) bool {
	if len(name) > 0 && name[0] == '.' {
		if first, _, _ := bytes.Cut(name, []byte("/")); string(first) != ".well-known" {
			return true
		}
	}
	for i := 1; i < len(name); i++ {
		if name[i] == '.' && name[i-1] == '/' {
			return true
		}
	}
	return false
}
