package bridge

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"runtime/debug"
	"sync"

	"github.com/ringserve/ringserve/internal/fifo"
)

// A Pool runs handlers on a bounded number of goroutines. Further calls wait in order. The queue is
// bounded, since each request in progress has at most one call.
type Pool struct {
	perClient bool

	mu      sync.Mutex
	idle    int
	shares  map[netip.Addr]*share
	waiting fifo.Queue[*share] // Those that have waiting calls, in the order of their turns.
}

// A share is the calls of one client, or all the calls of a pool that does not tell clients apart.
type share struct {
	client  netip.Addr
	link    fifo.Link[*share]
	running int
	waiting fifo.Queue[*Call]
}

func NewPool(width int) *Pool { return &Pool{idle: width, shares: map[netip.Addr]*share{}} }

// NewFairPool is for handlers that a client can keep waiting. A client's call starts only while it runs fewer
// than are idle, so one client gets at most half of the width. Clients that wait take turns.
func NewFairPool(width int) *Pool {
	p := NewPool(width)
	p.perClient = true
	return p
}

// Start begins a call. The loop must call its Stop when it is done with it.
func (p *Pool) Start(job Job) *Call {
	c := &Call{job: job, pool: p}
	c.ctx, c.cancel = context.WithCancel(job.Context)
	c.changed.L = &c.mu
	var client netip.Addr
	if p.perClient {
		client = job.Seat.Client()
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shares[client]
	if s == nil {
		s = &share{client: client}
		p.shares[client] = s
	}
	c.share = s
	if p.reserve(s) {
		c.started = true
		go c.run()
	} else {
		s.waiting.Push(&c.link, c)
		p.update(s)
	}
	return c
}

// reserve counts one more call of s as running, and reports whether there was a slot for it.
func (p *Pool) reserve(s *share) bool {
	if p.idle == 0 || p.perClient && s.running >= p.idle {
		return false
	}
	p.idle--
	s.running++
	return true
}

// update keeps a share in the queue while it has waiting calls, and forgets a client that has no calls.
func (p *Pool) update(s *share) {
	switch {
	case s.waiting.Len() == 0:
		s.link.Leave()
		if s.running == 0 && p.perClient {
			delete(p.shares, s.client)
		}
	case !s.link.Queued():
		p.waiting.Push(&s.link, s)
	}
}

func (p *Pool) withdraw(c *Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.link.Queued() {
		c.link.Leave()
		p.update(c.share)
	}
}

// finish gives the slot of a call that has ended to those that wait.
func (p *Pool) finish(c *Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle++
	c.share.running--
	p.update(c.share)
	for s := p.reserveNext(); s != nil; s = p.reserveNext() {
		go s.waiting.Pop().runAfterWaiting()
		s.link.Leave() // Its next turn comes after the others'.
		p.update(s)
	}
}

// reserveNext reserves a slot for the first waiting share that may run a call, or returns nil. It skips only
// shares with running calls, so it looks at no more than the pool's width.
func (p *Pool) reserveNext() *share {
	for s := range p.waiting.All {
		if p.idle == 0 {
			break
		}
		if p.reserve(s) {
			return s
		}
	}
	return nil
}

// runAfterWaiting runs a call that was queued. It first tells the loop that there is room for the
// request's body.
func (c *Call) runAfterWaiting() {
	c.change(func() { c.started = true })
	c.job.Wake()
	c.run()
}

func (c *Call) run() {
	defer c.pool.finish(c)
	w := &response{call: c, header: http.Header{}}
	request := w.newRequest()

	returned := false
	defer func() {
		if returned {
			w.finish()
			return
		}
		cause := recover() // It is nil after runtime.Goexit.
		if err, _ := cause.(error); errors.Is(err, http.ErrAbortHandler) {
			w.abort()
			return
		}
		c.job.Log.Error("handler panicked", "path", c.job.Path, "panic", cause, "stack", string(debug.Stack()))
		w.fail()
	}()
	defer func() {
		if form := request.MultipartForm; form != nil {
			_ = form.RemoveAll()
		}
	}()
	c.job.Handler.ServeHTTP(w, request)
	returned = true
}
