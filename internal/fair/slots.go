package fair

import "github.com/ringserve/ringserve/internal/fifo"

// slots is the queue of large transfers.
type slots struct {
	running      int
	awaitingSlot fifo.Queue[*client]
}

// slotQueue is a client's transfers that have a slot, or wait for one.
type slotQueue struct {
	awaitingSlotLink fifo.Link[*client]
	queued           fifo.Queue[*member]
	running          int
}

func (t *Table) claimSlot(m *member) {
	c := m.client
	m.queued.Store(true)
	c.queued.Push(&m.slotLink, m)
	if !c.awaitingSlotLink.Queued() {
		t.awaitingSlot.Push(&c.awaitingSlotLink, c)
	}
	t.fillSlots()
}

func (t *Table) freeSlot(m *member) {
	t.unqueue(m)
	if c := m.client; m.hasSlot {
		m.hasSlot = false
		c.running--
		t.running--
		if c.awaitingSlotLink.Queued() {
			t.awaitingSlot.Push(&c.awaitingSlotLink, c) // The client has just had a slot, so it goes to the back.
		}
		t.fillSlots()
	}
}

func (t *Table) unqueue(m *member) {
	m.queued.Store(false)
	m.slotLink.Leave()
	if m.client.queued.Len() == 0 {
		m.client.awaitingSlotLink.Leave()
	}
}

// fillSlots gives each free slot to the waiting client that has the fewest. Among equals, the one at
// the front of the queue wins.
func (t *Table) fillSlots() {
	for (t.running < t.limits.Slots || t.limits.Slots == 0) && t.awaitingSlot.Len() > 0 {
		next := t.awaitingSlot.First()
		for c := range t.awaitingSlot.All {
			if c.running < next.running {
				next = c
			}
			if next.running == 0 {
				break
			}
		}
		m := next.queued.First()
		t.awaitingSlot.Push(&next.awaitingSlotLink, next)
		t.unqueue(m)
		m.hasSlot = true
		next.running++
		t.running++
		m.waker.Wake()
	}
}
