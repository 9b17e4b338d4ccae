package resolve

import (
	"bytes"
	"strings"
)

// keptInPath and keptInQuery say which bytes are written as they are.
var keptInPath, keptInQuery = func() (path, query [256]bool) {
	for c := '!'; c <= '~'; c++ {
		// Unreserved (RFC 3986 section 2.3), and the slash.
		path[c] = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.ContainsRune("-._~/", c)
		// A query is encoded already, so only what could end it is encoded again.
		query[c] = !strings.ContainsRune(`"#<>`, c)
	}
	return path, query
}()

// AppendEscaped appends name, with every byte percent-encoded but the slash and
// the unreserved ones. The colon is encoded, so no name can pass for a scheme.
func AppendEscaped(dst, name []byte) []byte { return appendEncoded(dst, name, &keptInPath) }

// AppendLocation appends the value of a Location field that leads to name. It
// starts with exactly one slash, so it cannot lead to another host.
func AppendLocation(dst, name []byte, folder bool, query []byte, hasQuery bool) []byte {
	name = bytes.Trim(name, "/")
	dst = AppendEscaped(append(dst, '/'), name)
	if folder && len(name) > 0 {
		dst = append(dst, '/')
	}
	if hasQuery {
		dst = appendEncoded(append(dst, '?'), query, &keptInQuery)
	}
	return dst
}

func appendEncoded(dst, text []byte, kept *[256]bool) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range text {
		if kept[c] {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}
