package respond

import (
	"errors"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/loop"
)

// checkClient asks whether this client may be served at all.
func (x *Exchange) checkClient() bool {
	if x.service.AnswerChallenge != nil && x.answerChallenge() {
		return true
	}
	switch err := x.peer.Admit(); {
	case err == nil:
		x.dispatch()
	case errors.Is(err, loop.ErrPending):
		return false
	default:
		x.refuseClient(err)
	}
	return true
}

// refuseClient tells a client which limit refuses it, and until when.
func (x *Exchange) refuseClient(err error) {
	refusal, _ := errors.AsType[*fair.Refusal](err)
	status := http.StatusTooManyRequests
	if refusal.Reason == fair.Denied || refusal.Reason == fair.Banned {
		status = http.StatusForbidden
	}
	x.refusal = refusal
	p := problem{why: refusal}
	if refusal.Reason != fair.Denied {
		p.retryAfter = time.Second
	}
	if now := x.responder.now(); !refusal.Until.IsZero() {
		p.retryAfter = (refusal.Until.Sub(now) + time.Second - 1).Truncate(time.Second)
		p.until = now.Add(p.retryAfter)
	}
	// A client that is over its quota may still have listings.
	x.closes, x.admitted = true, refusal.Reason == fair.OverQuota
	x.fail(status, p)
}
