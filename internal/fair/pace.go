package fair

import (
	"cmp"
	"math"
	"time"
)

// Bandwidth is granted in ticks. Each tick divides what the server's rate has
// earned among the flows that are waiting, by way of a tree of rateNodes, and a flow's
// share goes to its transfers in turn. A client that cannot use more is not waiting, so what it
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
	bucket   bucket
	rateRoot rateNode
	lastTick time.Duration
	shared   float64 // The sum of the waiting flows' shares, which are still in the bucket.
}

func (t *Table) anyoneWaits() bool { return t.rateRoot.waiting.Len() > 0 }

func (t *Table) fillServerBucket(now time.Duration) {
	if !t.anyoneWaits() {
		t.shared = 0
	}
	t.bucket.fill(t.limits.Rate, t.shared, now)
}

func (t *Table) fillFlowBucket(f *flow, now time.Duration) {
	saving := 0.0
	if f.rateQueue.Len() > 0 {
		saving = leastGrant
	}
	f.bucket.fill(t.rateOf(f), saving, now)
}

func (t *Table) rateOf(f *flow) int64 { return cmp.Or(f.ruleRate, t.limitsOf(f.client).ClientRate) }

// ask reports whether m may send want bytes now. If not, m is queued, and a later call of pace grants
// it some of them.
func (t *Table) ask(m *member, want int64, now time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	f, size := m.flow, float64(want)
	t.fillServerBucket(now)
	t.fillFlowBucket(f, now)

	uncontested := t.limits.Rate == 0 || !t.anyoneWaits()
	switch {
	case uncontested && f.rateQueue.Len() == 0 && size <= min(t.bucket.bytes, f.bucket.bytes):
	case t.mayOverdraw(f, size):
		if t.limits.Rate > 0 {
			f.share -= size
		}
	default:
		m.want = want
		f.rateQueue.add(m)
		f.rateNode.startWaiting()
		return false
	}
	t.bucket.bytes -= size
	f.bucket.bytes -= size
	return true
}

// mayOverdraw reports whether f may send size bytes ahead of the rates. The debt is limited to what
// each rate repays within a second.
func (t *Table) mayOverdraw(f *flow, size float64) bool {
	within := func(balance float64, rate int64) bool {
		return rate == 0 || size-min(balance, 0) <= float64(min(overdraft, rate))
	}
	return size <= overdraft && within(f.bucket.bytes, t.rateOf(f)) &&
		within(f.share, t.limits.Rate) && within(t.bucket.bytes, t.limits.Rate)
}

func (m *member) leaveRateQueue() {
	m.rateLink.Leave()
	if f := m.flow; f.rateQueue.Len() == 0 {
		f.rateNode.stopWaiting()
		// The flow keeps what rounding to whole segments has left, or small shares would lose up to a third.
		f.share = min(f.share, segment)
	}
}

// pace grants bandwidth if a tick has passed, and reports whether anyone still waits.
func (t *Table) pace(now time.Duration) (again bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now-t.lastTick < tick*3/4 || !t.anyoneWaits() {
		return t.anyoneWaits()
	}
	t.lastTick = now
	t.fillServerBucket(now)
	free := t.bucket.bytes
	t.rateRoot.measure(func(f *flow) (room float64) {
		t.fillFlowBucket(f, now)
		free -= max(f.share, 0)
		return max(max(f.bucket.bytes, 0)-f.share, 0)
	})
	t.shared = 0
	t.rateRoot.divide(max(free, 0), func(f *flow, part float64) {
		t.grantShare(f, min(f.share+part, max(f.bucket.bytes, 0)), now)
		t.shared += max(f.share, 0)
	})
	return t.anyoneWaits()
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

func (t *Table) grantShare(f *flow, share float64, now time.Duration) {
	f.share = share
	for f.rateQueue.Len() > 0 {
		m := f.rateQueue.first()
		grant := grantOf(f.share, m.want, now-f.lastGrant, f.rateQueue.Len())
		if grant < 1 {
			return
		}
		f.share -= grant
		f.bucket.bytes -= grant
		t.bucket.bytes -= grant
		f.lastGrant = now
		f.rateQueue.nextClass()
		m.leaveRateQueue()
		m.granted.Add(int64(grant))
		m.waker.Wake()
	}
}
