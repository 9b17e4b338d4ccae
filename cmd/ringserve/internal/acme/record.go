package acme

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/mholt/acmez/v3/acme"
)

const (
	// The wait after a failed order doubles each time. It starts longer after a refusal, because
	// authorities limit failed validations: Let's Encrypt allows five an hour for a name.
	firstOutageWait  = 2 * time.Second
	maxOutageWait    = time.Hour
	firstRefusalWait = 15 * time.Minute
	maxRefusalWait   = 6 * time.Hour
	maxRetryAfter    = 7 * 24 * time.Hour

	// These bound the time until the authority is next asked for advice (RFC 9773, section 4.3).
	minAdviceWait     = time.Minute
	defaultAdviceWait = 6 * time.Hour
	maxAdviceWait     = 24 * time.Hour
)

// A record is a domain's certificate and its schedule, as they are stored.
type record struct {
	Version int    `json:"version"`
	Chain   string `json:"chain,omitempty"`
	Key     string `json:"key,omitempty"`

	RenewAt     time.Time `json:"renew_at,omitzero"`
	WindowStart time.Time `json:"window_start,omitzero"` // The authority's advice, within which RenewAt was chosen.
	WindowEnd   time.Time `json:"window_end,omitzero"`
	AdviceAt    time.Time `json:"advice_at,omitzero"` // When to ask for advice again.

	RetryAt     time.Time `json:"retry_at,omitzero"` // No order is made before it, unless the operator asks.
	WaitSeconds int64     `json:"wait_seconds,omitempty"`
	RetryAfter  time.Time `json:"retry_after,omitzero"` // The authority's own limit, which the operator cannot lift.
	Problem     string    `json:"problem,omitempty"`    // Why the last order failed.

	leaf *x509.Certificate // Nil without a certificate.
}

// parse checks the certificate, if there is one, and sets leaf.
func (r *record) parse(domain string) error {
	if r.Chain == "" && r.Key == "" {
		return nil
	}
	certificate, err := tls.X509KeyPair([]byte(r.Chain), []byte(r.Key))
	if err != nil {
		return err
	}
	r.leaf = certificate.Leaf
	return r.leaf.VerifyHostname(domain)
}

func (r *record) lifetime() time.Duration { return r.leaf.NotAfter.Sub(r.leaf.NotBefore) }

// scheduleNew plans the renewal of a new certificate for when a third of its life is left, until there
// is advice. It also keeps a wrong clock, or advice to renew at once, from causing a stream of orders.
func (r *record) scheduleNew(now time.Time) {
	r.RenewAt = r.leaf.NotAfter.Add(-r.lifetime() / 3)
	r.RetryAt = now.Add(max(min(r.lifetime()/10, maxRefusalWait), time.Second))
}

func (r *record) nextOrder() time.Time {
	next := r.RenewAt
	for _, limit := range []time.Time{r.RetryAt, r.RetryAfter} {
		if limit.After(next) {
			next = limit
		}
	}
	return next
}

// nextStep returns when an order or a request for advice is next due.
func (r *record) nextStep() time.Time {
	if r.leaf != nil && r.AdviceAt.Before(r.nextOrder()) {
		return r.AdviceAt
	}
	return r.nextOrder()
}

// follow takes the authority's advice. An unchanged window keeps its time: drawing again at each
// request would move all clients towards the window's start.
func (r *record) follow(advice acme.RenewalInfo, now time.Time) {
	wait := defaultAdviceWait
	if advice.RetryAfter != nil {
		wait = min(max(advice.RetryAfter.Sub(now), minAdviceWait), maxAdviceWait)
	}
	r.AdviceAt = now.Add(wait)
	window := advice.SuggestedWindow
	if window.Start.Equal(r.WindowStart) && window.End.Equal(r.WindowEnd) {
		return
	}
	r.WindowStart, r.WindowEnd, r.RenewAt = window.Start, window.End, advice.SelectedTime
	if latest := r.leaf.NotAfter.Add(-r.lifetime() / 20); r.RenewAt.After(latest) {
		r.RenewAt = latest
	}
}

// backOff plans the order that follows a failed one.
func (r *record) backOff(f *failure, now time.Time) {
	first, most := firstRefusalWait, maxRefusalWait
	if f.outage {
		first, most = firstOutageWait, maxOutageWait
	}
	wait := min(max(2*time.Duration(r.WaitSeconds)*time.Second, first), most)
	r.WaitSeconds, r.RetryAt, r.Problem = int64(wait/time.Second), now.Add(wait), f.Error()
	if f.retryAfter > 0 {
		r.RetryAfter = now.Add(min(f.retryAfter, maxRetryAfter))
	}
}

// endWait makes a failed order, and a request for advice, due now.
func (r *record) endWait() { r.RetryAt, r.WaitSeconds, r.AdviceAt = time.Time{}, 0, time.Time{} }

// replaced returns the certificate that an order should name as the one it replaces, or nil. An
// authority refuses that if another account ordered it, so it is left out after a long failure.
func (r *record) replaced() *x509.Certificate {
	if r.WindowEnd.IsZero() || time.Duration(r.WaitSeconds)*time.Second >= firstRefusalWait {
		return nil
	}
	return r.leaf
}
