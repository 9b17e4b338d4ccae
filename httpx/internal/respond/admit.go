package respond

import (
	"errors"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/loop"
)

// These are what a request counts as against the limit on a client's requests.
const (
	requestCost = 1
	listingCost = 10
	treeCost    = 100 // An archive or a search, which reads every folder beneath.
)

// checkClient asks whether this client may be served at all.
func (x *Exchange) checkClient() bool {
	if x.service.AnswerChallenge != nil && x.answerChallenge() {
		return true
	}
	err := x.peer.Admit()
	if err == nil {
		err = x.peer.Seat().ChargeRequest(requestCost, 0)
	}
	switch {
	case err == nil && x.prefixErr != nil:
		x.fail(http.StatusBadRequest, problem{why: x.prefixErr})
	case err == nil:
		x.dispatch()
	case errors.Is(err, loop.ErrPending):
		return false
	default:
		x.refuseClient(err)
	}
	return true
}

// chargeFolder charges the further cost of a listing, an archive or a search. If the client is refused, it responds
// and returns false.
func (x *Exchange) chargeFolder(cost int) bool {
	err := x.peer.Seat().ChargeRequest(cost, requestCost)
	if err != nil {
		x.refuseClient(err)
	}
	return err == nil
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
	// A client that is refused only downloads may still have listings.
	x.admitted = refusal.Reason == fair.OverQuota || refusal.Reason == fair.TooManyRepeats
	// These two leave the connection open, since other requests on it may succeed.
	x.closes = x.closes || refusal.Reason != fair.TooManyRequests && refusal.Reason != fair.TooManyRepeats
	x.fail(status, p)
}
