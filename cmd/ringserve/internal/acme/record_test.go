package acme

import (
	"crypto/x509"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/mholt/acmez/v3/acme"
)

var issuedAt = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func day(n int) time.Time { return issuedAt.AddDate(0, 0, n) }

func advice(start, selected, end int) (info acme.RenewalInfo) {
	info.SuggestedWindow.Start, info.SelectedTime, info.SuggestedWindow.End = day(start), day(selected), day(end)
	return info
}

func TestRenewalTime(t *testing.T) {
	r := record{leaf: &x509.Certificate{NotBefore: day(0), NotAfter: day(60)}}
	expect := func(what string, want time.Time) {
		t.Helper()
		if got := r.nextOrder(); !got.Equal(want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	r.scheduleNew(issuedAt)
	expect("without advice", day(40))
	r.follow(advice(30, 32, 35), issuedAt)
	expect("with advice", day(32))
	r.follow(advice(30, 31, 35), issuedAt)
	expect("with the same window again", day(32))
	r.follow(advice(70, 71, 72), issuedAt)
	expect("with a window after the expiry", day(57))
	r.follow(advice(-3, -2, -1), issuedAt)
	expect("with advice to renew a new certificate at once", issuedAt.Add(6*time.Hour))

	for asked, want := range map[time.Duration]time.Duration{0: time.Minute, time.Hour: time.Hour, 1000 * time.Hour: 24 * time.Hour} {
		next := advice(30, 32, 35)
		next.RetryAfter = new(issuedAt.Add(asked))
		r.follow(next, issuedAt)
		if got := r.nextStep().Sub(issuedAt); got != want {
			t.Errorf("told to ask again in %v, it waits %v, want %v", asked, got, want)
		}
	}
}

func TestBackOff(t *testing.T) {
	waits := func(outage bool, n int) (all []time.Duration) {
		var r record
		for range n {
			r.backOff(&failure{error: errors.New("no"), outage: outage}, issuedAt)
			all = append(all, r.nextOrder().Sub(issuedAt))
		}
		return all
	}
	const minute, hour = time.Minute, time.Hour
	if got := waits(false, 7); !slices.Equal(got, []time.Duration{15 * minute, 30 * minute, hour, 2 * hour, 4 * hour, 6 * hour, 6 * hour}) {
		t.Errorf("after refusals it waits %v", got)
	}
	if got := waits(true, 100); got[0] != 2*time.Second || got[1] != 4*time.Second || got[99] != hour {
		t.Errorf("in an outage it waits %v", got)
	}
}

// The renewer has no authority, so a request would panic.
func TestNoAdviceIsAskedForAnExpiredCertificate(t *testing.T) {
	d := &domain{record: record{leaf: &x509.Certificate{NotAfter: time.Now().Add(-time.Second)}, RetryAt: time.Now().Add(time.Hour)}}
	new(renewer).askAdvice(d)
	if got := d.nextStep(); !got.Equal(d.RetryAt) {
		t.Errorf("the next step is at %v, want the order at %v", got, d.RetryAt)
	}
}
