package conn

import (
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
)

// meterWindow is half of how far back a transfer's hold looks.
const meterWindow = 2 * time.Second

// heldInLane is a send that counts against the disk only if it turns out slow.
const heldInLane = control.Holds

// A meter follows one transfer, and adds up what it waits for. A glance would not
// do: a transfer that the disk holds back is at times waiting for its client too.
type meter struct {
	conn       *Conn
	id         uint64
	start, end int64 // Positions in the output.
	began      time.Duration

	hold          control.Hold
	since         time.Duration
	older, latest window

	// Most transfers end before the timer first expires, and use none of these.
	timer    timer
	sampled  bool
	progress progress
	label    control.Label // A copy, since the handler forgets a response that the socket has taken.
}

// A labeller is a Handler that can say what a connection's transfer is of.
type labeller interface {
	Label(c *Conn) control.Label
}

type window struct {
	began  time.Duration
	waited [control.Holds]time.Duration
}

func (c *Conn) startMeter(length int64) {
	l := c.loop
	c.stopMeter()
	c.meter = l.meters.Get()
	l.work.transfers++
	first := window{began: l.now}
	*c.meter = meter{
		conn:  c,
		id:    l.work.transfers*uint64(len(l.server.loops)) + uint64(l.index),
		start: c.out.written, end: c.out.written + length,
		began: l.now, since: l.now, older: first, latest: first,
	}
	c.meter.timer.Value = c.meter
	l.timers.Set(&c.meter.timer, l.now+sampleInterval)
}

func (c *Conn) stopMeter() {
	if c.meter != nil {
		c.loop.timers.Stop(&c.meter.timer)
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
	// A slow transfer is followed until its client has it all, which can be minutes later.
	if c.out.sent >= m.end && !m.sampled {
		c.stopMeter()
		return
	}
	m.settle(now)
	m.hold = c.hold()
}

// expire takes a sample.
func (m *meter) expire() {
	c, l := m.conn, m.conn.loop
	now := m.measure()
	if m.finished(now) {
		c.stopMeter()
		return
	}
	m.label, m.sampled = m.findLabel(), true
	m.progress.record(now)
	m.settle(l.now)
	l.timers.Set(&m.timer, l.now+sampleInterval)
}

// measure asks the kernel what the client has acknowledged. What the socket has taken would
// not do, since that advances by megabytes at a time. The answer is a little low under TLS
// and on a Unix socket, where the kernel counts more than the file's bytes.
func (m *meter) measure() mark {
	c, o := m.conn, &m.conn.out
	waiting := c.loop.engine.Unacknowledged(c.socket) + len(o.sealed) + len(o.leaving) - o.left
	received := min(o.sent-int64(waiting), m.end) - m.start
	return mark{c.loop.now - m.began, max(received, m.progress.latest().received)}
}

func (m *meter) finished(now mark) bool { return now.received == m.end-m.start }

func (m *meter) findLabel() control.Label {
	if handler, ok := m.conn.loop.handler.(labeller); ok && !m.sampled {
		return handler.Label(m.conn)
	}
	return m.label
}

func (m *meter) settle(now time.Duration) {
	waited, hold := now-m.since, m.hold
	if hold == heldInLane {
		hold = control.HeldByClient
		if waited > slowSend {
			hold = control.HeldByDisk
		}
	}
	m.latest.waited[hold] += waited
	m.since = now
	if now-m.latest.began >= meterWindow {
		m.older, m.latest = m.latest, window{began: now}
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

// addTo adds the loop's connections and transfers to a snapshot.
func (l *loop) addTo(snapshot *control.Snapshot) {
	snapshot.Conns += l.slots.open()
	snapshot.Draining = snapshot.Draining || l.stage >= draining
	for c := range l.slots.inUse {
		if c.meter == nil {
			continue
		}
		if t := c.transfer(); t.Sent-t.InTransit < t.Size {
			snapshot.Transfers = append(snapshot.Transfers, t)
		}
	}
}

// transfer describes the one under way.
func (c *Conn) transfer() control.Transfer {
	l, m := c.loop, c.meter
	now, size := m.measure(), m.end-m.start
	t := control.Transfer{
		ID: m.id, Address: c.client, Client: l.server.config.Sharing.networkOf(c.client), Label: m.findLabel(),
		Size: size, Sent: min(max(c.out.sent-m.start, 0), size), Began: l.wall.Add(-now.age),
		Hold: m.verdict(), NeedsSlot: size >= largeTransfer && c.out.sent < m.end,
	}
	t.InTransit = max(t.Sent-now.received, 0)
	t.Rate, t.Stalled = m.progress.estimate(now)
	t.Stalled = t.Stalled && t.Hold == control.HeldByClient
	return t
}

// verdict is what the transfer has waited for longest of late.
func (m *meter) verdict() control.Hold {
	if m.conn.hold() == control.HeldByQueue {
		return control.HeldByQueue
	}
	m.settle(m.conn.loop.now)
	waited := m.latest.waited
	for hold := range waited {
		waited[hold] += m.older.waited[hold]
	}
	return control.Hold(slices.Index(waited[:], slices.Max(waited[:])))
}
