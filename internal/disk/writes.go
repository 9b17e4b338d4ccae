package disk

import "time"

// A write needs two things in turn. It borrows a buffer and fills it from its client, which costs the
// device nothing. It then waits in the device's queue with the reads.

// loanShare limits the buffers of all writes to 1/loanShare of the pool. The rest is always for reads.
const loanShare = 3

// Borrow queues r for a buffer of up to r.Length bytes, which is a multiple of Unit. Networks and clients take
// turns. r.Reader need not have joined. The caller must call Return, whether or not r is granted.
func (s *Scheduler) Borrow(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loans.add(r, &s.spare)
	s.grantAll(now)
}

// Return ends what Borrow began.
func (s *Scheduler) Return(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loans.remove(r, &s.spare)
	if r.granted.Swap(false) {
		s.pool.give(r.unit, r.Size)
		s.lent -= int64(r.Size)
	}
	s.grantAll(now)
}

// grantLoans reports whether a loan waits although the writes have not used up their share.
func (s *Scheduler) grantLoans() (starved bool) {
	for s.loans.rotation.Len() > 0 {
		r := s.loans.first()
		size := min(r.Length, s.largestRead())
		if s.lent+int64(size) > s.config.Pool/loanShare {
			return false
		}
		unit, ok := s.pool.take(size, true)
		for !ok && size > Unit { // Reads may never leave a large run free.
			size = max(size/2&^(Unit-1), Unit)
			unit, ok = s.pool.take(size, true)
		}
		if !ok {
			return true
		}
		r.clientQueue.endTurn()
		s.loans.remove(r, &s.spare)
		s.lent += int64(size)
		r.unit, r.Size = unit, size
		r.announce()
	}
	return false
}

// AskToWrite queues r for a turn on its device. r.Reader need not have joined. Once r is Granted, the
// caller writes, and then calls WriteDone. It may also call that earlier, to leave the queue.
func (s *Scheduler) AskToWrite(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue = s.queue(queueID{device: r.Reader.File.Device})
	r.queue.add(r, &s.spare)
	r.queue.writes.Push(&r.writeLink, r)
	s.grant(r.queue, now)
}

// WriteDone ends r's turn. The depth does not learn from a write, which a cache may have taken at once.
func (s *Scheduler) WriteDone(r *Request, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.queue.remove(r, &s.spare)
	r.writeLink.Leave()
	if r.granted.Swap(false) {
		r.queue.lastDone = now
		r.queue.probes.repay(1)
	}
	r.stopReading()
	s.grant(r.queue, now)
}

// grantWrite starts a write that waits in q.
func (s *Scheduler) grantWrite(q *queue, r *Request) {
	r.clientQueue.endTurn()
	q.remove(r, &s.spare)
	r.writeLink.Leave()
	q.reading++
	r.reading = true
	s.updateReady(q)
	r.announce()
}

// grantBlockedWrites lets writes pass the reads that wait for a buffer, since those writes may hold it.
func (s *Scheduler) grantBlockedWrites() {
	for q := range s.ready[1].All {
		for q.writes.Len() > 0 && q.link.Queued() {
			s.grantWrite(q, q.writes.First())
		}
	}
}
