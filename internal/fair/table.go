package fair

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
)

// maxRemembered bounds the clients that are kept without a connection: this many for their quotas, and
// as many again for their bans, so that a flood of new addresses cannot evict a ban.
const maxRemembered = 32768

// A waker is told that a member may be able to go on. It must not block.
type waker interface{ Wake() }

// A Table has the state of every client. Any goroutine may use it.
type Table struct {
	mu      sync.Mutex
	limits  control.Limits
	clients map[netip.Addr]*client
	absent  fifo.Queue[*client] // Clients without a connection, the longest disconnected first.
	banned  fifo.Queue[*client] // Banned clients without a connection.
	pacer
	slots

	changes      map[netip.Addr]Record // Nil until the first HandOver.
	usageChanged chan struct{}
}

type client struct {
	key     netip.Addr
	link    fifo.Link[*client]
	members fifo.Queue[*member]
	seated  int
	// awaitingSeat holds the members that were refused because no seat was free, oldest first.
	awaitingSeat fifo.Queue[*member]

	clientPacing
	usage
	slotQueue
}

// A member is one connection or one transfer of a client. Only its atomic fields may be used without the table's lock.
type member struct {
	waker waker

	client   *client
	link     fifo.Link[*member]
	seated   bool // It is within the client's limit on connections.
	seatLink fifo.Link[*member]

	want     int64
	rateLink fifo.Link[*member]
	granted  atomic.Int64

	claim       Claim
	period      time.Duration // The end of the quota period that it was charged to.
	slotLink    fifo.Link[*member]
	hasSlot     bool
	queued      atomic.Bool
	newlyBanned atomic.Bool
}

func NewTable(limits control.Limits) *Table {
	return &Table{limits: limits, clients: map[netip.Addr]*client{}, usageChanged: make(chan struct{}, 1)}
}

// joinTicket adds a transfer to the client of a connection.
func (t *Table) joinTicket(m, connection *member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m.client = connection.client
	m.client.members.Push(&m.link, m)
}

// joinSeat adds a connection. With a key that is not valid, it counts as a separate client.
func (t *Table) joinSeat(m *member, key netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.client(key)
	c.members.Push(&m.link, m)
	m.client = c
	t.seat(m)
}

// client finds or creates a client, and removes it from the queues of disconnected clients.
func (t *Table) client(key netip.Addr) *client {
	c := t.clients[key]
	if c == nil {
		c = &client{key: key}
		if key.IsValid() {
			t.clients[key] = c
		}
	}
	c.link.Leave()
	return c
}

func (t *Table) seat(m *member) bool {
	if c := m.client; !m.seated && (t.limits.ClientConns == 0 || c.seated < t.limits.ClientConns) {
		m.seated = true
		m.seatLink.Leave()
		c.seated++
	}
	return m.seated
}

// seatWaiting gives a client's free seats to those that have waited longest.
func (t *Table) seatWaiting(c *client) {
	for c.awaitingSeat.Len() > 0 {
		next := c.awaitingSeat.First()
		if !t.seat(next) {
			return
		}
		next.waker.Wake()
	}
}

// leave removes a member, whose claim must have ended. The member can then be used again.
func (t *Table) leave(m *member, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := m.client
	t.leaveRateQueue(m)
	m.link.Leave()
	m.seatLink.Leave()
	if m.seated {
		c.seated--
	}
	t.seatWaiting(c)
	m.client, m.seated = nil, false
	m.granted.Store(0)
	m.newlyBanned.Store(false)
	if c.members.Len() == 0 && c.key.IsValid() {
		t.remember(c, now)
	}
}

// remember keeps the record of a disconnected client, if dropping it would lift any limit on the
// client.
func (t *Table) remember(c *client, now time.Duration) {
	for t.banned.Len() > 0 && t.banned.First().bannedUntil <= now {
		t.keep(t.banned.Pop())
	}
	switch {
	case c.bannedUntil > now && t.banned.Len() < maxRemembered:
		t.banned.Push(&c.link, c)
	case c.bannedUntil > now, c.periodEnd > now, c.excess > 0, t.limits.ClientRate > 0, c.share < 0:
		t.keep(c)
	default:
		delete(t.clients, c.key)
	}
}

func (t *Table) keep(c *client) {
	t.absent.Push(&c.link, c)
	if t.absent.Len() > maxRemembered {
		delete(t.clients, t.absent.Pop().key)
	}
}
