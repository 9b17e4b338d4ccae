package bridge

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// holdBack is how much is gathered before it goes to the loop. A response that
// ends within it gets a Content-Length.
const holdBack = 32 << 10

// A framing is how the client knows where the body ends.
type framing uint8

const (
	undecided framing = iota // The head has not gone to the loop.
	bodiless
	byLength
	chunked
	byClose
)

// response is the http.ResponseWriter.
type response struct {
	call         *Call
	request      parse.Request
	owesContinue atomic.Bool

	header   http.Header
	fields   http.Header // The header as it was at WriteHeader.
	status   int
	declared int64 // Content-Length, or -1.
	written  int64
	held     []byte
	framing  framing
	outcome  any
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	switch {
	case status < 100 || status > 999:
		panic(fmt.Sprintf("invalid status %d", status))
	case w.status != 0:
	case status < 200:
		if w.request.Minor > 0 {
			head := appendHead(nil, status, w.header)
			_ = w.call.publish(func(o *Output) { // The next Write reports a client that has gone.
				o.Interim = append(append(o.Interim, head...), "\r\n"...)
			})
		}
	default:
		w.status, w.fields = status, w.header.Clone()
		length, err := strconv.ParseUint(w.fields.Get("Content-Length"), 10, 63)
		if w.declared = int64(length); err != nil {
			w.declared = -1
		}
	}
}

func (w *response) allowsBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

func (w *response) Write(p []byte) (n int, err error) {
	w.WriteHeader(http.StatusOK)
	switch {
	case !w.allowsBody() && len(p) > 0:
		return 0, http.ErrBodyNotAllowed
	case w.declared >= 0 && int64(len(p)) > w.declared-w.written:
		return 0, http.ErrContentLength
	}
	for n < len(p) && err == nil {
		part := p[n:min(len(p), n+holdBack-len(w.held))]
		w.held = append(w.held, part...)
		w.written += int64(len(part))
		if n += len(part); len(w.held) == holdBack {
			err = w.FlushError()
		}
	}
	return n, err
}

func (w *response) Flush() { _ = w.FlushError() }

// FlushError and EnableFullDuplex are for http.ResponseController.
func (w *response) FlushError() error { return w.pass(Unfinished) }

func (w *response) EnableFullDuplex() error { return nil }

func (w *response) finish() {
	if w.outcome != nil {
		_ = w.call.publish(func(o *Output) { o.End, o.Outcome = Resumed, w.outcome })
		return
	}
	w.WriteHeader(http.StatusOK)
	isHead := w.request.Method == parse.Head
	end := Complete
	if w.declared > w.written && !isHead && w.allowsBody() {
		w.call.job.Log.Error("handler wrote less than its Content-Length", "path", w.call.job.Path)
		end = Broken
	}
	// A handler that writes nothing for HEAD has not said that GET is empty.
	if w.declared < 0 && w.framing == undecided && (!isHead || w.written > 0) {
		w.declared = w.written
	}
	_ = w.pass(end) // Nobody is left to tell.
}

// fail leaves the answer to the loop, or breaks the response if its head has gone.
func (w *response) fail() {
	if w.framing != undecided {
		w.abort()
		return
	}
	w.outcome = Panicked{}
	w.finish()
}

func (w *response) abort() {
	_ = w.call.publish(func(o *Output) { o.End = Broken })
}

// pass gives the loop what is held, after the head if that has not gone.
func (w *response) pass(end End) error {
	w.WriteHeader(http.StatusOK)
	var head []byte
	if w.framing == undecided {
		head = w.settleHead()
	}
	body := w.held
	w.held = w.held[:0]
	return w.call.publish(func(o *Output) {
		if head != nil {
			// A client that was never invited to send its body may or may not do so.
			uninvited := w.owesContinue.Swap(false)
			o.Head, o.Status, o.Chunked = head, w.status, w.framing == chunked
			o.Close = uninvited || w.framing == byClose || strings.EqualFold(w.header.Get("Connection"), "close")
		}
		o.Body, o.End = w.frame(o.Body, body, end), end
	})
}

func (w *response) settleHead() []byte {
	fields := w.fields
	for name := range fields {
		// The framing is ours, in whatever letter case the handler tried its own.
		switch http.CanonicalHeaderKey(name) {
		case "Connection", "Content-Length", "Transfer-Encoding", "Trailer":
			delete(fields, name)
		}
	}
	if _, set := fields["Date"]; !set {
		fields.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	if _, set := fields["Content-Type"]; !set && len(w.held) > 0 && fields.Get("Content-Encoding") == "" {
		fields.Set("Content-Type", http.DetectContentType(w.held))
	}
	switch {
	case !w.allowsBody():
		w.framing = bodiless
	case w.declared >= 0:
		w.framing = byLength
		fields.Set("Content-Length", strconv.FormatInt(w.declared, 10))
	case w.request.Minor > 0:
		w.framing = chunked
		fields.Set("Transfer-Encoding", "chunked")
	default:
		w.framing = byClose
	}
	if w.request.Method == parse.Head {
		w.framing = bodiless
	}
	return appendHead(nil, w.status, fields)
}

// appendHead lets no name or value end its line: Header.Write drops bad names,
// and turns CR and LF into spaces, as is done here for other control bytes.
func appendHead(dst []byte, status int, fields http.Header) []byte {
	buffer := bytes.NewBuffer(plan.AppendStatusLine(dst, status))
	_ = fields.Write(buffer)
	head := buffer.Bytes()
	for i, b := range head {
		if b == 0x7f || b < ' ' && b != '\t' && b != '\r' && b != '\n' {
			head[i] = ' '
		}
	}
	return head
}

func (w *response) frame(dst, body []byte, end End) []byte {
	switch w.framing {
	case byLength, byClose:
		return append(dst, body...)
	case chunked:
		if len(body) > 0 {
			dst = append(strconv.AppendInt(dst, int64(len(body)), 16), "\r\n"...)
			dst = append(append(dst, body...), "\r\n"...)
		}
		if end == Complete {
			dst = append(dst, "0\r\n\r\n"...)
		}
	case undecided, bodiless:
	}
	return dst
}
