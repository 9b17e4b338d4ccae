package httpx

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

// admit asks whether this client may be served at all.
func (x *exchange) admit() bool {
	switch err := x.conn.Admit(); {
	case err == nil:
		x.dispatch()
	case errors.Is(err, conn.ErrPending):
		return false
	default:
		x.turnAway(err)
	}
	return true
}

// admitBody asks whether it may have the response that is planned, and if not, says so.
func (x *exchange) admitBody() bool {
	if r := &x.response; r.Length > 0 && r.Succeeds() {
		if err := x.conn.AdmitFile(x.file, r.Length, r.Status == http.StatusPartialContent); err != nil {
			x.turnAway(err)
			return false
		}
	}
	return true
}

// turnAway tells a client why it is refused, and until when.
func (x *exchange) turnAway(err error) {
	refusal, _ := errors.AsType[*conn.Refusal](err)
	status := http.StatusTooManyRequests
	if refusal.Reason == conn.Denied || refusal.Reason == conn.Banned {
		status = http.StatusForbidden
	}
	page := fmt.Sprintf("%d %s: %v.\n", status, http.StatusText(status), refusal)
	wait := time.Second
	if !refusal.Until.IsZero() {
		wait = (refusal.Until.Sub(x.conn.Now()) + time.Second - 1).Truncate(time.Second)
		page += fmt.Sprintf("This lasts until %s, which is in %v.\n", x.conn.Now().Add(wait).UTC().Format(http.TimeFormat), wait)
	}

	head := append(plan.AppendStatusLine(x.driver.scratch[:0], status), "Date: "...)
	head = fmt.Appendf(x.driver.clock.AppendDate(head),
		"\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nCache-Control: no-store\r\n", len(page))
	if refusal.Reason != conn.Denied {
		head = fmt.Appendf(head, "Retry-After: %d\r\n", wait/time.Second)
	}
	x.keepAlive, x.step = false, finished
	if x.sendHead(head, status); x.request.Method != parse.Head {
		_, _ = x.conn.Write([]byte(page))
	}
}
