package bridge

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/internal/authz"
)

// responseBufferSize is how much output is buffered before it is passed to the loop. A response that
// ends within it gets a Content-Length.
const responseBufferSize = 32 << 10

// response is the http.ResponseWriter.
type response struct {
	call           *Call
	continueUnsent atomic.Bool // The client waits for "100 Continue" before it sends its body.

	header     http.Header
	fields     http.Header // The header as it was at WriteHeader.
	status     int
	declared   int64 // Content-Length, or message.UnknownLength.
	written    int64
	buffered   []byte
	headPassed bool
	outcome    any
}

// Resume hands the request back to the loop, which gets outcome. The handler must have written
// nothing, and must then return. Its request's context lasts until the loop stops the call.
func Resume(w http.ResponseWriter, outcome any) { w.(*response).outcome = outcome }

// CanResume reports whether w is a handler's own writer, with no status written to it yet.
func CanResume(w http.ResponseWriter) bool {
	own, ok := w.(*response)
	return ok && own.status == 0
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	switch {
	case status < 100 || status > 999:
		panic(fmt.Sprintf("invalid status %d", status))
	case w.status != 0:
	case status < 200:
		head := newHead(status, w.header, message.NoContent)
		_ = w.call.publish(func(o *Output) { o.Interim = append(o.Interim, head) }) // The next Write reports a client that has gone.
	default:
		w.status, w.fields, w.declared = status, w.header.Clone(), message.UnknownLength
		if length, err := strconv.ParseUint(w.fields.Get("Content-Length"), 10, 63); err == nil {
			w.declared = int64(length)
		}
		if redirect := findRedirect(status, w.fields); redirect != nil {
			w.outcome = redirect
		}
	}
}

func (w *response) allowsBody() bool {
	return w.status != http.StatusNoContent && w.status != http.StatusNotModified
}

func (w *response) answersHEAD() bool { return w.call.job.method == http.MethodHead }

func (w *response) Write(p []byte) (n int, err error) {
	w.WriteHeader(http.StatusOK)
	switch {
	case w.outcome != nil: // The loop will answer, so the body is discarded.
		return len(p), w.call.ctx.Err()
	case !w.allowsBody() && len(p) > 0:
		return 0, http.ErrBodyNotAllowed
	case w.declared >= 0 && int64(len(p)) > w.declared-w.written:
		return 0, http.ErrContentLength
	}
	for n < len(p) && err == nil {
		part := p[n:min(len(p), n+responseBufferSize-len(w.buffered))]
		w.buffered = append(w.buffered, part...)
		w.written += int64(len(part))
		n += len(part)
		if len(w.buffered) == responseBufferSize {
			err = w.FlushError()
		}
	}
	return n, err
}

func (w *response) Flush() { _ = w.FlushError() }

// FlushError is for http.ResponseController.
func (w *response) FlushError() error { return w.pass(Unfinished) }

// EnableFullDuplex is for http.ResponseController. A handler can always read while it writes.
func (w *response) EnableFullDuplex() error { return nil }

// finish completes the response after the handler has returned.
func (w *response) finish() {
	if w.outcome == nil {
		w.WriteHeader(http.StatusOK) // This may find a redirect.
	}
	if w.outcome != nil {
		_ = w.call.publish(func(o *Output) { o.End, o.Outcome = Resumed, w.outcome })
		return
	}
	end := Complete
	if w.declared > w.written && !w.answersHEAD() && w.allowsBody() {
		w.call.job.Log.Error("handler wrote less than its Content-Length", "path", w.call.job.Path)
		end = Broken
	}
	// A handler that writes nothing for HEAD may still have a body for GET, so the length stays
	// unknown.
	if w.declared < 0 && !w.headPassed && (!w.answersHEAD() || w.written > 0) {
		w.declared = w.written
	}
	_ = w.pass(end) // The handler has returned, so there is nobody to report an error to.
}

// fail handles a panic. It lets the loop answer with an error, or aborts the response if its head was
// already passed on.
func (w *response) fail() {
	if w.headPassed {
		w.abort()
		return
	}
	w.outcome = Panicked{}
	w.finish()
}

func (w *response) abort() {
	_ = w.call.publish(func(o *Output) { o.End = Broken })
}

// pass gives the buffered output to the loop, preceded by the head if that was not passed yet.
func (w *response) pass(end End) error {
	w.WriteHeader(http.StatusOK)
	if w.outcome != nil {
		return w.call.ctx.Err()
	}
	var head *message.Head
	if !w.headPassed {
		head, w.headPassed = w.finalHead(), true
	}
	body := w.buffered
	w.buffered = w.buffered[:0]
	return w.call.publish(func(o *Output) {
		if head != nil {
			// A client that never got its "100 Continue" may or may not send its body.
			head.Close = w.continueUnsent.Swap(false) || strings.EqualFold(w.header.Get("Connection"), "close")
			o.Head = head
		}
		if !w.answersHEAD() {
			o.Body = append(o.Body, body...)
		}
		o.End = end
	})
}

func (w *response) finalHead() *message.Head {
	fields := w.fields
	if _, set := fields["Date"]; !set {
		fields.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	}
	if _, set := fields["Content-Type"]; !set && len(w.buffered) > 0 && fields.Get("Content-Encoding") == "" {
		fields.Set("Content-Type", http.DetectContentType(w.buffered))
	}
	if !w.allowsBody() {
		return newHead(w.status, fields, message.NoContent)
	}
	return newHead(w.status, fields, w.declared)
}

// droppedFields never pass from a handler to the client, in any letter case. The protocol sets those of framing itself.
var droppedFields = []string{"Connection", "Content-Length", "Transfer-Encoding", "Trailer", authz.AccelRedirect}

// newHead converts header to a Head. It drops invalid names and turns control bytes into spaces, so
// that no name or value can inject a line break.
func newHead(status int, header http.Header, length int64) *message.Head {
	head := &message.Head{Status: status, Length: length}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if !parse.ValidField(name, "") || slices.Contains(droppedFields, http.CanonicalHeaderKey(name)) {
			continue
		}
		for _, value := range header[name] {
			clean := []byte(value)
			for i, b := range clean {
				if b == 0x7f || b < ' ' && b != '\t' {
					clean[i] = ' '
				}
			}
			head.Fields.Add(name, strings.Trim(string(clean), " \t"))
		}
	}
	return head
}
