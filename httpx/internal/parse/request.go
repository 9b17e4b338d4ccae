package parse

import (
	"bytes"
	"net/http"
)

// Method is as much as a file server needs to know of a request's method.
type Method uint8

// Methods are case-sensitive (RFC 9110 section 9.1), so "get" is Unknown.
const (
	Unknown Method = iota
	Get
	Head
	Options
	OtherKnown // POST, PUT, DELETE, CONNECT, TRACE or PATCH.
)

// A Request is a parsed head. Its slices are views, valid while the head's
// bytes are unchanged and until the next Parse. They must not be written to.
type Request struct {
	Line       []byte // The request line, without its line end.
	MethodName []byte
	Target     []byte // The request target, as it was sent.
	Path       []byte // It is still encoded. It is "*" for OPTIONS *, and empty for CONNECT host:port.
	Query      []byte // It does not include the question mark.
	Host       []byte // It includes any port, and comes from the target if that names a host.

	// A field is nil if it is absent. Repeated lines are joined with commas (RFC 9110 section 5.3).
	// That makes a field which is not a list invalid, so two dates are ignored, as section 13.1.3
	// asks, and two If-Ranges match nothing.
	Range             []byte
	IfRange           []byte
	IfMatch           []byte
	IfNoneMatch       []byte
	IfModifiedSince   []byte
	IfUnmodifiedSince []byte
	AcceptEncoding    []byte
	Referer           []byte
	UserAgent         []byte

	ContentLength  int64 // 0 if there is none.
	Major, Minor   int   // Parse gives 1.0 or 1.1, since later versions are served as 1.1.
	Method         Method
	HasQuery       bool
	KeepAlive      bool
	Chunked        bool // A body follows, and its length is not known.
	ExpectContinue bool

	lines   []byte      // All that follows the request line, unchecked.
	fields  []byte      // The well-formed field lines.
	header  http.Header // After Convert, it replaces lines and fields.
	scratch []byte      // Holds joined fields, and is reused.
}

// isHTTP10 reports whether the client lacks what HTTP/1.1 added.
func (r *Request) isHTTP10() bool { return r.Major == 1 && r.Minor == 0 }

// HasBody reports whether a body follows the head.
func (r *Request) HasBody() bool { return r.Chunked || r.ContentLength > 0 }

// Parse overwrites r with the request in head, which begins at the request
// line. It returns 0, or the status to refuse with: 400, 414, 501 or 505. An
// unknown method is not refused here, since a handler may know it.
//
// Any bytes are safe to pass. After a refusal KeepAlive is false and r holds
// what came before the fault, which always includes Line and Method.
func (r *Request) Parse(head []byte) (status int) { return r.parse(head, 1) }

func (r *Request) parse(head []byte, major int) (status int) {
	*r = Request{Major: major, scratch: r.scratch[:0]}
	r.Line, r.lines = cutLine(head)
	status = r.parseLine()
	if status != 0 {
		return status
	}
	return r.parseFields(r.lines)
}

// parseLine allows only single spaces: RFC 9112 section 3 warns that tolerating
// other separators opens the way to smuggling.
func (r *Request) parseLine() (status int) {
	line := r.Line
	i := skip(line, 0, tokenByte)
	r.MethodName = line[:i]
	r.Method = methodOf(r.MethodName)
	if i == 0 || i == len(line) || line[i] != ' ' {
		return http.StatusBadRequest
	}
	end := skip(line, i+1, targetByte)
	r.Target = line[i+1 : end]
	if len(r.Target) > MaxTarget {
		return http.StatusRequestURITooLong
	}
	if len(r.Target) == 0 || len(line) != end+1+len(versionShape) || line[end] != ' ' {
		return http.StatusBadRequest
	}
	version := line[end+1:]
	if !beginsVersion(version) {
		return http.StatusBadRequest
	}
	if int(version[len("HTTP/")]-'0') != r.Major {
		return http.StatusHTTPVersionNotSupported
	}
	if version[len("HTTP/1.")] != '0' {
		r.Minor = 1
	}
	if !r.parseTarget() {
		return http.StatusBadRequest
	}
	return 0
}

func methodOf(name []byte) Method {
	switch string(name) {
	case http.MethodGet:
		return Get
	case http.MethodHead:
		return Head
	case http.MethodOptions:
		return Options
	case http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodConnect, http.MethodTrace, http.MethodPatch:
		return OtherKnown
	}
	return Unknown
}

var rootPath = []byte("/")

// parseTarget parses the four forms of target in RFC 9112 section 3.2.
func (r *Request) parseTarget() (ok bool) {
	path := r.Target
	if i := bytes.IndexByte(path, '?'); i >= 0 {
		path, r.Query, r.HasQuery = path[:i], path[i+1:], true
	}
	switch {
	case r.Target[0] == '/', r.Method == Options && string(r.Target) == "*":
		r.Path = path
		return true
	case string(r.MethodName) == http.MethodConnect:
		return r.setAuthority(r.Target)
	}
	scheme, authority, found := bytes.Cut(path, []byte("://"))
	if !found || !EqualFold(scheme, "http") && !EqualFold(scheme, "https") {
		return false
	}
	r.Path = rootPath
	if i := bytes.IndexByte(authority, '/'); i >= 0 {
		authority, r.Path = authority[:i], authority[i:]
	}
	return r.setAuthority(authority)
}

// setAuthority takes the host from a target, which may neither omit it nor
// name a user (RFC 9110 sections 4.2.1 and 4.2.4).
func (r *Request) setAuthority(authority []byte) (ok bool) {
	if len(authority) == 0 || !validHost(authority) {
		return false
	}
	r.Host = authority
	return true
}

// validHost checks the shape of uri-host [":" port] (RFC 9110 section 7.2).
// A valid host is not thereby a safe file name: ".." is one.
func validHost(host []byte) bool {
	if len(host) == 0 {
		return true
	}
	i := skip(host, 0, hostByte)
	if host[0] == '[' {
		i = skip(host, 1, hostByte)
		for i < len(host) && host[i] == ':' {
			i = skip(host, i+1, hostByte)
		}
		if i == 1 || i == len(host) || host[i] != ']' {
			return false
		}
		i++
	}
	return i == len(host) || i > 0 && host[i] == ':' && skip(host, i+1, digitByte) == len(host)
}

// Asks reports whether the query has a parameter, with a value or without.
func (r *Request) Asks(parameter string) bool {
	for rest := r.Query; len(rest) > 0; {
		var pair []byte
		pair, rest, _ = bytes.Cut(rest, []byte("&"))
		if name, _, _ := bytes.Cut(pair, []byte("=")); string(name) == parameter {
			return true
		}
	}
	return false
}
