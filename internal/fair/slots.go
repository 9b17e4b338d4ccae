package fair

import "github.com/ringserve/ringserve/internal/fifo"

// slots is the queue of large transfers.
type slots struct {
	running      int
	awaitingSlot fifo.Queue[*network]
}

// networkSlots is a network's clients that wait for a slot, and how many slots all its clients have.
type networkSlots struct {
	awaitingSlotLink fifo.Link[*network]
	awaitingSlot     fifo.Queue[*client]
	running          int
}

func (s *networkSlots) slotsHeld() int { return s.running }

// slotQueue is a client's transfers that have a slot, or wait for one.
type slotQueue struct {
	awaitingSlotLink fifo.Link[*client]
	queued           fifo.Queue[*member]
	running          int
}

func (s *slotQueue) slotsHeld() int { return s.running }

func (t *Table) claimSlot(m *member) {
	c, n := m.client, m.client.network
	m.queued.Store(true)
	c.queued.Push(&m.slotLink, m)
	if !c.awaitingSlotLink.Queued() {
		n.awaitingSlot.Push(&c.awaitingSlotLink, c)
	}
	if !n.awaitingSlotLink.Queued() {
		t.awaitingSlot.Push(&n.awaitingSlotLink, n)
	}
	t.fillSlots()
}

func (t *Table) freeSlot(m *member) {
	t.unqueue(m)
	if m.hasSlot {
		m.hasSlot = false
		t.countSlot(m.client, -1)
		t.fillSlots()
	}
}

// countSlot records that a client has taken or freed a slot. The client and its network go to the back
// of their queues.
func (t *Table) countSlot(c *client, change int) {
	n := c.network
	c.running += change
	n.running += change
	t.running += change
	if c.awaitingSlotLink.Queued() {
		n.awaitingSlot.Push(&c.awaitingSlotLink, c)
	}
	if n.awaitingSlotLink.Queued() {
		t.awaitingSlot.Push(&n.awaitingSlotLink, n)
	}
}

func (t *Table) unqueue(m *member) {
	c := m.client
	m.queued.Store(false)
	m.slotLink.Leave()
	if c.queued.Len() == 0 {
		c.awaitingSlotLink.Leave()
	}
	if c.network.awaitingSlot.Len() == 0 {
		c.network.awaitingSlotLink.Leave()
	}
}

// fillSlots gives each free slot to the waiting network that has the fewest, and within that to the
// waiting client that has the fewest.
func (t *Table) fillSlots() {
	for (t.running < t.limits.Slots || t.limits.Slots == 0) && t.awaitingSlot.Len() > 0 {
		c := withFewestSlots(&withFewestSlots(&t.awaitingSlot).awaitingSlot)
		m := c.queued.First()
		t.unqueue(m)
		m.hasSlot = true
		t.countSlot(c, +1)
		m.waker.Wake()
	}
}

// withFewestSlots needs a queue that is not empty. Among equals, the one at the front wins.
func withFewestSlots[T interface{ slotsHeld() int }](queue *fifo.Queue[T]) T {
	fewest := queue.First()
	for other := range queue.All {
		if other.slotsHeld() < fewest.slotsHeld() {
			fewest = other
		}
		if fewest.slotsHeld() == 0 {
			break
		}
	}
	return fewest
}
