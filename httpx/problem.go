package httpx

import (
	"fmt"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// Every error response is written here, on the loop: a page for a browser, and plain
// text for any other client.

// handlerRetry is the Retry-After of a 503 for a listing, an archive or a digest.
const handlerRetry = 5 * time.Second

// A problem is what an error response says beyond its status. Any field may be zero.
type problem struct {
	why        error
	until      time.Time     // When the refusal ends.
	retryAfter time.Duration // In whole seconds.
}

// A continuation is an outcome for bridge.Resume. The loop runs it when the handler has returned.
type continuation func(*exchange)

// Error makes a route answer with an error status as the server itself would: with a page for
// a browser, and a line of text for other clients. The handler must write nothing, and return.
// Its header fields are not sent. If w is not the server's own, Error calls [http.Error].
func Error(w http.ResponseWriter, status int) {
	if !bridge.CanResume(w) || status < 400 || status > 599 {
		http.Error(w, fmt.Sprint(status, " ", http.StatusText(status)), status)
		return
	}
	bridge.Resume(w, continuation(func(x *exchange) { x.answer(status) }))
}

// failHandler is fail for the server's own handlers. why may be nil.
func failHandler(w http.ResponseWriter, status int, why error) {
	p := problem{why: why}
	if status == http.StatusServiceUnavailable {
		p.retryAfter = handlerRetry
	}
	bridge.Resume(w, continuation(func(x *exchange) { x.fail(status, p) }))
}

// fail responds with an error status.
func (x *exchange) fail(status int, p problem) {
	x.response.Plain(&x.request, status)
	x.sendError(p)
}

// sendError sends the error that x.response plans. A bare status for a program allocates nothing.
func (x *exchange) sendError(p problem) {
	if x.response.Status == http.StatusServiceUnavailable && p.retryAfter == 0 {
		p.retryAfter = time.Second
	}
	switch {
	case plan.PrefersHTML(x.head):
		x.startErrorPage(p)
	case p.why != nil || p.retryAfter > time.Second:
		x.sendErrorBody(p.retryAfter, "text/plain; charset=utf-8", "", p.text(x.response.Status))
	default:
		x.sendPlan(x.response.AppendHead(x.driver.scratch[:0], &x.driver.clock))
	}
}

func (p problem) text(status int) []byte {
	text := fmt.Appendf(nil, "%d %s", status, http.StatusText(status))
	if p.why != nil {
		text = fmt.Appendf(text, ": %v.", p.why)
	}
	text = append(text, '\n')
	if !p.until.IsZero() {
		text = fmt.Appendf(text, "This lasts until %s, which is in %v.\n", p.until.UTC().Format(http.TimeFormat), p.retryAfter)
	}
	return text
}

// sendErrorBody sends a body that is for this client alone, so no cache may keep it.
func (x *exchange) sendErrorBody(retryAfter time.Duration, contentType, fields string, body []byte) {
	x.response.ReplaceText(contentType, len(body))
	head := x.response.AppendHead(x.driver.scratch[:0], &x.driver.clock)
	head = append(append(head, "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"...), fields...)
	if retryAfter > 0 {
		head = fmt.Appendf(head, "Retry-After: %d\r\n", retryAfter/time.Second)
	}
	x.sendHead(head, x.response.Status)
	if x.request.Method != parse.Head {
		_, _ = x.conn.Write(body)
	}
	x.step = finished
}
