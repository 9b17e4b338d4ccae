package plan

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// A Head is a message.Head that remembers what its fields were made from. If the next
// response has the same ones, they are not formatted again.
type Head struct {
	message.Head
	source  fieldSource
	planned int // How many of the fields came from the plan.
}

// fieldSource is everything that a plan's fields depend on.
type fieldSource struct {
	file    File
	span    Span
	date    int64
	status  int
	content content
}

// FillHead overwrites head with the plan's status and fields. The caller may then add fields, such as
// Location, and delete those that it has added.
func (p *Response) FillHead(head *Head, now *Clock) {
	head.Status, head.Length, head.Close = p.Status, p.contentLength, false
	if p.content == noContent {
		head.Length = message.NoContent
	}
	if source := (fieldSource{p.file, p.span, now.unix, p.Status, p.content}); source != head.source {
		head.Fields.Truncate(0)
		p.addFields(&head.Fields, now)
		head.source, head.planned = source, head.Fields.Len()
	}
	head.Fields.Truncate(head.planned)
}

func (p *Response) addFields(fields *message.Fields, now *Clock) {
	fields.End(now.AppendDate(fields.Begin("Date")))
	switch p.content {
	case oneSpan, multipart:
		p.addFileFields(fields, now)
	case callersText:
		fields.Add("Content-Type", p.file.Type)
		p.addStatusFields(fields)
	case statusText:
		fields.Add("Content-Type", "text/plain; charset=utf-8")
		p.addStatusFields(fields)
	case noContent:
		p.addStatusFields(fields)
	}
	if p.file.Varies || p.file.Encoding != Identity {
		fields.Add("Vary", "Accept-Encoding")
	}
}

func (p *Response) addFileFields(fields *message.Fields, now *Clock) {
	f := &p.file
	if p.content == multipart {
		fields.End(f.appendBoundary(append(fields.Begin("Content-Type"), "multipart/byteranges; boundary="...)))
	} else {
		fields.Add("Content-Type", f.Type)
	}
	if f.Encoding != Identity {
		fields.Add("Content-Encoding", f.Encoding.String())
	}
	if f.hasDate() {
		// It is never later than Date (RFC 9110 section 8.8.2.1).
		fields.End(appendDate(fields.Begin("Last-Modified"), min(f.ModTime, now.unix)))
	}
	if f.hasTag() {
		fields.End(f.appendTag(fields.Begin("ETag")))
	}
	fields.Add("Accept-Ranges", "bytes")
	fields.Add("X-Content-Type-Options", "nosniff")
	if p.Status == http.StatusPartialContent && p.content == oneSpan {
		fields.End(appendContentRange(fields.Begin("Content-Range"), p.span, f.Size))
	}
}

// addStatusFields adds what a status without the file's bytes calls for.
func (p *Response) addStatusFields(fields *message.Fields) {
	switch p.Status {
	case http.StatusNotModified:
		// The tag is all that a cache needs (RFC 9110 section 15.4.5).
		if p.file.hasTag() {
			fields.End(p.file.appendTag(fields.Begin("ETag")))
		}
	case http.StatusNoContent, http.StatusMethodNotAllowed:
		fields.Add("Allow", "GET, HEAD, OPTIONS")
	case http.StatusRequestedRangeNotSatisfiable:
		fields.Add("Accept-Ranges", "bytes")
		fields.End(appendContentRange(fields.Begin("Content-Range"), Span{}, p.file.Size))
	case http.StatusServiceUnavailable:
		if p.content == statusText {
			fields.Add("Retry-After", "1")
		}
	}
}

// ListsMethods reports whether the response has an Allow field.
func (p *Response) ListsMethods() bool {
	return p.Status == http.StatusNoContent || p.Status == http.StatusMethodNotAllowed
}

// SetAllow replaces the Allow field that FillHead has written. The next response formats its fields anew.
func (h *Head) SetAllow(methods string) {
	h.Fields.Delete("Allow")
	h.Fields.Add("Allow", methods)
	h.source = fieldSource{}
}
