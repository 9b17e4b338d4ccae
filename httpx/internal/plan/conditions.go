package plan

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// File is what a plan needs to know of a file. For a precompressed copy, the size and time are the
// copy's, and the type is the original's.
type File struct {
	Size     int64
	ModTime  int64 // Unix seconds.
	Type     string
	Tag      string // If it is set, it is the only validator. At most 40 bytes.
	ModNanos int32
	Encoding Encoding
	Varies   bool // Another Accept-Encoding might get other bytes.
}

func (f *File) hasTag() bool { return f.Tag != "" || f.hasDate() }

// hasDate is false where the time is a placeholder, as in a Nix store.
// It then stays the same when the content changes.
func (f *File) hasDate() bool { return f.ModTime != 0 && f.ModTime != 1 }

const maxTag = len(`"ffffffffffffffff-ffffffff-ffffffffffffffff-gzip"`)

// appendTag appends the strong entity tag, with its quotes.
func (f *File) appendTag(dst []byte) []byte {
	if f.Tag != "" {
		return append(append(append(dst, '"'), f.Tag...), '"')
	}
	dst = appendHex(append(dst, '"'), uint64(f.ModTime))
	dst = appendHex(append(dst, '-'), uint64(uint32(f.ModNanos)))
	dst = appendHex(append(dst, '-'), uint64(f.Size))
	if f.Encoding != Identity {
		dst = append(append(dst, '-'), f.Encoding.String()...)
	}
	return append(dst, '"')
}

func appendHex(dst []byte, n uint64) []byte {
	var digits [16]byte
	if high := uint32(n >> 32); high != 0 {
		binary.BigEndian.PutUint64(digits[:8], hexWord(high))
	}
	binary.BigEndian.PutUint64(digits[8:], hexWord(uint32(n)))
	return append(dst, digits[bits.LeadingZeros64(n|1)/4:]...)
}

// hexWord makes all eight digits of n at once, one in each byte.
func hexWord(n uint32) uint64 {
	const ones = 0x0101010101010101
	word := uint64(n)
	word = (word | word<<16) & 0x0000ffff0000ffff
	word = (word | word<<8) & 0x00ff00ff00ff00ff
	word = (word | word<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (word + 6*ones) >> 4 & ones // 1 in each byte that is 10 or more.
	return word + '0'*ones + letters*('a'-'0'-10)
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

// CheckWithoutValidators returns 412, 304 or 0 for a GET or HEAD of something that has no tag and no date.
func CheckWithoutValidators(r *parse.Request) (status int) {
	return new(File).checkConditions(r, nil) // Without a date, the clock is not read.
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
	return f.hasTag() && bytes.Equal(ifRange, f.appendTag(tag[:0]))
}

func (f *File) usableDate(value []byte, now *Clock) (unix int64, ok bool) {
	if value == nil || !f.hasDate() {
		return 0, false
	}
	// Most clients send back the Last-Modified they were given, and
	// formatting is several times cheaper than parsing.
	var date [dateLength]byte
	if f.ModTime >= earliestDate && f.ModTime <= latestDate && bytes.Equal(value, appendDate(date[:0], f.ModTime)) {
		return f.ModTime, true
	}
	return parseDate(value, now)
}

// matchesList compares tags as RFC 9110 section 8.8.3.2 says. Splitting at commas is safe: a tag may
// hold a comma but never a quote, so no piece of one can equal the file's tag.
func (f *File) matchesList(list []byte, weak bool) bool {
	if string(list) == "*" {
		return true
	}
	if !f.hasTag() {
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
