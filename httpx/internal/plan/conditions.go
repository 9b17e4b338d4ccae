package plan

import (
	"bytes"
	"math/bits"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// File is what a plan needs to know of a file. For a compressed twin, the size
// and time are the twin's, and the type is the original's.
type File struct {
	Size     int64
	ModTime  int64 // Unix seconds.
	Type     string
	ModNanos int32
	Encoding Encoding
	Varies   bool // Another Accept-Encoding might get other bytes.
}

// hasValidators is false where the time is a placeholder, as in a Nix store.
// It then stays the same when the content changes.
func (f *File) hasValidators() bool { return f.ModTime != 0 && f.ModTime != 1 }

const maxTag = len(`"ffffffffffffffff-ffffffff-ffffffffffffffff-gzip"`)

// appendTag appends the strong entity tag, with its quotes.
func (f *File) appendTag(dst []byte) []byte {
	dst = appendHex(append(dst, '"'), uint64(f.ModTime))
	dst = appendHex(append(dst, '-'), uint64(uint32(f.ModNanos)))
	dst = appendHex(append(dst, '-'), uint64(f.Size))
	if f.Encoding != Identity {
		dst = append(append(dst, '-'), f.Encoding.String()...)
	}
	return append(dst, '"')
}

func appendHex(dst []byte, n uint64) []byte {
	for shift := (bits.Len64(n|1) - 1) &^ 3; shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789abcdef"[n>>shift&15])
	}
	return dst
}

// checkConditions returns 412, 304 or 0, in the order of RFC 9110 section 13.2.2.
func (f *File) checkConditions(r *parse.Request, now *Clock) (status int) {
	if r.IfMatch != nil {
		if !f.matchesList(r.IfMatch, false) {
			return http.StatusPreconditionFailed
		}
	} else if date, ok := f.usableDate(r.IfUnmodifiedSince, now); ok && f.ModTime > date {
		return http.StatusPreconditionFailed
	}
	if r.IfNoneMatch != nil {
		if f.matchesList(r.IfNoneMatch, true) {
			return http.StatusNotModified
		}
	} else if date, ok := f.usableDate(r.IfModifiedSince, now); ok && f.ModTime <= date {
		return http.StatusNotModified
	}
	return 0
}

// allowsRange evaluates If-Range (RFC 9110 section 13.1.5). A time in the
// future has never been sent as Last-Modified, so nothing matches it.
func (f *File) allowsRange(ifRange []byte, now *Clock) bool {
	if ifRange == nil {
		return true
	}
	if date, ok := f.usableDate(ifRange, now); ok {
		return date == f.ModTime && date <= now.unix
	}
	var tag [maxTag]byte
	return f.hasValidators() && bytes.Equal(ifRange, f.appendTag(tag[:0]))
}

func (f *File) usableDate(value []byte, now *Clock) (unix int64, ok bool) {
	if value == nil || !f.hasValidators() {
		return 0, false
	}
	return parseDate(value, now)
}

// matchesList compares tags as RFC 9110 section 8.8.3.2 says. A tag may hold a
// comma, but none holds a quote, so no piece of one can pass for ours.
func (f *File) matchesList(list []byte, weak bool) bool {
	if string(list) == "*" {
		return true
	}
	if !f.hasValidators() {
		return false
	}
	var space [maxTag]byte
	tag := f.appendTag(space[:0])
	for len(list) > 0 {
		var member []byte
		member, list = parse.Cut(list, ',')
		if weak {
			member = bytes.TrimPrefix(member, []byte("W/"))
		}
		if bytes.Equal(member, tag) {
			return true
		}
	}
	return false
}
