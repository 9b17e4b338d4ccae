// Package fair shares a server between clients rather than connections: bandwidth,
// transfer slots, quotas and bans. One table serves all loops, which touch it once
// a request and once a grant. It does no I/O, and is told the time.
package fair

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
)

// Remembered bounds the clients that are kept without a connection: this many for
// their quotas, and as many again for their bans, so that no flood of new
// addresses can push a ban out.
const Remembered = 32768

// A Waker is told that a member's lot has changed. It must not block.
type Waker interface{ Wake() }

type Table struct {
	mu      sync.Mutex
	limits  control.Limits
	clients map[netip.Addr]*client
	absent  fifo.Queue[*client] // Longest gone first.
	banned  fifo.Queue[*client] // Those of the absent that are banned.
	pacer
	slots

	changes map[netip.Addr]Record // Nil until the first HandOver.
	amended chan struct{}
}

type client struct {
	key     netip.Addr
	link    fifo.Link[*client]
	members fifo.Queue[*Member]
	seated  int
	// awaitingSeat is the members that were refused for want of a seat, oldest first.
	awaitingSeat fifo.Queue[*Member]

	account
	standing
	claim
}

// A Member is one connection of a client.
type Member struct {
	Waker Waker

	client   *client
	link     fifo.Link[*Member]
	seated   bool // It is within the client's number of connections.
	seatLink fifo.Link[*Member]

	want     int64
	wantLink fifo.Link[*Member]
	credit   atomic.Int64

	transfer Transfer
	period   time.Duration // The end of the quota period that it was charged to.
	slotLink fifo.Link[*Member]
	hasSlot  bool
	queued   atomic.Bool
	expelled atomic.Bool
}

func NewTable(limits control.Limits) *Table {
	return &Table{limits: limits, clients: map[netip.Addr]*client{}, amended: make(chan struct{}, 1)}
}

// Join adds a connection. With a key that is not valid, it is a client to itself.
func (t *Table) Join(m *Member, key netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.client(key)
	c.members.Push(&m.link, m)
	m.client = c
	t.seat(m)
}

// client returns a client, taken out of the queues of the absent.
func (t *Table) client(key netip.Addr) *client {
	c := t.clients[key]
	if c == nil {
		if c = (&client{key: key}); key.IsValid() {
			t.clients[key] = c
		}
	}
	c.link.Leave()
	return c
}

func (t *Table) seat(m *Member) bool {
	if c := m.client; !m.seated && (t.limits.ClientConns == 0 || c.seated < t.limits.ClientConns) {
		m.seated = true
		m.seatLink.Leave()
		c.seated++
	}
	return m.seated
}

// Leave removes a connection, whose transfer must have ended. The Member can then be used again.
func (t *Table) Leave(m *Member, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := m.client
	t.stopWanting(m)
	m.link.Leave()
	m.seatLink.Leave()
	if m.seated {
		c.seated--
	}
	if c.awaitingSeat.Len() > 0 {
		if next := c.awaitingSeat.First(); t.seat(next) {
			next.Waker.Wake()
		}
	}
	m.client, m.seated = nil, false
	m.credit.Store(0)
	m.expelled.Store(false)
	if c.members.Len() == 0 && c.key.IsValid() {
		t.remember(c, now)
	}
}

// remember keeps a client that has left, if coming back as a stranger would gain it anything.
func (t *Table) remember(c *client, now time.Duration) {
	for t.banned.Len() > 0 && t.banned.First().bannedUntil <= now {
		t.keep(t.banned.Pop())
	}
	switch {
	case c.bannedUntil > now && t.banned.Len() < Remembered:
		t.banned.Push(&c.link, c)
	case c.bannedUntil > now, c.periodEnd > now, c.excess > 0, t.limits.ClientRate > 0, c.share < 0:
		t.keep(c)
	default:
		delete(t.clients, c.key)
	}
}

func (t *Table) keep(c *client) {
	if t.absent.Push(&c.link, c); t.absent.Len() > Remembered {
		delete(t.clients, t.absent.Pop().key)
	}
}
