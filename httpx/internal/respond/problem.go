package respond

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// Every error response is made here, on the loop: a page for a browser, and plain
// text for any other client.

// handlerRetry is the Retry-After of a 503 for a listing, an archive or a digest.
const handlerRetry = 5 * time.Second

// A problem is what an error response says beyond its status. Any field may be zero.
type problem struct {
	why        error
	until      time.Time     // When the refusal ends.
	retryAfter time.Duration // It is a whole number of seconds.
}

// A continuation is an outcome for bridge.Resume. The loop runs it when the handler has returned.
type continuation func(*Exchange)

// FailRoute makes a program's route answer with an error status, as fail does. bridge.CanResume must
// be true of w.
func FailRoute(w http.ResponseWriter, status int) {
	bridge.Resume(w, continuation(func(x *Exchange) { x.answer(status) }))
}

// failHandler makes one of the server's own handlers answer with an error status, as fail does. why
// may be nil.
func failHandler(w http.ResponseWriter, status int, why error, fields ...message.Field) {
	p := problem{why: why}
	if status == http.StatusServiceUnavailable {
		p.retryAfter = handlerRetry
	}
	bridge.Resume(w, continuation(func(x *Exchange) {
		x.fields = append(x.fields, fields...)
		x.fail(status, p)
	}))
}

// answerUnmet makes a handler answer with a status from plan.CheckWithoutValidators, and reports whether
// it did. The handler calls it once it would succeed, and has set the fields that a 304 repeats.
func answerUnmet(w http.ResponseWriter, status int) bool {
	switch status {
	case http.StatusNotModified:
		w.WriteHeader(status)
	case http.StatusPreconditionFailed:
		failHandler(w, status, nil)
	}
	return status != 0
}

// fail responds with an error status.
func (x *Exchange) fail(status int, p problem) {
	x.plan.Plain(x.request, status)
	x.sendError(p)
}

// sendError sends the error that x.plan plans. A plain status for a client that is not a browser
// allocates nothing.
func (x *Exchange) sendError(p problem) {
	if x.view.Internal {
		x.abandonRedirect()
	}
	if x.plan.Status == http.StatusServiceUnavailable && p.retryAfter == 0 {
		p.retryAfter = time.Second
	}
	if x.service.ErrorPages == nil || !x.startErrorFile(p) {
		x.sendBuiltInError(p)
	}
}

func (x *Exchange) sendBuiltInError(p problem) {
	switch {
	case plan.PrefersHTML(x.request):
		x.startErrorPage(p)
	case p.why != nil || p.retryAfter > time.Second:
		x.sendUncached(p.retryAfter, "text/plain; charset=utf-8", p.text(x.plan.Status))
	default:
		x.answerWithText()
	}
}

func (p problem) text(status int) []byte {
	text := bytes.TrimSpace(fmt.Appendf(nil, "%d %s", status, http.StatusText(status)))
	if p.why != nil {
		text = fmt.Appendf(text, ": %v.", p.why)
	}
	text = append(text, '\n')
	if !p.until.IsZero() {
		text = fmt.Appendf(text, "This lasts until %s, which is in %v.\n", p.until.UTC().Format(http.TimeFormat), p.retryAfter)
	}
	return text
}

// sendUncached sends a body that is for this client alone, so no cache may keep it.
// It returns the fields, for the caller to add to.
func (x *Exchange) sendUncached(retryAfter time.Duration, contentType string, body []byte) *message.Fields {
	x.plan.ReplaceText(contentType, len(body))
	if x.request.Method == parse.Head {
		body = nil
	}
	x.setText(body)
	return x.answerUncached(retryAfter)
}

// answerUncached is answerWithPlan for a response that no cache may keep.
func (x *Exchange) answerUncached(retryAfter time.Duration) *message.Fields {
	fields := x.answerWithPlan()
	fields.Add("Cache-Control", "no-store")
	fields.Add("X-Content-Type-Options", "nosniff")
	if retryAfter > 0 {
		fields.Add("Retry-After", strconv.FormatInt(int64(retryAfter/time.Second), 10))
	}
	return fields
}
