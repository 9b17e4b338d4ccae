package transfer

import (
	"net/netip"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

// meterWindow is half of the time over which a transfer's waits are compared.
const meterWindow = 2 * time.Second

// heldInLane is a send or a read that counts against the disk only if it turns out slow.
const heldInLane = control.Holds

// A Labeler says what a transfer is of. It must stay valid for as long as the transfer.
type Labeler interface{ Label() control.Label }

// A Socket is a Sink that passes bytes to the kernel, where they can wait for minutes.
type Socket interface {
	// InTransit returns how many of the bytes that it took from its metered transfer the client has not acknowledged.
	InTransit() int64

	// Abort resets the connection.
	Abort()
}

// A Meter follows one transfer for the status page, and adds up what it waits for. A single
// sample would mislead, since a transfer that the disk holds back is at times waiting for its client too.
type Meter struct {
	manager  *Manager
	link     fifo.Link[*Meter]
	transfer *Transfer // Nil once it has been detached.
	socket   Socket    // Nil until it has been detached.
	id       uint64
	address  netip.Addr
	size     int64
	began    time.Duration

	hold          control.Hold
	since         time.Duration
	older, latest window

	// Most transfers end before the timer first expires, and never use progress or label.
	timer    loop.Timer
	progress progress
	labeler  Labeler // Nil once label has been copied from it.
	label    control.Label
}

type window struct {
	began  time.Duration
	waited [control.Holds]time.Duration
}

// StartMeter shows the transfer on the status page.
func (t *Transfer) StartMeter(labeler Labeler) {
	manager, l := t.manager, t.manager.Loop
	manager.metered++
	m, first := manager.spareMeters.Get(), window{began: l.Now}
	*m = Meter{
		manager: manager, transfer: t, id: manager.metered*uint64(l.Count) + uint64(l.Index), address: t.seat.Address(),
		size: t.length, began: l.Now, since: l.Now, older: first, latest: first, labeler: labeler,
	}
	m.timer.Value, t.meter = m, m
	manager.meters.Push(&m.link, m)
	l.Timers.Set(&m.timer, l.Now+sampleInterval)
}

// Metered reports whether the transfer has a meter.
func (t *Transfer) Metered() bool { return t.meter != nil }

// DetachMeter is for a Socket that has taken the whole body, before Close. If the transfer was
// slow, it returns a meter that goes on until the client has every byte. The socket must Stop it.
func (t *Transfer) DetachMeter(socket Socket) *Meter {
	m := t.meter
	if m == nil || m.labeler != nil {
		return nil
	}
	m.chargeWait()
	t.meter, m.transfer, m.socket, m.hold = nil, nil, socket, control.HeldByClient
	return m
}

// Stop releases the meter.
func (m *Meter) Stop() {
	if m.transfer != nil {
		m.transfer.meter = nil
	}
	m.link.Leave()
	m.manager.Loop.Timers.Stop(&m.timer)
	m.manager.spareMeters.Put(m)
}

// updateMeter is called after anything that may change what the transfer waits for.
func (t *Transfer) updateMeter() {
	if m := t.meter; m != nil {
		m.chargeWait()
		m.hold = t.hold()
	}
}

func (t *Transfer) hold() control.Hold {
	s := &t.span
	switch {
	case t.ticket.Queued():
		return control.HeldByQueue
	case t.ticket.AwaitsRate():
		return control.HeldByLimit
	case t.awaitsSource, s.stream != nil && s.stream.awaitsRead():
		return control.HeldByDisk
	case t.lent.Lane != nil, s.read != nil && s.read.inFlight && s.read.op.Lane != nil:
		return heldInLane
	}
	return control.HeldByClient
}

// chargeWait charges the time since the last call to what the transfer was waiting for.
func (m *Meter) chargeWait() {
	now := m.manager.Loop.Now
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

// Expire takes a sample.
func (m *Meter) Expire() {
	l, now := m.manager.Loop, m.measure()
	if now.received == m.size {
		m.link.Leave() // Its owner stops it later.
		return
	}
	m.label, m.labeler = m.currentLabel(), nil
	m.progress.record(now)
	m.chargeWait()
	l.Timers.Set(&m.timer, l.Now+sampleInterval)
}

func (m *Meter) sent() int64 {
	if m.transfer == nil {
		return m.size
	}
	return m.transfer.taken
}

// measure finds what the client has acknowledged. What a socket has taken is too coarse,
// since that advances by megabytes at a time.
func (m *Meter) measure() mark {
	received, socket := m.sent(), m.socket
	if m.transfer != nil {
		socket, _ = m.transfer.sink.(Socket)
	}
	if socket != nil {
		received -= socket.InTransit()
	}
	return mark{m.manager.Loop.Now - m.began, max(received, m.progress.latest().received)}
}

func (m *Meter) currentLabel() control.Label {
	if m.labeler != nil {
		return m.labeler.Label()
	}
	return m.label
}

// Describe appends the transfers that their clients have not wholly received.
func (manager *Manager) Describe(transfers []control.Transfer) []control.Transfer {
	for m := range manager.meters.All {
		if t := m.describe(); t.Sent-t.InTransit < t.Size {
			transfers = append(transfers, t)
		}
	}
	return transfers
}

func (m *Meter) describe() control.Transfer {
	now := m.measure()
	t := control.Transfer{
		ID: m.id, Address: m.address, Client: m.manager.Limiter.Policy.NetworkOf(m.address), Label: m.currentLabel(),
		Size: m.size, Sent: m.sent(), Began: m.manager.Loop.Wall.Add(-now.age),
		Hold: m.longestHold(), NeedsSlot: m.size >= fair.LargeTransfer && m.sent() < m.size,
	}
	t.InTransit = max(t.Sent-now.received, 0)
	t.Rate, t.Stalled = m.progress.estimate(now)
	t.Stalled = t.Stalled && t.Hold == control.HeldByClient
	return t
}

// longestHold is what the transfer has waited for longest in the last few seconds.
func (m *Meter) longestHold() control.Hold {
	if m.transfer != nil && m.transfer.ticket.Queued() {
		return control.HeldByQueue
	}
	m.chargeWait()
	waited := m.latest.waited
	for hold := range waited {
		waited[hold] += m.older.waited[hold]
	}
	return control.Hold(slices.Index(waited[:], slices.Max(waited[:])))
}

// Cut makes the transfer with an ID from Describe fail, and reports whether there is one.
func (manager *Manager) Cut(id uint64) bool {
	for m := range manager.meters.All {
		if m.id != id {
			continue
		}
		if t := m.transfer; t != nil {
			t.err = ErrCut
			t.task.Run()
		} else {
			m.socket.Abort()
		}
		return true
	}
	return false
}
