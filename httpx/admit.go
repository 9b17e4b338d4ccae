package httpx

import (
	"errors"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/conn"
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

// admitBody reports whether the response that is planned for a file or an archive may be
// sent. If the plan is an error, or the client is refused, admitBody responds.
func (x *exchange) admitBody() bool {
	switch r := &x.response; {
	case r.Status >= http.StatusBadRequest:
		x.sendError(problem{})
		return false
	case r.Length > 0 && r.Succeeds():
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
	p := problem{why: refusal}
	if refusal.Reason != conn.Denied {
		p.retryAfter = time.Second
	}
	if now := x.conn.Now(); !refusal.Until.IsZero() {
		p.retryAfter = (refusal.Until.Sub(now) + time.Second - 1).Truncate(time.Second)
		p.until = now.Add(p.retryAfter)
	}
	x.keepAlive, x.admitted = false, refusal.Reason == conn.OverQuota // A quota still allows listings.
	x.fail(status, p)
}
