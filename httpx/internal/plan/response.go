package plan

import (
	"net/http"
	"strconv"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// content is the kind of body that a response has, or would have but for HEAD.
type content uint8

const (
	noContent content = iota
	statusText
	callersText
	oneSpan
	multipart
)

// A Response is the plan for one answer. It is meant to be reused, and allocates
// only to hold more ranges than it has held before.
type Response struct {
	Status int
	Length int64 // The bytes of body that will follow: 0 for HEAD and 304.

	file          File
	span          Span
	parts         []Span
	contentLength int64
	pieces        uint16 // How many times Next yields.
	yielded       uint16
	content       content
}

// File plans the answer to a GET or HEAD of f: 200, 206, 304, 412 or 416.
func (p *Response) File(r *parse.Request, f File, now *Clock) {
	*p = Response{file: f, parts: p.parts[:0]}
	status := p.file.checkConditions(r, now)
	if status == 0 && r.Range != nil && r.Method == parse.Get && p.file.allowsRange(r.IfRange, now) {
		status = p.selectRanges(r.Range)
	}
	switch {
	case status >= http.StatusMultipleChoices:
		p.planText(r, status)
	case status == http.StatusPartialContent && len(p.parts) == 0:
		p.plan(r, status, oneSpan, p.span.Length)
	case status == http.StatusPartialContent && p.planParts(r):
	default:
		p.span = Span{Length: f.Size}
		p.plan(r, http.StatusOK, oneSpan, f.Size)
	}
}

// Plain plans an answer that is only a status, with a line of text unless the
// status allows no body. r may be partly parsed, or nil.
func (p *Response) Plain(r *parse.Request, status int) {
	*p = Response{parts: p.parts[:0]}
	p.planText(r, status)
}

// ReplaceText makes the head of a planned error describe another body, which the caller sends.
// The caller also adds any Retry-After.
func (p *Response) ReplaceText(contentType string, length int) {
	p.content, p.file.Type, p.contentLength = callersText, contentType, int64(length)
	p.Length, p.pieces = 0, 0
}

// planParts plans a multipart response. It returns false for a precompressed copy, since a client
// would apply its Content-Encoding to the multipart framing too.
func (p *Response) planParts(r *parse.Request) (ok bool) {
	length := p.file.multipartLength(p.parts)
	if length < 0 || p.file.Encoding != Identity {
		return false
	}
	p.plan(r, http.StatusPartialContent, multipart, length)
	p.pieces = uint16(len(p.parts) + 1)
	return true
}

func (p *Response) planText(r *parse.Request, status int) {
	if status < http.StatusOK || status == http.StatusNoContent || status == http.StatusNotModified {
		p.plan(r, status, noContent, 0)
		return
	}
	p.plan(r, status, statusText, int64(len("000 \n")+len(http.StatusText(status))))
}

func (p *Response) plan(r *parse.Request, status int, kind content, length int64) {
	p.Status, p.content, p.contentLength = status, kind, length
	if length > 0 && (r == nil || r.Method != parse.Head) {
		p.Length, p.pieces = length, 1
	}
}

// Succeeds reports whether the response is a 200 or a 206 for the file.
func (p *Response) Succeeds() bool { return p.Status < http.StatusMultipleChoices }

// Selection returns the size of the file, and the spans of it that a 206 sends. The spans
// belong to p.
func (p *Response) Selection() (size int64, spans []Span) {
	if p.content == multipart {
		return p.file.Size, p.parts
	}
	return p.file.Size, []Span{p.span}
}

// FileSize returns the size of the whole file, whatever part of it is sent.
func (p *Response) FileSize() int64 { return p.file.Size }

// Done reports whether Next has yielded the whole body.
func (p *Response) Done() bool { return p.yielded == p.pieces }

// Next yields the next piece of the body: some text, and then a span of the
// file. Either may be empty. Like append, it returns dst with the text added.
// When no piece is left, ok is false and dst comes back as it was.
func (p *Response) Next(dst []byte) (text []byte, span Span, ok bool) {
	if p.Done() {
		return dst, Span{}, false
	}
	p.yielded++
	switch {
	case p.content == oneSpan:
		return dst, p.span, true
	case p.content == statusText:
		return append(appendStatus(dst, p.Status), '\n'), Span{}, true
	case p.Done():
		return p.file.appendLastBoundary(dst), Span{}, true
	}
	span = p.parts[p.yielded-1]
	return p.file.appendPartHead(dst, span), span, true
}

func appendStatus(dst []byte, status int) []byte {
	dst = strconv.AppendInt(dst, int64(status), 10)
	return append(append(dst, ' '), http.StatusText(status)...)
}
