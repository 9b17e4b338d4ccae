package conn

import (
	"errors"
	"time"

	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/transfer"
)

// maxHeadBytes is how much of what a handler writes after AdmitFile need not wait for a slot. It is
// enough for any response head.
const maxHeadBytes = 8 << 10

// A Reason is why a client is refused.
type Reason uint8

const (
	Denied       = Reason(fair.Denied)       // Allow or Deny excludes the address.
	Banned       = Reason(fair.Banned)       // The client exceeded MaxSegments, or the operator banned it.
	TooManyConns = Reason(fair.TooManyConns) // The client would exceed ClientConns.
	OverQuota    = Reason(fair.OverQuota)
)

// A Refusal is the error of Admit and AdmitFile. The handler should report it to the client, and
// close.
type Refusal struct {
	Reason Reason
	Until  time.Time // When the refusal ends, or zero if that is not known.

	detail fair.Refusal
}

func (r *Refusal) Error() string {
	detail := r.detail
	detail.Reason = fair.Reason(r.Reason)
	return detail.Error()
}

// exportRefusal turns a *fair.Refusal into a *Refusal, and leaves other errors as they are.
func exportRefusal(err error) error {
	if refusal, ok := errors.AsType[*fair.Refusal](err); ok {
		return &Refusal{Reason(refusal.Reason), refusal.Until, *refusal}
	}
	return err
}

// Admit says whether the client may be served, before each request. It returns nil,
// a *Refusal, or ErrPending: the handler then returns from Serve, and asks again
// when it is next called. A quota covers only files, so only AdmitFile refuses for it.
func (c *Conn) Admit() error { return exportRefusal((*protocolView)(c).Admit()) }

// AdmitFile says whether the client may have the next length bytes of output, which
// come from f and may be a range of it. It returns nil or a *Refusal. The bytes are
// charged to the client's quota, and wait for a slot if they need one. If they come
// from many files, f is their folder, or nil.
func (c *Conn) AdmitFile(f *File, length int64, isRange bool) error {
	o := &c.out
	if c.phase != active {
		return nil
	}
	o.endClaim()
	err := c.seat.Confirm()
	if err == nil {
		err = o.ticket.Begin(transfer.ClaimOf(f.internal(), length, isRange))
		o.claimEnd, o.headEnd = o.written+length, o.written+maxHeadBytes
	}
	return exportRefusal(err)
}

// checkClaim ends the claim of AdmitFile when its bytes are sent, and resets the connection if the
// client has been banned.
func (o *output) checkClaim() {
	switch c := o.conn; {
	case !o.ticket.Claimed():
	case o.sent >= o.claimEnd:
		o.endClaim()
	case o.ticket.Banned():
		c.loop.Log.Warn("cut a download of a client that is banned for too many segments", "client", c.seat.Address())
		c.reset()
	}
}

// endClaim ends the claim of AdmitFile, and refunds to the quota what will not be sent.
func (o *output) endClaim() {
	reached := o.written
	if o.conn.phase == joining {
		reached = o.conn.Sent()
	}
	o.ticket.End(max(o.claimEnd-reached, 0))
}

// allowance returns how many of want written bytes may be sent now. If none, the connection is woken when some may.
func (o *output) allowance(want int64) int64 {
	if o.conn.streams != nil || o.conn.group.isDialed(o.conn) {
		return want
	}
	if head := o.headEnd - o.sent; head > 0 && o.ticket.Queued() {
		return o.ticket.AllowByRate(min(want, head))
	}
	paid := min(want, o.prepaid)
	return paid + o.ticket.Allow(want-paid)
}
