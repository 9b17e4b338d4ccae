package disk

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

type queueID struct {
	device  uint64
	express bool
}

// A queue serves networks round-robin, each network's clients round-robin, and each client's requests in
// order. So a client gains nothing by opening a second connection, nor a network by using a second address.
type queue struct {
	queueID
	link      fifo.Link[*queue]
	rotation  fifo.Queue[*networkQueue]
	byNetwork map[netip.Addr]*networkQueue
	byClient  map[client]*clientQueue
	writes    fifo.Queue[*Request] // Those of its waiting requests that are writes.
	reading   int                  // The reads and writes in flight.
	depth     depth
	lastDone  time.Duration
	lastTook  time.Duration
	probes    ProbeBudget // Only the bulk queue's is used.
}

func newQueue(id queueID) *queue {
	return &queue{queueID: id, byNetwork: map[netip.Addr]*networkQueue{}, byClient: map[client]*clientQueue{}}
}

// A networkQueue holds one network's clients that have waiting requests. It exists while there are any.
type networkQueue struct {
	network  netip.Addr
	link     fifo.Link[*networkQueue]
	rotation fifo.Queue[*clientQueue]
	hadTurn  bool
}

// A clientQueue holds one client's waiting requests. It exists while there are any.
type clientQueue struct {
	client  client
	network *networkQueue
	link    fifo.Link[*clientQueue]
	waiting fifo.Queue[*Request]
}

type spareQueues struct {
	networks fifo.Spares[networkQueue]
	clients  fifo.Spares[clientQueue]
}

func (q *queue) add(r *Request, spare *spareQueues) {
	client := r.Reader.client()
	c := q.byClient[client]
	if c == nil {
		c = spare.clients.Get()
		c.client, c.network, q.byClient[client] = client, q.networkQueue(r.Reader.Network, spare), c
		c.network.rotation.Push(&c.link, c)
	}
	r.clientQueue = c
	c.waiting.Push(&r.link, r)
}

func (q *queue) networkQueue(network netip.Addr, spare *spareQueues) *networkQueue {
	n := q.byNetwork[network]
	if n == nil {
		n = spare.networks.Get()
		n.network, n.hadTurn, q.byNetwork[network] = network, false, n
		q.rotation.Push(&n.link, n)
	}
	return n
}

// first returns the request whose turn it is. There must be one.
//
// A network that has had its turn goes to the back only now, behind those that have arrived since. Otherwise
// a network that always waits would get two turns for each of one that asks again only after its read.
func (q *queue) first() *Request {
	if n := q.rotation.First(); n.hadTurn {
		n.hadTurn = false
		q.rotation.Push(&n.link, n)
	}
	return q.rotation.First().rotation.First().waiting.First()
}

// endTurn ends the turn of a client and of its network.
func (c *clientQueue) endTurn() {
	c.network.rotation.Push(&c.link, c)
	c.network.hadTurn = true
}

func (q *queue) remove(r *Request, spare *spareQueues) {
	c := r.clientQueue
	if c == nil {
		return
	}
	r.link.Leave()
	r.clientQueue = nil
	if c.waiting.Len() == 0 {
		c.link.Leave()
		delete(q.byClient, c.client)
		spare.clients.Put(c)
	}
	if n := c.network; n.rotation.Len() == 0 {
		n.link.Leave()
		delete(q.byNetwork, n.network)
		spare.networks.Put(n)
	}
}
