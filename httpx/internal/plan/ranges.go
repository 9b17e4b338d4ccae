package plan

import (
	"bytes"
	"math"
	"net/http"
	"strconv"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// maxRanges is far above the 20 that zsync asks for. Beyond it the whole file is sent.
const maxRanges = 256

// A Span is a run of the file's bytes.
type Span struct{ Offset, Length int64 }

// selectRanges reads a Range field (RFC 9110 section 14.2). It returns 206, with
// the spans in p.span or p.parts, or 416, or 200 if the field is to be ignored.
// Ranges are neither merged nor sorted: clients expect what they asked for.
func (p *Response) selectRanges(value []byte) (status int) {
	const unit = "bytes="
	size := p.file.Size
	if size == 0 || len(value) < len(unit) || !parse.EqualFold(value[:len(unit)], unit) {
		return http.StatusOK
	}
	asked, total := 0, int64(0)
	for list := value[len(unit):]; len(list) > 0; {
		var member []byte
		member, list = parse.Cut(list, ',')
		if len(member) == 0 {
			continue
		}
		span, ok := parseRange(member, size)
		// Overlapping ranges must not add up to more than the file (RFC 9110 section 17.15).
		asked++
		if !ok || asked > maxRanges || span.Length > size-total {
			return http.StatusOK
		}
		switch {
		case span.Length == 0:
		case total == 0:
			p.span = span
		case len(p.parts) == 0:
			p.parts = append(p.parts, p.span, span)
		default:
			p.parts = append(p.parts, span)
		}
		total += span.Length
	}
	switch {
	case asked == 0:
		return http.StatusOK
	case total == 0:
		return http.StatusRequestedRangeNotSatisfiable
	}
	return http.StatusPartialContent
}

// parseRange reads one range (RFC 9110 section 14.1.2), clamped to the file.
// The span is empty if the range is valid but cannot be satisfied.
func parseRange(text []byte, size int64) (span Span, ok bool) {
	from, to, found := bytes.Cut(text, []byte("-"))
	first, last := parsePosition(from), parsePosition(to)
	switch {
	case !found:
		return Span{}, false
	case len(from) == 0:
		length := min(last, size)
		return Span{size - length, length}, last >= 0
	case len(to) == 0:
		last = math.MaxInt64
	}
	if first < 0 || last < first {
		return Span{}, false
	}
	if first >= size {
		return Span{}, true
	}
	return Span{first, min(last, size-1) - first + 1}, true
}

// parsePosition reads a number that saturates, or returns -1.
func parsePosition(digits []byte) int64 {
	if len(digits) == 0 {
		return -1
	}
	var n int64
	for _, c := range digits {
		digit := int64(c - '0')
		switch {
		case digit > 9:
			return -1
		case n > (math.MaxInt64-digit)/10:
			n = math.MaxInt64
		default:
			n = n*10 + digit
		}
	}
	return n
}

// appendContentRange appends the field's value. An empty span gives the form for 416.
func appendContentRange(dst []byte, span Span, size int64) []byte {
	dst = append(dst, "bytes "...)
	if span.Length == 0 {
		dst = append(dst, '*')
	} else {
		dst = strconv.AppendInt(dst, span.Offset, 10)
		dst = strconv.AppendInt(append(dst, '-'), span.Offset+span.Length-1, 10)
	}
	return strconv.AppendInt(append(dst, '/'), size, 10)
}
