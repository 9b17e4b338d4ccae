package fair

import (
	"math"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

// Bandwidth is granted in ticks. Each tick divides what the server's rate has
// earned equally among the clients that are waiting, and a client's share goes to
// its connections in turn. A client that cannot use more is not waiting, so what it
// leaves goes to the others.
const (
	tick = 10 * time.Millisecond

	// burst is how much unused time a rate can make up for.
	burst = 100 * time.Millisecond

	// A grant is held back until it is worth a system call, or is overdue.
	worthSending = 64 << 10
	overdue      = 50 * time.Millisecond

	// overdraft lets a page or a small file go at once, and be paid for afterwards.
	overdraft = 64 << 10
)

// A bucket earns bytes at a rate. Without a rate it is never empty.
type bucket struct {
	bytes  float64
	filled time.Duration
	used   bool
}

func (b *bucket) fill(rate int64, now time.Duration) {
	switch {
	case rate == 0:
		b.bytes, b.used = math.Inf(+1), false
	case !b.used:
		b.bytes, b.filled, b.used = max(float64(rate)*tick.Seconds(), 1), now, true
	case now > b.filled:
		b.bytes = min(b.bytes+float64(rate)*(now-b.filled).Seconds(), max(float64(rate)*burst.Seconds(), 1))
		b.filled = now
	}
}

type pacer struct {
	bucket         bucket
	waitingClients fifo.Queue[*client]
	lastTick       time.Duration
}

// account is a client's part in pacing.
type account struct {
	bucket      bucket
	share       float64 // Of the server's rate, and not yet granted. Negative after an overdraft.
	wanting     wanting
	waitingLink fifo.Link[*client]
	lastGrant   time.Duration
}

// ask reports whether m may send want bytes now. If not, some number of them will
// be granted later, for as long as somebody calls pace.
func (t *Table) ask(m *member, want int64, now time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, size := m.client, float64(want)
	t.bucket.fill(t.limits.Rate, now)
	c.bucket.fill(t.limits.ClientRate, now)

	uncontested := t.limits.Rate == 0 || t.waitingClients.Len() == 0
	switch {
	case uncontested && c.wanting.Len() == 0 && size <= min(t.bucket.bytes, c.bucket.bytes):
	case t.mayOverdraw(c, size):
		if t.limits.Rate > 0 {
			c.share -= size
		}
	default:
		m.want = want
		c.wanting.add(m)
		if !c.waitingLink.Queued() {
			t.waitingClients.Push(&c.waitingLink, c)
		}
		return false
	}
	t.bucket.bytes -= size
	c.bucket.bytes -= size
	return true
}

// mayOverdraw lends no more than a rate repays within a second.
func (t *Table) mayOverdraw(c *client, size float64) bool {
	within := func(balance float64, rate int64) bool {
		return rate == 0 || size-min(balance, 0) <= float64(min(overdraft, rate))
	}
	return size <= overdraft && within(c.bucket.bytes, t.limits.ClientRate) &&
		within(c.share, t.limits.Rate) && within(t.bucket.bytes, t.limits.Rate)
}

func (t *Table) stopWanting(m *member) {
	c := m.client
	m.wantLink.Leave()
	if c.wanting.Len() == 0 {
		c.waitingLink.Leave()
		c.share = min(c.share, 0)
	}
}

// pace grants bandwidth if a tick has passed, and reports whether anyone still waits.
func (t *Table) pace(now time.Duration) (again bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now-t.lastTick < tick*3/4 || t.waitingClients.Len() == 0 {
		return t.waitingClients.Len() > 0
	}
	t.lastTick = now
	t.bucket.fill(t.limits.Rate, now)
	free := t.bucket.bytes
	for c := range t.waitingClients.All {
		free -= max(c.share, 0)
	}
	each := max(free, 0) / float64(t.waitingClients.Len())
	for c := range t.waitingClients.All {
		c.bucket.fill(t.limits.ClientRate, now)
		t.grantShare(c, min(c.share+each, max(c.bucket.bytes, 0)), now)
	}
	return t.waitingClients.Len() > 0
}

func (t *Table) grantShare(c *client, share float64, now time.Duration) {
	c.share = share
	for c.wanting.Len() > 0 {
		m := c.wanting.first()
		grant := math.Floor(min(c.share, float64(m.want)))
		if grant < 1 || grant < float64(min(m.want, worthSending)) && now-c.lastGrant < overdue {
			return
		}
		c.share -= grant
		c.bucket.bytes -= grant
		t.bucket.bytes -= grant
		c.lastGrant = now
		c.wanting.nextClass()
		t.stopWanting(m)
		m.granted.Add(int64(grant))
		m.waker.Wake()
	}
}
