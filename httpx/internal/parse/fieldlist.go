package parse

import (
	"net/http"
	"strings"
)

// maxFields is how many fields an HTTP/2 request may have. The parts of its cookie count as one.
const maxFields = 100

// A FieldList checks the fields of an HTTP/2 request as they are decoded (RFC 9113 sections 8.2
// and 8.3), and assembles a Request from them. It stores nothing beyond its limit on size.
type FieldList struct {
	pseudo   [pseudoFields][]byte
	present  [pseudoFields]bool
	lines    []byte // The other fields, as HTTP/1.1 writes them.
	cookie   []byte
	priority []byte

	size, maxSize, count int
	hasRegular           bool
	malformed            bool
}

const (
	pseudoMethod = iota
	pseudoScheme
	pseudoAuthority
	pseudoPath
	pseudoFields
)

var pseudoNames = [pseudoFields]string{":method", ":scheme", ":authority", ":path"}

// Reset empties the list. A head's size is counted as if it were written for HTTP/1.1.
func (l *FieldList) Reset(maxSize int) {
	for i := range l.pseudo {
		l.pseudo[i], l.present[i] = l.pseudo[i][:0], false
	}
	l.lines, l.cookie, l.priority = l.lines[:0], l.cookie[:0], l.priority[:0]
	l.size, l.maxSize, l.count, l.hasRegular, l.malformed = 0, maxSize, 0, false, false
}

// Add copies the next field.
func (l *FieldList) Add(name, value string) {
	if name == "cookie" && len(l.cookie) > 0 {
		l.size += len("; ") + len(value)
	} else {
		l.size += len(name) + len(": \r\n") + len(value)
		l.count++
	}
	switch {
	case l.TooLarge():
		if name == pseudoNames[pseudoPath] && len(value) > MaxTarget && !l.present[pseudoPath] {
			l.addPseudo(name, value[:MaxTarget+1]) // It is refused as HTTP/1.1 would refuse it.
		}
	case !validValue(value):
		l.malformed = true
	case strings.HasPrefix(name, ":"):
		l.addPseudo(name, value)
	default:
		l.addRegular(name, value)
	}
}

func (l *FieldList) addPseudo(name, value string) {
	for i, known := range pseudoNames {
		if name == known && !l.present[i] && !l.hasRegular && validValue(value) {
			l.pseudo[i], l.present[i] = append(l.pseudo[i], value...), true
			return
		}
	}
	l.malformed = true
}

func (l *FieldList) addRegular(name, value string) {
	l.hasRegular = true
	switch name {
	case "te":
		l.malformed = l.malformed || !strings.EqualFold(value, "trailers")
	case "cookie":
		if len(l.cookie) > 0 {
			l.cookie = append(l.cookie, "; "...)
		}
		l.cookie = append(l.cookie, value...)
		return
	case "host":
		if l.present[pseudoAuthority] {
			l.malformed = l.malformed || !strings.EqualFold(value, string(l.pseudo[pseudoAuthority]))
			return
		}
	case "priority":
		l.priority = append(append(l.priority, ','), value...)
	default:
		l.malformed = l.malformed || !validLowerName(name) || IsConnectionField(name)
	}
	l.lines = appendLine(l.lines, name, value)
}

// IsConnectionField reports whether a name in lower case is one that no message of HTTP/2 may have (RFC 9113 section 8.2.2).
func IsConnectionField(name string) bool {
	switch name {
	case "connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade":
		return true
	}
	return false
}

func appendLine[Text string | []byte](dst []byte, name string, value Text) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}

func validLowerName(name string) bool {
	for i := range len(name) {
		if c := name[i]; classes[c]&tokenByte == 0 || c-'A' < 26 {
			return false
		}
	}
	return name != ""
}

// validValue refuses what could end a line. Other control bytes are refused later, with a status.
func validValue(value string) bool {
	for i := range len(value) {
		if c := value[i]; c <= '\r' && (c == 0 || c == '\r' || c == '\n') {
			return false
		}
	}
	return value == "" || !isSpace(value[0]) && !isSpace(value[len(value)-1])
}

// Size returns the size of all fields that were added, stored or not.
func (l *FieldList) Size() int { return l.size }

// TooLarge reports whether fields were dropped, for their size or their number.
func (l *FieldList) TooLarge() bool { return l.size > l.maxSize || l.count > maxFields+pseudoFields }

// Priority returns the values of the Priority fields, as one list.
func (l *FieldList) Priority() []byte { return l.priority }

// ValidAsTrailers reports whether the list may end a request.
func (l *FieldList) ValidAsTrailers() bool {
	return !l.malformed && l.present == [pseudoFields]bool{}
}

// Malformed reports whether the list is no request at all. If it is TooLarge, it may lack any field.
func (l *FieldList) Malformed() bool {
	method, path := l.pseudo[pseudoMethod], l.pseudo[pseudoPath]
	switch {
	case l.malformed || skip(method, 0, tokenByte) < len(method):
		return true
	case l.TooLarge():
		return false
	case string(method) == http.MethodConnect:
		return l.present != [pseudoFields]bool{pseudoMethod: true, pseudoAuthority: true}
	}
	return len(method) == 0 || len(l.pseudo[pseudoScheme]) == 0 || len(path) == 0 || path[0] != '/' && string(path) != "*"
}

// Assemble appends the head to buffer in HTTP/1.1's form, and parses that into r, so both protocols
// accept the same requests. It returns the buffer, and what Parse would or 431. The list must not be Malformed.
func (l *FieldList) Assemble(r *Request, buffer []byte, bodyFollows bool) (head []byte, status int) {
	target := l.pseudo[pseudoPath]
	if string(l.pseudo[pseudoMethod]) == http.MethodConnect {
		target = l.pseudo[pseudoAuthority]
	}
	head = append(append(append(buffer, l.pseudo[pseudoMethod]...), ' '), target...)
	head = append(head, " HTTP/2.0\r\n"...)
	if l.present[pseudoAuthority] {
		head = appendLine(head, "host", l.pseudo[pseudoAuthority])
	}
	head = append(head, l.lines...)
	if len(l.cookie) > 0 {
		head = appendLine(head, "cookie", l.cookie)
	}
	head = append(head, "\r\n"...)

	status = r.parse(head, 2)
	r.Chunked = r.Chunked && bodyFollows
	if l.TooLarge() && status != http.StatusRequestURITooLong {
		status = http.StatusRequestHeaderFieldsTooLarge
	}
	return head, status
}
