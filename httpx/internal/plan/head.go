package plan

import (
	"net/http"
	"strconv"
)

// AppendStatusLine appends the line, with its CRLF, for a status of three
// digits. HTTP/1.0 clients are told 1.1 too (RFC 9110 section 6.2).
func AppendStatusLine(dst []byte, status int) []byte {
	if status == http.StatusOK {
		return append(dst, "HTTP/1.1 200 OK\r\n"...)
	}
	return append(appendStatus(append(dst, "HTTP/1.1 "...), status), "\r\n"...)
}

// AppendHead appends the status line and the fields, each with its CRLF. The
// caller adds its own, such as Connection and Location, and the empty line.
func (p *Response) AppendHead(dst []byte, now *Clock) []byte {
	dst = AppendStatusLine(dst, p.Status)
	dst = now.AppendDate(append(dst, "Date: "...))
	dst = append(dst, "\r\n"...)
	if p.content != noContent {
		dst = strconv.AppendInt(append(dst, "Content-Length: "...), p.contentLength, 10)
		dst = append(dst, "\r\n"...)
	}
	switch p.content {
	case oneSpan, multipart:
		dst = p.appendFileFields(dst, now)
	case callersText:
		dst = p.appendStatusFields(append(append(append(dst, "Content-Type: "...), p.file.Type...), "\r\n"...))
	case statusText:
		dst = append(dst, "Content-Type: text/plain; charset=utf-8\r\n"...)
		fallthrough
	default:
		dst = p.appendStatusFields(dst)
	}
	if p.file.Varies || p.file.Encoding != Identity {
		dst = append(dst, "Vary: Accept-Encoding\r\n"...)
	}
	return dst
}

func (p *Response) appendFileFields(dst []byte, now *Clock) []byte {
	f := &p.file
	if p.content == multipart {
		dst = f.appendBoundary(append(dst, "Content-Type: multipart/byteranges; boundary="...))
	} else {
		dst = append(append(dst, "Content-Type: "...), f.Type...)
	}
	if f.Encoding != Identity {
		dst = append(append(dst, "\r\nContent-Encoding: "...), f.Encoding.String()...)
	}
	if f.hasDate() {
		// Never later than Date (RFC 9110 section 8.8.2.1).
		dst = appendDate(append(dst, "\r\nLast-Modified: "...), min(f.ModTime, now.unix))
	}
	if f.hasTag() {
		dst = f.appendTag(append(dst, "\r\nETag: "...))
	}
	dst = append(dst, "\r\nAccept-Ranges: bytes\r\nX-Content-Type-Options: nosniff\r\n"...)
	if p.Status == http.StatusPartialContent && p.content == oneSpan {
		dst = appendContentRange(dst, p.span, f.Size)
	}
	return dst
}

// appendStatusFields appends what a status without the file's bytes calls for.
func (p *Response) appendStatusFields(dst []byte) []byte {
	switch p.Status {
	case http.StatusNotModified:
		// The tag is all that a cache needs (RFC 9110 section 15.4.5).
		if p.file.hasTag() {
			dst = append(p.file.appendTag(append(dst, "ETag: "...)), "\r\n"...)
		}
	case http.StatusNoContent, http.StatusMethodNotAllowed:
		dst = append(dst, "Allow: GET, HEAD, OPTIONS\r\n"...)
	case http.StatusRequestedRangeNotSatisfiable:
		dst = appendContentRange(append(dst, "Accept-Ranges: bytes\r\n"...), Span{}, p.file.Size)
	case http.StatusServiceUnavailable:
		if p.content == statusText {
			dst = append(dst, "Retry-After: 1\r\n"...)
		}
	}
	return dst
}
