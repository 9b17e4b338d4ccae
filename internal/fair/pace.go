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

	// burst is how much unused rate a bucket can save up.
	burst = 100 * time.Millisecond

	// Each grant costs a send, so small shares are saved up. A grant is made when it reaches fullGrant;
	// or after shortDelay, in whole segments, when it reaches leastGrant; or else so that each of
	// the client's transfers has one in about longDelay.
	fullGrant  = 64 << 10
	segment    = 1448 // This is what an Ethernet frame holds over IPv4, with timestamps.
	leastGrant = 2 * segment
	shortDelay = 50 * time.Millisecond
	longDelay  = time.Second

	// overdraft is how many bytes may be sent ahead of the rate, so that a page or a small file goes
	// out at once. They are deducted from later grants.
	overdraft = 64 << 10
)

// A bucket is a token bucket of bytes. Without a rate it is never empty.
type bucket struct {
	bytes  float64
	filled time.Duration
	used   bool
}

// fill adds what rate has earned. The bucket holds a burst, and the bytes that are being saved up for grants.
func (b *bucket) fill(rate int64, saving float64, now time.Duration) {
	switch {
	case rate == 0:
		b.bytes, b.used = math.Inf(+1), false
	case !b.used:
		b.bytes, b.filled, b.used = max(float64(rate)*tick.Seconds(), 1), now, true
	case now > b.filled:
		b.bytes = min(b.bytes+float64(rate)*(now-b.filled).Seconds(), max(float64(rate)*burst.Seconds(), 1)+saving)
		b.filled = now
	}
}

type pacer struct {
	bucket         bucket
	waitingClients fifo.Queue[*client]
	lastTick       time.Duration
	shared         float64 // The sum of the waiting clients' shares, which are still in the bucket.
}

func (t *Table) fillServerBucket(now time.Duration) {
	if t.waitingClients.Len() == 0 {
		t.shared = 0
	}
	t.bucket.fill(t.limits.Rate, t.shared, now)
}

func (t *Table) fillClientBucket(c *client, now time.Duration) {
	saving := 0.0
	if c.rateQueue.Len() > 0 {
		saving = leastGrant
	}
	c.bucket.fill(t.limits.ClientRate, saving, now)
}

// clientPacing is a client's state for rate limiting.
type clientPacing struct {
	bucket      bucket
	share       float64 // Its ungranted share of the server's rate. It is negative after an overdraft.
	rateQueue   rateQueue
	waitingLink fifo.Link[*client]
	lastGrant   time.Duration
}

// ask reports whether m may send want bytes now. If not, m is queued, and a later call of pace grants
// it some of them.
func (t *Table) ask(m *member, want int64, now time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c, size := m.client, float64(want)
	t.fillServerBucket(now)
	t.fillClientBucket(c, now)

	uncontested := t.limits.Rate == 0 || t.waitingClients.Len() == 0
	switch {
	case uncontested && c.rateQueue.Len() == 0 && size <= min(t.bucket.bytes, c.bucket.bytes):
	case t.mayOverdraw(c, size):
		if t.limits.Rate > 0 {
			c.share -= size
		}
	default:
		m.want = want
		c.rateQueue.add(m)
		if !c.waitingLink.Queued() {
			t.waitingClients.Push(&c.waitingLink, c)
		}
		return false
	}
	t.bucket.bytes -= size
	c.bucket.bytes -= size
	return true
}

// mayOverdraw reports whether c may send size bytes ahead of the rates. The debt is limited to what
// each rate repays within a second.
func (t *Table) mayOverdraw(c *client, size float64) bool {
	within := func(balance float64, rate int64) bool {
		return rate == 0 || size-min(balance, 0) <= float64(min(overdraft, rate))
	}
	return size <= overdraft && within(c.bucket.bytes, t.limits.ClientRate) &&
		within(c.share, t.limits.Rate) && within(t.bucket.bytes, t.limits.Rate)
}

func (t *Table) leaveRateQueue(m *member) {
	c := m.client
	m.rateLink.Leave()
	if c.rateQueue.Len() == 0 {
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
	t.fillServerBucket(now)
	free := t.bucket.bytes
	for c := range t.waitingClients.All {
		free -= max(c.share, 0)
	}
	each := max(free, 0) / float64(t.waitingClients.Len())
	t.shared = 0
	for c := range t.waitingClients.All {
		t.fillClientBucket(c, now)
		t.grantShare(c, min(c.share+each, max(c.bucket.bytes, 0)), now)
		t.shared += max(c.share, 0)
	}
	return t.waitingClients.Len() > 0
}

// grantOf returns how many of want bytes to grant from a share, when the client's last grant was
// made so long ago, and so many of its transfers are waiting.
func grantOf(share float64, want int64, sinceLast time.Duration, waiting int) float64 {
	grant := math.Floor(min(share, float64(want)))
	switch {
	case grant >= float64(min(want, fullGrant)):
		return grant
	case grant >= leastGrant && sinceLast >= shortDelay:
		return grant - math.Mod(grant, segment)
	case sinceLast >= max(longDelay/time.Duration(waiting), shortDelay):
		return grant
	}
	return 0
}

func (t *Table) grantShare(c *client, share float64, now time.Duration) {
	c.share = share
	for c.rateQueue.Len() > 0 {
		m := c.rateQueue.first()
		grant := grantOf(c.share, m.want, now-c.lastGrant, c.rateQueue.Len())
		if grant < 1 {
			return
		}
		c.share -= grant
		c.bucket.bytes -= grant
		t.bucket.bytes -= grant
		c.lastGrant = now
		c.rateQueue.nextClass()
		t.leaveRateQueue(m)
		m.granted.Add(int64(grant))
		m.waker.Wake()
	}
}
