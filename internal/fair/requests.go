package fair

import "time"

// requestCount is a leaky bucket of a client's requests. It holds the limit's count, and drains in its period.
type requestCount struct {
	spent   float64
	drained time.Duration
}

// roundingSlack keeps floating-point error from refusing a request that comes exactly on time.
const roundingSlack = 1e-6

// chargeRequest charges a request that costs as much as cost plain ones, of which paid were charged
// before. No request costs more than the whole limit, and one that is refused costs nothing.
func (t *Table) chargeRequest(m *member, cost, paid int, now time.Duration) (reason Reason, until time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	limit, r := t.limitsOf(m.client).ClientRequests, &m.client.requests
	if limit.Count == 0 {
		return Admitted, 0
	}
	capacity, price := float64(limit.Count), float64(min(cost, limit.Count))
	interval := float64(limit.Period) / capacity
	passed := max(now-r.drained, 0) // Loops read the clock at different moments.
	r.drained += passed
	r.spent = max(min(r.spent, capacity)-float64(passed)/interval-float64(paid), 0)
	if excess := r.spent + price - capacity; excess > roundingSlack {
		return TooManyRequests, now + time.Duration(excess*interval)
	}
	r.spent += price
	return Admitted, 0
}
