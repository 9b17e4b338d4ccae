package h2

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// Responses are encoded here, and not by x/net's hpack, whose look-ups and strings took 45% of the
// time for a small response. The fields that differ from file to file are sent as plain literals,
// and the others are sent once and then named by index (RFC 7541).
const (
	staticEntries = 61
	entryOverhead = 32

	// The encoder uses only the newest entries of the client's table, so that a search is short.
	maxEntries   = 16
	maxEntrySize = 256
)

// These begin the representations of section 6. Each constant's low zero bits hold a number.
const (
	indexedField    = 0x80
	indexedLiteral  = 0x40
	tableSizeUpdate = 0x20
	neverIndexed    = 0x10
	plainLiteral    = 0x00
)

// These are indexes of the static table (appendix A).
const (
	staticStatus200     = 8
	staticContentLength = 28
	staticContentRange  = 30
	staticDate          = 33
	staticETag          = 34
	staticLastModified  = 44
	staticLocation      = 46
	staticSetCookie     = 55
)

// An encoder writes a connection's field blocks.
type encoder struct {
	entries     []message.Field // The newest is first.
	size, limit int
	limitIsNew  bool // The next block must announce it.
}

func (e *encoder) init() { e.limit = tableSize }

// limitTable follows the client's setting downwards. A larger table would not be used.
func (e *encoder) limitTable(size uint32) {
	if int64(size) < int64(e.limit) {
		*e = encoder{limit: int(size), limitIsNew: true}
	}
}

func (e *encoder) encode(dst []byte, head *message.Head) []byte {
	if e.limitIsNew {
		dst, e.limitIsNew = appendInteger(dst, tableSizeUpdate, 5, e.limit), false
	}
	if head.Status == http.StatusOK {
		dst = append(dst, indexedField|staticStatus200)
	} else {
		dst = appendNumberField(dst, staticStatus200, int64(head.Status))
	}
	for i := range head.Fields.Len() {
		name, value := head.Fields.At(i)
		dst = e.appendField(dst, name, value)
	}
	if head.Length >= 0 {
		dst = appendNumberField(dst, staticContentLength, head.Length)
	}
	return dst
}

func (e *encoder) appendField(dst []byte, name string, value []byte) []byte {
	switch name {
	case "Date":
		return appendLiteral(dst, plainLiteral, staticDate, value)
	case "ETag":
		return appendLiteral(dst, plainLiteral, staticETag, value)
	case "Last-Modified":
		return appendLiteral(dst, plainLiteral, staticLastModified, value)
	case "Content-Range":
		return appendLiteral(dst, plainLiteral, staticContentRange, value)
	case "Location":
		return appendLiteral(dst, plainLiteral, staticLocation, value)
	case "Set-Cookie":
		return appendLiteral(dst, neverIndexed, staticSetCookie, value)
	}
	for i := range e.entries {
		if entry := &e.entries[i]; entry.Name == name && entry.Value == string(value) {
			return appendInteger(dst, indexedField, 7, staticEntries+1+i)
		}
	}
	lowerName := strings.ToLower(name)
	if parse.IsConnectionField(lowerName) || lowerName == "te" { // A handler may have set one. Only a request may have TE.
		return dst
	}
	kind := byte(plainLiteral)
	if e.addEntry(name, value) {
		kind = indexedLiteral
	}
	return appendString(appendString(append(dst, kind), lowerName), value)
}

// addEntry reports whether the field is small enough for the table. It drops every entry that the client will drop.
func (e *encoder) addEntry(name string, value []byte) bool {
	size := len(name) + len(value) + entryOverhead
	if size > min(maxEntrySize, e.limit) {
		return false
	}
	e.size += size
	for e.size > e.limit || len(e.entries) == maxEntries {
		oldest := e.entries[len(e.entries)-1]
		e.entries = e.entries[:len(e.entries)-1]
		e.size -= len(oldest.Name) + len(oldest.Value) + entryOverhead
	}
	e.entries = slices.Insert(e.entries, 0, message.Field{Name: name, Value: string(value)})
	return true
}

func appendLiteral(dst []byte, kind byte, nameIndex int, value []byte) []byte {
	return appendString(appendInteger(dst, kind, 4, nameIndex), value)
}

func appendNumberField(dst []byte, nameIndex int, value int64) []byte {
	var digits [20]byte
	return appendLiteral(dst, plainLiteral, nameIndex, strconv.AppendInt(digits[:0], value, 10))
}

func appendString[Text string | []byte](dst []byte, text Text) []byte {
	return append(appendInteger(dst, 0, 7, len(text)), text...)
}

// appendInteger puts n in the low prefixBits of first, and in further bytes if it does not fit (section 5.1).
func appendInteger(dst []byte, first byte, prefixBits, n int) []byte {
	limit := 1<<prefixBits - 1
	if n < limit {
		return append(dst, first|byte(n))
	}
	dst = append(dst, first|byte(limit))
	for n -= limit; n >= 0x80; n >>= 7 {
		dst = append(dst, byte(n)|0x80)
	}
	return append(dst, byte(n))
}
