package parse

import (
	"errors"
	"math"
)

// These limit chunk framing, so that a client cannot send much framing with little data (RFC 9112
// section 7.1.1).
const (
	maxSizeDigits = 16
	maxChunkLine  = 4 << 10  // A size or trailer line, with its CRLF.
	maxOverhead   = 32 << 10 // The extensions and trailers of one body.
)

// These are the errors of a chunked body. Each is answered with 400.
var (
	errChunkSyntax   = errors.New("malformed chunked body")
	errChunkOverhead = errors.New("chunk extensions or trailers are too long")
)

type bodyState uint8

// The grammar is in RFC 9112 section 7.1. States from afterSize to
// inTrailerValue read what counts as overhead.
const (
	finished bodyState = iota
	malformed
	oversized
	inData
	afterData
	inSize
	afterCR
	afterSize
	inExtension
	inQuotes
	afterBackslash
	inTrailerName
	inTrailerValue
)

// A Body decodes one request body. It goes through framing a byte at a time,
// so the caller need never hold input back. Extensions and trailers are checked
// and discarded. The zero value is a body that has ended.
type Body struct {
	remaining int64 // The bytes left in the body, or in the current chunk.
	line      int   // Bytes so far in the current line of framing.
	overhead  int
	state     bodyState
	afterLine bodyState // The state to enter at the LF.
	chunked   bool
}

// Reset readies b for the body of r.
func (b *Body) Reset(r *Request) {
	switch {
	case r.Chunked:
		*b = Body{state: inSize, chunked: true}
	case r.ContentLength > 0:
		*b = Body{state: inData, remaining: r.ContentLength}
	default:
		*b = Body{}
	}
}

// Done reports whether the whole body has been consumed.
func (b *Body) Done() bool { return b.state == finished }

// Next consumes input up to the end of the next run of data, which it returns
// as a view. data is empty if there was only framing. Short of an error,
// consumed is 0 only if input is empty or the body is done; what is left then
// belongs to the next request. An error is final.
func (b *Body) Next(input []byte) (data []byte, consumed int, err error) {
	for b.state > inData && consumed < len(input) {
		b.state = b.step(input[consumed])
		consumed++
	}
	switch b.state {
	case malformed:
		return nil, 0, errChunkSyntax
	case oversized:
		return nil, 0, errChunkOverhead
	case inData:
		data = input[consumed:]
		data = data[:min(int64(len(data)), b.remaining)]
		b.remaining -= int64(len(data))
		if b.remaining == 0 {
			b.state = finished
			if b.chunked {
				b.state = afterData
			}
		}
	}
	return data, consumed + len(data), nil
}

// step returns the state that follows one byte of framing.
func (b *Body) step(c byte) bodyState {
	if b.state >= afterSize {
		b.overhead++
	}
	b.line++
	if b.line > maxChunkLine || b.overhead > maxOverhead {
		return oversized
	}
	switch b.state {
	case inSize:
		return b.stepSize(c)
	case afterSize, inExtension, inQuotes, afterBackslash:
		return b.stepExtension(c)
	case inTrailerName, inTrailerValue:
		return b.stepTrailer(c)
	case afterData:
		if c == '\r' {
			return b.endLine(inSize)
		}
	case afterCR:
		if c == '\n' {
			b.line = 0
			return b.afterLine
		}
	}
	return malformed
}

func (b *Body) stepSize(c byte) bodyState {
	var digit byte
	switch {
	case c-'0' < 10:
		digit = c - '0'
	case (c|0x20)-'a' < 6:
		digit = (c | 0x20) - 'a' + 10
	case b.line == 1:
		return malformed
	case c == '\r':
		return b.endSizeLine()
	case c == ';':
		return inExtension
	case isSpace(c):
		return afterSize
	default:
		return malformed
	}
	if b.line > maxSizeDigits || b.remaining > math.MaxInt64>>4 {
		return malformed
	}
	b.remaining = b.remaining<<4 | int64(digit)
	return inSize
}

// stepExtension follows quotes only to refuse a line end inside them, which
// another reader might take for part of the string.
func (b *Body) stepExtension(c byte) bodyState {
	switch {
	case b.state == inExtension && c == '\r':
		return b.endSizeLine()
	case classes[c]&valueByte == 0:
		return malformed
	case b.state == afterSize && c == ';', b.state == inQuotes && c == '"':
		return inExtension
	case b.state == afterSize && !isSpace(c):
		return malformed
	case b.state == inExtension && c == '"', b.state == afterBackslash:
		return inQuotes
	case b.state == inQuotes && c == '\\':
		return afterBackslash
	}
	return b.state
}

func (b *Body) stepTrailer(c byte) bodyState {
	switch {
	case b.state == inTrailerValue && c == '\r':
		return b.endLine(inTrailerName)
	case b.state == inTrailerValue && classes[c]&valueByte != 0, classes[c]&tokenByte != 0:
		return b.state
	case b.line == 1 && c == '\r':
		return b.endLine(finished)
	case b.line > 1 && c == ':':
		return inTrailerValue
	}
	return malformed
}

func (b *Body) endSizeLine() bodyState {
	if b.remaining == 0 {
		return b.endLine(inTrailerName)
	}
	return b.endLine(inData)
}

func (b *Body) endLine(next bodyState) bodyState {
	b.afterLine = next
	return afterCR
}

// CheckBody checks a body that nothing will read. It reports bad framing in input, which is the bytes
// that have arrived after the head. An unfinished body is not an error.
func CheckBody(r *Request, input []byte) error {
	var body Body
	body.Reset(r)
	for {
		_, consumed, err := body.Next(input)
		if consumed == 0 {
			return err
		}
		input = input[consumed:]
	}
}

// DataAhead returns how many of the next bytes are known to be data, with no framing among them.
func (b *Body) DataAhead() int64 {
	if b.state != inData {
		return 0
	}
	return b.remaining
}
