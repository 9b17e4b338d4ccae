package disk

import (
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

type queueID struct {
	device  uint64
	express bool
}

// A queue takes clients in turn, and each client's requests in order: so a second
// connection gets a client nothing that the first would not.
type queue struct {
	queueID
	link     fifo.Link[*queue]
	rotation fifo.Queue[*turn]
	byClient map[client]*turn
	reading  int
	depth    depth
	lastDone time.Duration
}

// A turn is a client's place in a queue, for as long as it has a request there.
type turn struct {
	client  client
	link    fifo.Link[*turn]
	waiting fifo.Queue[*Request]
}

func (q *queue) add(r *Request, spare *fifo.Spares[turn]) {
	client := r.Reader.client()
	if r.turn = q.byClient[client]; r.turn == nil {
		r.turn = spare.Get()
		r.turn.client, q.byClient[client] = client, r.turn
		q.rotation.Push(&r.turn.link, r.turn)
	}
	r.turn.waiting.Push(&r.link, r)
}

func (q *queue) remove(r *Request, spare *fifo.Spares[turn]) {
	t := r.turn
	if t == nil {
		return
	}
	r.link.Leave()
	if r.turn = nil; t.waiting.Len() == 0 {
		t.link.Leave()
		delete(q.byClient, t.client)
		spare.Put(t)
	}
}
