package disk

import (
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

type queueID struct {
	device  uint64
	express bool
}

// A queue serves clients round-robin, and each client's requests in order. So a client gains nothing
// by opening a second connection.
type queue struct {
	queueID
	link     fifo.Link[*queue]
	rotation fifo.Queue[*clientQueue]
	byClient map[client]*clientQueue
	reading  int
	depth    depth
	lastDone time.Duration
	lastTook time.Duration
	probes   ProbeBudget // Only the bulk queue's is used.
}

// A clientQueue holds one client's waiting requests. It exists while there are any.
type clientQueue struct {
	client  client
	link    fifo.Link[*clientQueue]
	waiting fifo.Queue[*Request]
}

func (q *queue) add(r *Request, spare *fifo.Spares[clientQueue]) {
	client := r.Reader.client()
	r.clientQueue = q.byClient[client]
	if r.clientQueue == nil {
		r.clientQueue = spare.Get()
		r.clientQueue.client, q.byClient[client] = client, r.clientQueue
		q.rotation.Push(&r.clientQueue.link, r.clientQueue)
	}
	r.clientQueue.waiting.Push(&r.link, r)
}

func (q *queue) remove(r *Request, spare *fifo.Spares[clientQueue]) {
	t := r.clientQueue
	if t == nil {
		return
	}
	r.link.Leave()
	r.clientQueue = nil
	if t.waiting.Len() == 0 {
		t.link.Leave()
		delete(q.byClient, t.client)
		spare.Put(t)
	}
}
