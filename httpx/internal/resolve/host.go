package resolve

import "bytes"

const maxHost = 253 // RFC 1035.

// Host appends the name in a Host field to dst[:0]: in lower case, without its port or
// a last dot. It is empty unless that is a DNS name or an IP address. So it is safe as
// the name of a folder: it has no slash, and no dot at its start.
func Host(dst, field []byte) (host []byte) {
	bracketed := len(field) > 0 && field[0] == '['
	if bracketed {
		field = field[:bytes.IndexByte(field, ']')+1]
	} else {
		field, _, _ = bytes.Cut(field, []byte(":"))
		field = bytes.TrimSuffix(field, []byte("."))
	}
	host = dst[:0]
	if len(field) > maxHost {
		return host
	}
	previous := byte('.')
	for _, c := range field {
		switch {
		case c >= 'A' && c <= 'Z':
			c += 'a' - 'A'
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9', c == '-', c == '_', c == '.' && previous != '.':
		case bracketed && (c == '[' || c == ':' || c == ']'):
		default:
			return host[:0]
		}
		host, previous = append(host, c), c
	}
	return host
}
