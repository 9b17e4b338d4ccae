package conn

import (
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// meterWindow is half of how far back a transfer's rate and hold look.
const meterWindow = 2 * time.Second

// heldInLane is a send that counts against the disk only if it turns out slow.
const heldInLane = control.Holds

// A meter follows one transfer, and adds up what it waits for. A glance would not
// do: a transfer that the disk holds back is at times waiting for its client too.
type meter struct {
	id         uint64
	start, end int64 // Positions in the output.
	began      time.Duration

	hold          control.Hold
	since         time.Duration
	older, latest window
}

type window struct {
	began  time.Duration
	sent   int64
	waited [control.Holds]time.Duration
}

func (c *Conn) startMeter(length int64) {
	l := c.loop
	if c.meter == nil {
		c.meter = l.meters.Get()
	}
	l.work.transfers++
	first := window{began: l.now, sent: c.out.sent}
	*c.meter = meter{
		id:    l.work.transfers*uint64(len(l.server.loops)) + uint64(l.index),
		start: c.out.written, end: c.out.written + length,
		began: l.now, since: l.now, older: first, latest: first,
	}
}

func (c *Conn) stopMeter() {
	if c.meter != nil {
		c.loop.meters.Put(c.meter)
		c.meter = nil
	}
}

// followMeter is called after anything that may change what the connection waits for.
func (c *Conn) followMeter() {
	m, now := c.meter, c.loop.now
	if m == nil {
		return
	}
	if c.out.sent >= m.end {
		c.stopMeter()
		return
	}
	m.settle(now, c.out.sent)
	m.hold = c.hold()
}

func (m *meter) settle(now time.Duration, sent int64) {
	waited, hold := now-m.since, m.hold
	if hold == heldInLane {
		if hold = control.HeldByClient; waited > slowSend {
			hold = control.HeldByDisk
		}
	}
	m.latest.waited[hold] += waited
	if m.since = now; now-m.latest.began >= meterWindow {
		m.older, m.latest = m.latest, window{began: now, sent: sent}
	}
}

func (c *Conn) hold() control.Hold {
	o := &c.out
	switch {
	case c.member != nil && c.member.Queued():
		return control.HeldByQueue
	case c.member != nil && c.member.asking:
		return control.HeldByLimit
	case c.opening.awaited != nil, o.stream != nil && o.stream.chunks.Len() > 0 && o.stream.chunks.First().step != holding:
		return control.HeldByDisk
	case o.inFlight && o.op.Lane != nil:
		return heldInLane
	}
	return control.HeldByClient
}

// transfer describes the one under way.
func (c *Conn) transfer() control.Transfer {
	l, m := c.loop, c.meter
	m.settle(l.now, c.out.sent)
	waited := m.latest.waited
	for hold := range waited {
		waited[hold] += m.older.waited[hold]
	}
	t := control.Transfer{
		ID: m.id, Address: c.client, Client: l.server.config.Sharing.networkOf(c.client),
		Size: m.end - m.start, Sent: max(c.out.sent-m.start, 0), Began: l.wall.Add(m.began - l.now),
		Rate:      int64(float64(c.out.sent-m.older.sent) / max(l.now-m.older.began, time.Millisecond).Seconds()),
		Hold:      control.Hold(slices.Index(waited[:], slices.Max(waited[:]))),
		NeedsSlot: m.end-m.start >= largeTransfer,
	}
	if c.hold() == control.HeldByQueue {
		t.Hold = control.HeldByQueue
	}
	if reporter, ok := l.handler.(reporter); ok {
		t.Name = reporter.Describe(c)
	}
	return t
}
