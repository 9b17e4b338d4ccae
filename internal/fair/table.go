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
	mu       sync.Mutex
	limits   control.Limits
	clients  map[clientKey]*client
	networks map[netip.Addr]*network
	absent   fifo.Queue[*client] // Clients without a connection, the longest disconnected first.
	banned   fifo.Queue[*client] // Banned clients without a connection.

	spareNetworks fifo.Spares[network]

	pacer
	slots
	repeats

	changes      map[recordKey]Record // Nil until the first HandOver.
	usageChanged chan struct{}
}

// A clientKey keeps exempt addresses apart from the others within the same client prefix.
type clientKey struct {
	address netip.Addr
	exempt  bool
}

// A network is the clients that divide one share of the rate and the slots. It exists while any of them has a member.
type network struct {
	key      netip.Addr
	clients  int
	rateNode rateNode
	networkSlots
}

type client struct {
	key     clientKey
	network *network // It is nil while the client has no members.
	link    fifo.Link[*client]
	members fifo.Queue[*member]
	seated  int
	// awaitingSeat holds the members that were refused because no seat was free, oldest first.
	awaitingSeat fifo.Queue[*member]

	clientPacing
	usage
	requests requestCount
	slotQueue
}

// A member is one connection or one transfer of a client. Only its atomic fields may be used without the table's lock.
type member struct {
	waker waker

	client   *client
	link     fifo.Link[*member]
	seated   bool // It is within the client's limit on connections.
	seatLink fifo.Link[*member]

	flow     *flow // It is nil for a connection.
	want     int64
	rateLink fifo.Link[*member]
	granted  atomic.Int64

	claim       Claim
	period      time.Duration // The end of the quota period that it was charged to.
	download    *downloads    // The count of repeats that it adds to, or nil.
	slotLink    fifo.Link[*member]
	hasSlot     bool
	queued      atomic.Bool
	newlyBanned atomic.Bool
}

func NewTable(limits control.Limits) *Table {
	return &Table{
		limits: limits, clients: map[clientKey]*client{}, networks: map[netip.Addr]*network{},
		repeats: repeats{downloads: map[recordKey]*downloads{}}, usageChanged: make(chan struct{}, 1),
	}
}

// noLimits is what limitsOf returns for an exempt client.
var noLimits control.Limits

// limitsOf returns the limits on one client. Those on the whole server are always in t.limits.
func (t *Table) limitsOf(c *client) *control.Limits {
	if c.key.exempt {
		return &noLimits
	}
	return &t.limits
}

// joinTicket adds a transfer to the client of a connection.
func (t *Table) joinTicket(m, connection *member, rate RuleRate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m.client = connection.client
	m.flow = m.client.flowFor(rate)
	m.flow.members++
	m.client.members.Push(&m.link, m)
}

// joinSeat adds a connection. With an address that is not valid, it counts as a separate client.
func (t *Table) joinSeat(m *member, key clientKey, networkKey netip.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.client(key)
	if c.network == nil {
		t.joinNetwork(c, networkKey)
	}
	c.members.Push(&m.link, m)
	m.client = c
	t.seat(m)
}

func (t *Table) joinNetwork(c *client, key netip.Addr) {
	n := t.networks[key]
	if n == nil {
		n = t.spareNetworks.Get()
		n.key, n.rateNode.parent, t.networks[key] = key, &t.rateRoot, n
	}
	n.clients++
	c.network, c.rateNode.parent = n, &n.rateNode
}

func (t *Table) leaveNetwork(c *client) {
	n := c.network
	c.network, c.rateNode.parent = nil, nil
	n.clients--
	if n.clients == 0 {
		delete(t.networks, n.key)
		t.spareNetworks.Put(n)
	}
}

// client finds or creates a client, and removes it from the queues of disconnected clients.
func (t *Table) client(key clientKey) *client {
	c := t.clients[key]
	if c == nil {
		c = &client{key: key}
		if key.address.IsValid() {
			t.clients[key] = c
		}
	}
	c.link.Leave()
	return c
}

func (t *Table) seat(m *member) bool {
	c := m.client
	if limit := t.limitsOf(c).ClientConns; !m.seated && (limit == 0 || c.seated < limit) {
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
	if m.flow != nil {
		m.leaveRateQueue()
		m.flow.members--
	}
	m.link.Leave()
	m.seatLink.Leave()
	if m.seated {
		c.seated--
	}
	t.seatWaiting(c)
	m.client, m.flow, m.seated = nil, nil, false
	m.granted.Store(0)
	m.newlyBanned.Store(false)
	if c.members.Len() > 0 {
		return
	}
	t.leaveNetwork(c)
	if c.key.address.IsValid() {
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
	case c.bannedUntil > now, c.periodEnd > now, c.excess > 0, c.requests.spent > 0,
		t.limitsOf(c).ClientRate > 0, len(c.ruleFlows) > 0, c.ownFlow.share < 0:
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
