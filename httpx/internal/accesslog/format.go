package accesslog

import (
	"bytes"
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/redact"
)

// Format is the layout of a line.
type Format uint8

const (
	// Combined is the format of Apache and nginx, in local time.
	Combined Format = iota
	// JSON is one object a line, in UTC.
	JSON
	// Extended is Combined, followed by the host, the duration in seconds and the protocol.
	Extended
)

const hexDigits = "0123456789ABCDEF"

// verbatim says which of a client's bytes may stand between quotes as they are.
var verbatim = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// A formatter remembers the text of the latest second. It serves one format.
type formatter struct {
	second int64
	stamp  []byte

	line, host, referer, userAgent redact.Redactor // Each field has its own, since a Redactor holds its last result.
}

func (f *formatter) appendLine(dst []byte, format Format, r *record) []byte {
	r.line, r.host = f.line.Signatures(r.line), f.host.Signatures(r.host)
	r.referer, r.userAgent = f.referer.Signatures(r.referer), f.userAgent.Signatures(r.userAgent)
	if format == JSON {
		return f.appendJSON(dst, r)
	}
	dst = f.appendCombined(dst, r)
	if format == Extended {
		dst = appendExtension(dst, r)
	}
	return append(dst, '\n')
}

func (f *formatter) appendSecond(dst []byte, t time.Time, layout string) []byte {
	if t.Unix() != f.second || f.stamp == nil {
		f.second, f.stamp = t.Unix(), t.AppendFormat(f.stamp[:0], layout)
	}
	return append(dst, f.stamp...)
}

func (f *formatter) appendCombined(dst []byte, r *record) []byte {
	if r.client.IsValid() {
		dst = r.client.AppendTo(dst)
	} else {
		dst = append(dst, '-')
	}
	dst = append(dst, " - "...)
	if len(r.user) == 0 {
		dst = append(dst, '-')
	}
	dst = resolve.AppendEscaped(dst, r.user) // The user field is not quoted, so it is percent-encoded.
	dst = f.appendSecond(append(dst, " ["...), time.UnixMilli(r.unixMilli), "02/Jan/2006:15:04:05 -0700")
	dst = appendQuoted(append(dst, "] "...), r.line)
	dst = strconv.AppendInt(append(dst, ' '), int64(r.status), 10)
	dst = strconv.AppendInt(append(dst, ' '), r.bytes, 10)
	dst = appendQuoted(append(dst, ' '), r.referer)
	return appendQuoted(append(dst, ' '), r.userAgent)
}

func appendExtension(dst []byte, r *record) []byte {
	dst = appendQuoted(append(dst, ' '), r.host)
	millis := max(r.duration.Milliseconds(), 0)
	dst = appendThousandths(strconv.AppendInt(append(dst, ' '), millis/1000, 10), millis%1000)
	_, _, protocol := splitRequestLine(r.line)
	return appendQuoted(append(dst, ' '), protocol)
}

// splitRequestLine takes any text, so that a malformed line is logged whole too.
func splitRequestLine(line []byte) (method, target, protocol []byte) {
	method, target, _ = bytes.Cut(line, []byte(" "))
	if i := bytes.LastIndexByte(target, ' '); i >= 0 {
		target, protocol = target[:i], target[i+1:]
	}
	return method, target, protocol
}

func (f *formatter) appendJSON(dst []byte, r *record) []byte {
	t := time.UnixMilli(r.unixMilli).UTC()
	dst = f.appendSecond(append(dst, `{"time":"`...), t, "2006-01-02T15:04:05")
	dst = appendThousandths(dst, int64(t.Nanosecond()/1e6))
	dst = r.client.AppendTo(append(dst, `Z","client":"`...))
	method, target, protocol := splitRequestLine(r.line)
	dst = appendString(append(dst, `","method":`...), method)
	dst = appendString(append(dst, `,"target":`...), target)
	dst = appendString(append(dst, `,"protocol":`...), protocol)
	dst = appendString(append(dst, `,"host":`...), r.host)
	dst = strconv.AppendInt(append(dst, `,"status":`...), int64(r.status), 10)
	dst = strconv.AppendInt(append(dst, `,"bytes":`...), r.bytes, 10)
	micros := max(r.duration.Microseconds(), 0)
	dst = strconv.AppendInt(append(dst, `,"duration_ms":`...), micros/1000, 10)
	dst = appendThousandths(dst, micros%1000)
	dst = appendString(append(dst, `,"referer":`...), r.referer)
	dst = appendString(append(dst, `,"user_agent":`...), r.userAgent)
	if len(r.user) > 0 {
		dst = appendString(append(dst, `,"user":`...), r.user)
	}
	return append(dst, "}\n"...)
}

func appendThousandths(dst []byte, n int64) []byte {
	return append(dst, '.', byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
}

// copyVerbatim moves the start of text that needs no escape to dst.
func copyVerbatim(dst, text []byte) (extended, rest []byte) {
	n := 0
	for n < len(text) && verbatim[text[n]] {
		n++
	}
	return append(dst, text[:n]...), text[n:]
}

// appendQuoted escapes as nginx does, which log analysers understand.
func appendQuoted(dst, text []byte) []byte {
	if len(text) == 0 {
		return append(dst, `"-"`...)
	}
	dst, text = copyVerbatim(append(dst, '"'), text)
	for len(text) > 0 {
		dst = append(dst, '\\', 'x', hexDigits[text[0]>>4], hexDigits[text[0]&15])
		dst, text = copyVerbatim(dst, text[1:])
	}
	return append(dst, '"')
}

// appendString appends a JSON string. A byte that is not UTF-8 becomes the code
// point of the same number, so that its value is not lost. Whatever does not
// print is escaped, because people read logs in terminals.
func appendString(dst, text []byte) []byte {
	dst, text = copyVerbatim(append(dst, '"'), text)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', text[0])
		case size == 1:
			dst = appendCodeUnit(dst, rune(text[0]))
		case unicode.IsPrint(r):
			dst = append(dst, text[:size]...)
		case utf16.RuneLen(r) == 1:
			dst = appendCodeUnit(dst, r)
		default:
			high, low := utf16.EncodeRune(r)
			dst = appendCodeUnit(appendCodeUnit(dst, high), low)
		}
		dst, text = copyVerbatim(dst, text[size:])
	}
	return append(dst, '"')
}

func appendCodeUnit(dst []byte, r rune) []byte {
	return append(dst, '\\', 'u', hexDigits[r>>12], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}
