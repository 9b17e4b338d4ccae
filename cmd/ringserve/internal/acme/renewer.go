package acme

import (
	"cmp"
	"fmt"
	"time"
)

const (
	// maxSleep bounds how long a change of the clock, or a suspended machine, can delay a renewal.
	maxSleep = 10 * time.Minute

	// storageWait is the time between attempts to use a storage that has failed.
	storageWait = time.Minute
)

// A renewer orders each domain's certificate when it is due, one at a time.
type renewer struct {
	storage   storage
	authority *authority
	server    server
	domains   []*domain
	retry     chan struct{} // A send ends every domain's wait.
}

// A domain is one name and its record.
type domain struct {
	name string
	record
	unsaved        bool // The record is newer than the stored one.
	retry          bool // The operator has asked to end the wait.
	storageProblem string
	storageRetryAt time.Time
}

func (d *domain) report() report {
	return report{d.name, d.Chain, d.Key, d.nextOrder(), cmp.Or(d.storageProblem, d.Problem)}
}

func (d *domain) dueAt() time.Time {
	switch {
	case d.retry:
		return time.Time{}
	case d.storageProblem != "":
		return d.storageRetryAt
	}
	return d.nextStep()
}

func (d *domain) setStorageProblem(err error) {
	d.storageProblem = ""
	if err != nil {
		d.storageProblem, d.storageRetryAt = err.Error(), time.Now().Add(storageWait)
	}
}

// newRenewer reads the storage, and returns its first problem beside a renewer that works without those files.
func newRenewer(settings Settings, server server) (*renewer, error) {
	r := &renewer{storage: storageOf(settings), server: server, retry: make(chan struct{}, 1)}
	r.authority = newAuthority(settings, r.storage, server)
	_, problem := r.storage.readAccountKey()
	for _, name := range settings.Domains {
		stored, err := r.storage.readRecord(name)
		d := &domain{name: name, record: stored}
		d.setStorageProblem(err)
		r.domains, problem = append(r.domains, d), cmp.Or(problem, err)
	}
	return r, problem
}

func (r *renewer) requestRetry() {
	select {
	case r.retry <- struct{}{}:
	default:
	}
}

// run never returns. It calls idle after a round of work.
func (r *renewer) run(retry bool, idle func()) {
	for {
		worked, sleep := false, maxSleep
		for _, d := range r.domains {
			d.retry = retry
			if !d.dueAt().After(time.Now()) {
				r.step(d)
				r.server.publish(d.report())
				worked = true
			}
		}
		for _, d := range r.domains {
			sleep = min(sleep, time.Until(d.dueAt()))
		}
		if worked && sleep > 0 {
			idle()
		}
		select {
		case <-r.retry:
			retry = true
		case <-time.After(sleep):
			retry = false
		}
	}
}

// step does what is due for a domain. It reads the record again first, since another process may
// have done the work. A record that cannot be read is never replaced.
func (r *renewer) step(d *domain) {
	retry := d.retry
	d.retry = false
	unlock, err := r.storage.lock()
	if err != nil {
		d.setStorageProblem(fmt.Errorf("cannot lock the storage: %w; mend it, and reload", err))
		return
	}
	defer unlock()
	stored, err := r.storage.readRecord(d.name)
	if err != nil {
		d.setStorageProblem(err)
		return
	}
	if !d.unsaved {
		d.record = stored
	}
	if retry {
		d.endWait()
	}
	switch now := time.Now(); {
	case !d.nextOrder().After(now):
		r.order(d)
	case d.leaf != nil && !d.AdviceAt.After(now):
		r.askAdvice(d)
	}
	err = r.storage.writeRecord(d.name, d.record)
	d.unsaved = err != nil
	d.setStorageProblem(err)
}

func (r *renewer) order(d *domain) {
	issued, failed := r.authority.order(d.name, d.replaced())
	if failed != nil {
		d.backOff(failed, time.Now().UTC())
		return
	}
	d.record = issued
	d.scheduleNew(time.Now().UTC())
}

// askAdvice keeps the schedule if the authority gives no advice. A client must not ask about a
// certificate that has expired (RFC 9773, section 4.3).
func (r *renewer) askAdvice(d *domain) {
	if time.Now().Before(d.leaf.NotAfter) {
		if advice, err := r.authority.advise(d.leaf); err == nil {
			d.follow(advice, time.Now().UTC())
			return
		}
	}
	d.AdviceAt = time.Now().UTC().Add(defaultAdviceWait)
}
