package plan

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
)

// appendBoundary appends 32 hex digits that are hashed from the validators. They are the same on every
// replica, and a file contains its own boundary only if it was crafted to.
func (f *File) appendBoundary(dst []byte) []byte {
	state := uint64(0)
	for range 2 {
		for _, word := range [...]uint64{uint64(f.Size), uint64(f.ModTime), uint64(f.ModNanos)} {
			const goldenRatio = 0x9e3779b97f4a7c15
			high, low := bits.Mul64((state^word)+goldenRatio, goldenRatio)
			state = high ^ low
		}
		var half [8]byte
		binary.BigEndian.PutUint64(half[:], state)
		dst = hex.AppendEncode(dst, half[:])
	}
	return dst
}

// appendPartHead appends what comes before a part (RFC 9110 section 14.6). Even
// the first starts with a CRLF, without which zsync retries for ever.
func (f *File) appendPartHead(dst []byte, span Span) []byte {
	dst = f.appendBoundary(append(dst, "\r\n--"...))
	dst = append(append(dst, "\r\nContent-Type: "...), f.Type...)
	dst = appendContentRange(append(dst, "\r\nContent-Range: "...), span, f.Size)
	return append(dst, "\r\n\r\n"...)
}

func (f *File) appendLastBoundary(dst []byte) []byte {
	return append(f.appendBoundary(append(dst, "\r\n--"...)), "--\r\n"...)
}

// multipartLength formats the same text that will be sent and measures it, so the two cannot disagree.
// It is negative if the length overflows.
func (f *File) multipartLength(parts []Span) int64 {
	var space [512]byte
	length := int64(len(f.appendLastBoundary(space[:0])))
	for _, span := range parts {
		length += int64(len(f.appendPartHead(space[:0], span))) + span.Length
	}
	return length
}
