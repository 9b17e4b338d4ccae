package fair

import "github.com/ringserve/ringserve/internal/fifo"

// slots is the queue of large transfers.
type slots struct {
	running   int
	claimants fifo.Queue[*client]
}

// claim is a client's part in it.
type claim struct {
	claimLink fifo.Link[*client]
	queued    fifo.Queue[*Member]
	running   int
}

// Queued reports whether the member's transfer waits for a slot.
func (m *Member) Queued() bool { return m.queued.Load() }

func (t *Table) claimSlot(m *Member) {
	c := m.client
	m.queued.Store(true)
	if c.queued.Push(&m.slotLink, m); !c.claimLink.Queued() {
		t.claimants.Push(&c.claimLink, c)
	}
	t.fillSlots()
}

func (t *Table) yieldSlot(m *Member) {
	t.unqueue(m)
	if c := m.client; m.hasSlot {
		m.hasSlot = false
		c.running--
		t.running--
		if c.claimLink.Queued() {
			t.claimants.Push(&c.claimLink, c) // It has just had a turn.
		}
		t.fillSlots()
	}
}

func (t *Table) unqueue(m *Member) {
	m.queued.Store(false)
	if m.slotLink.Leave(); m.client.queued.Len() == 0 {
		m.client.claimLink.Leave()
	}
}

// fillSlots gives each free slot to the client that has fewest, and of those to
// the one whose turn it is.
func (t *Table) fillSlots() {
	for (t.running < t.limits.Slots || t.limits.Slots == 0) && t.claimants.Len() > 0 {
		next := t.claimants.First()
		for c := range t.claimants.All {
			if c.running < next.running {
				next = c
			}
			if next.running == 0 {
				break
			}
		}
		m := next.queued.First()
		t.claimants.Push(&next.claimLink, next)
		t.unqueue(m)
		m.hasSlot = true
		next.running++
		t.running++
		m.Waker.Wake()
	}
}
