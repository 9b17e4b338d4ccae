package parse

import (
	"math"
	"net/http"
)

// framing gathers the fields that give a request's host, its body's length and whether the connection
// persists. They can be validated only together.
type framing struct {
	host      []byte
	hosts     int
	length    int64
	hasLength bool
	malformed bool

	hasCodings    bool
	chunked       bool // The latest coding is chunked.
	unknownCoding bool

	close, keepAlive, expectContinue bool
}

func (f *framing) note(name, value []byte) {
	switch {
	case EqualFold(name, "host"):
		f.host = value
		f.hosts++
	case EqualFold(name, "connection"):
		f.close = f.close || listHas(value, "close")
		f.keepAlive = f.keepAlive || listHas(value, "keep-alive")
	case EqualFold(name, "content-length"):
		f.noteLengths(value)
	case EqualFold(name, "transfer-encoding"):
		f.noteCodings(value)
	case EqualFold(name, "expect"):
		f.expectContinue = f.expectContinue || listHas(value, "100-continue")
	}
}

func listHas(list []byte, lower string) bool {
	for len(list) > 0 {
		var member []byte
		member, list = Cut(list, ',')
		if EqualFold(member, lower) {
			return true
		}
	}
	return false
}

// noteLengths records Content-Length values. It allows the same length to be repeated (RFC 9112
// section 6.3, rule 5).
func (f *framing) noteLengths(list []byte) {
	for more := true; more; more = list != nil {
		var member []byte
		member, list = Cut(list, ',')
		length, ok := parseLength(member)
		if !ok || f.hasLength && length != f.length {
			f.malformed = true
		}
		f.length, f.hasLength = length, true
	}
}

func parseLength(digits []byte) (length int64, ok bool) {
	for _, c := range digits {
		digit := int64(c - '0')
		if digit > 9 || length > (math.MaxInt64-digit)/10 {
			return 0, false
		}
		length = length*10 + digit
	}
	return length, len(digits) > 0
}

// noteCodings allows nothing after chunked, not even chunked (RFC 9112 section 6.1).
func (f *framing) noteCodings(list []byte) {
	f.hasCodings = true
	for len(list) > 0 {
		var coding []byte
		coding, list = Cut(list, ',')
		switch {
		case len(coding) == 0:
		case f.chunked:
			f.malformed = true
		case EqualFold(coding, "chunked"):
			f.chunked = true
		default:
			f.unknownCoding = true
		}
	}
}

// apply validates the fields and stores the result in r, by RFC 9112 sections 3.2 (Host), 6.1 and 6.3
// (length) and 9.3 (persistence).
func (f *framing) apply(r *Request) (status int) {
	if f.hosts > 1 || f.hosts == 0 && !r.isHTTP10() || !validHost(f.host) {
		return http.StatusBadRequest
	}
	if r.Host == nil {
		r.Host = f.host
	}
	if f.malformed || f.hasCodings && (f.hasLength || !f.chunked || r.isHTTP10()) {
		return http.StatusBadRequest
	}
	if f.unknownCoding {
		return http.StatusNotImplemented
	}
	r.ContentLength, r.Chunked = f.length, f.chunked || r.Major == 2 && !f.hasLength
	r.KeepAlive = !f.close && (!r.isHTTP10() || f.keepAlive)
	// An HTTP/1.0 client cannot take an interim response (RFC 9110 section 10.1.1).
	r.ExpectContinue = f.expectContinue && !r.isHTTP10()
	return 0
}
