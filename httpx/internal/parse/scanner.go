package parse

import (
	"bytes"
	"net/http"
)

// MaxTarget is the longest request target. RFC 9112 section 3 asks for 8000 bytes.
const MaxTarget = 8 << 10

// versionShape is how every version is spelled, with 0 for any digit.
const versionShape = "HTTP/0.0"

type scanState uint8

const (
	beforeRequest scanState = iota
	inMethod
	inTarget
	inVersion
	afterVersion
	atLineStart
	inField
)

// A Scanner finds where a request head ends. It checks the request line as it
// arrives, so that a client which is not speaking HTTP is told at once.
// The zero value is ready for use.
type Scanner struct {
	start int // Where the request line begins.
	part  int // Where the target or the version begins.
	next  int // The first byte not yet examined.
	state scanState
}

// Reset readies s for another head. Scan does so itself when it has found one.
func (s *Scanner) Reset() { *s = Scanner{} }

// Scan looks for a whole head in input, which must extend the input of the
// previous call. The head is input[start:end]. Empty lines before it are
// skipped, but count towards maxHead.
//
// If end is 0, status is 400, 414 or 431, or 0 when more input is needed, which
// is never so once input holds maxHead bytes. input[start:] is then the
// unfinished head, from which [Request.Parse] can still take the line and method.
func (s *Scanner) Scan(input []byte, maxHead int) (start, end, status int) {
	input = input[:min(len(input), maxHead)]
	if s.state < atLineStart {
		status = s.scanRequestLine(input)
		if status != 0 {
			return s.start, 0, status
		}
	}
	start = s.start
	if s.state >= atLineStart {
		end = s.scanFields(input)
	}
	switch {
	case end != 0:
		s.Reset()
	case len(input) < maxHead:
	case s.state == inTarget:
		status = http.StatusRequestURITooLong
	default:
		status = http.StatusRequestHeaderFieldsTooLarge
	}
	return start, end, status
}

// scanRequestLine goes as far through the request line as input allows.
func (s *Scanner) scanRequestLine(input []byte) (status int) {
	for s.next < len(input) {
		switch s.state {
		case beforeRequest, afterVersion:
			n := lineEnd(input, s.next)
			s.next += n
			switch {
			case n > 0 && s.state == afterVersion:
				s.state = atLineStart
				return 0
			case n > 0:
				s.start = s.next
			case endsInCR(input, s.next):
				return 0
			case s.state == afterVersion:
				return http.StatusBadRequest
			default:
				s.part, s.state = s.next, inMethod
			}
		case inMethod:
			if !s.scanWord(input, tokenByte) {
				return http.StatusBadRequest
			}
		case inTarget:
			begin := s.part
			if !s.scanWord(input[:min(len(input), begin+MaxTarget+1)], targetByte) {
				return http.StatusBadRequest
			}
			if s.state == inTarget && s.next-begin > MaxTarget {
				return http.StatusRequestURITooLong
			}
		case inVersion:
			s.next = min(len(input), s.part+len(versionShape))
			if !beginsVersion(input[s.part:s.next]) {
				return http.StatusBadRequest
			}
			if s.next-s.part == len(versionShape) {
				s.state = afterVersion
			}
		}
	}
	return 0
}

// scanWord goes through bytes of a class, and enters the next state at the
// space that ends them. It fails on any other byte, and on an empty word.
func (s *Scanner) scanWord(input []byte, class uint8) (ok bool) {
	s.next = skip(input, s.next, class)
	if s.next == len(input) {
		return true
	}
	if input[s.next] != ' ' || s.next == s.part {
		return false
	}
	s.next++
	s.part = s.next
	s.state++
	return true
}

// scanFields returns the end of the first empty line, or 0.
func (s *Scanner) scanFields(input []byte) (end int) {
	for s.next < len(input) {
		if s.state == atLineStart {
			if n := lineEnd(input, s.next); n > 0 {
				return s.next + n
			}
			if endsInCR(input, s.next) {
				break
			}
		}
		i := bytes.IndexByte(input[s.next:], '\n')
		if i < 0 {
			s.next, s.state = len(input), inField
			break
		}
		s.next, s.state = s.next+i+1, atLineStart
	}
	return 0
}

// endsInCR reports whether all that is left at i is the first half of a CRLF.
func endsInCR(input []byte, i int) bool { return i == len(input)-1 && input[i] == '\r' }

// beginsVersion reports whether b, at most eight bytes, is a version or the start of one.
func beginsVersion(b []byte) bool {
	if string(b) == "HTTP/1.1" {
		return true
	}
	for i, c := range b {
		if classes[c]&digitByte != 0 {
			c = '0'
		}
		if c != versionShape[i] {
			return false
		}
	}
	return true
}
