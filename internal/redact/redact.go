// Package redact removes the signatures of signed links from text that is to be logged,
// so that whoever reads a log cannot use the links.
package redact

import (
	"bytes"
	"encoding/hex"
)

const (
	// mask is written in place of a signature.
	mask = "REDACTED"

	parameter = "signature"

	// minDigits is how many of a signature's 64 hex digits are enough to recognise it without its
	// parameter. A signature that was cut shorter lacks over 64 bits, and a Git hash in a file's name
	// has only 40 digits.
	minDigits = 48
)

// Signatures returns text with mask in place of each signature, or text itself if it has none.
//
// A signature is the value of a parameter whose name ends in "signature", in any letter case.
// It is also anything in the form of one, "v1." and hex digits, because a reader can repair a
// link whose parameter was damaged. Both are found under any depth of percent-encoding.
func Signatures(text []byte) []byte {
	var r Redactor
	return r.Signatures(text)
}

// A Redactor reuses its memory from call to call. The zero value is ready.
type Redactor struct {
	decoded []byte
	offsets []int // Where each decoded byte starts in the text, and then the text's length.
	result  []byte
}

// Signatures does what the function [Signatures] does. Its result is valid until the next call.
func (r *Redactor) Signatures(text []byte) []byte {
	if bytes.IndexByte(text, '%') < 0 {
		if start, end := find(text, 0); start == end {
			return text
		}
	}
	r.decode(text)
	r.result = r.result[:0]
	copied := 0
	for start, end := find(r.decoded, 0); start < end; start, end = find(r.decoded, end) {
		r.result = append(append(r.result, text[copied:r.offsets[start]]...), mask...)
		copied = r.offsets[end]
	}
	if copied == 0 {
		return text
	}
	r.result = append(r.result, text[copied:]...)
	return r.result
}

// decode undoes percent-encoding until none is left, in one pass. A stray % stays as it is.
func (r *Redactor) decode(text []byte) {
	decoded, offsets := r.decoded[:0], r.offsets[:0]
	for i, c := range text {
		decoded, offsets = append(decoded, c), append(offsets, i)
		for n := len(decoded); n >= 3 && decoded[n-3] == '%' && isHex(decoded[n-2]) && isHex(decoded[n-1]); n -= 2 {
			_, _ = hex.Decode(decoded[n-3:n-2], decoded[n-2:]) // Both digits were checked.
			decoded, offsets = decoded[:n-2], offsets[:n-2]
		}
	}
	r.decoded, r.offsets = decoded, append(offsets, len(text))
}

// find returns the first signature at or after from. The span is empty if there is none.
func find(text []byte, from int) (start, end int) {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '=' && i >= len(parameter) && bytes.EqualFold(text[i-len(parameter):i], []byte(parameter)):
			if length := valueLength(text[i+1:]); length > 0 {
				return i + 1, i + 1 + length
			}
		case text[i] == '.' && i > from && '0' <= text[i-1] && text[i-1] <= '9':
			if digits := countHex(text[i+1:]); digits >= minDigits && i > 1 && text[i-2]|0x20 == 'v' {
				return i + 1, i + 1 + digits
			}
		}
	}
	return 0, 0
}

// valueLength returns the length of a parameter's value. White space ends the value only if no hex
// digit follows it, since a mail program may have wrapped the link.
func valueLength(text []byte) int {
	length := 0
	for i, c := range text {
		switch {
		case c == '&' || c == '"':
			return length
		case c <= ' ':
		case i > length && !isHex(c):
			return length
		default:
			length = i + 1
		}
	}
	return length
}

func countHex(text []byte) int {
	n := 0
	for n < len(text) && isHex(text[n]) {
		n++
	}
	return n
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }
