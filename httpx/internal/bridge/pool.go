package bridge

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/ringserve/ringserve/internal/fifo"
)

// A Pool runs handlers on a bounded number of goroutines. Further calls wait in order. The queue is
// bounded, since each request in progress has at most one call.
type Pool struct {
	mu      sync.Mutex
	idle    int
	waiting fifo.Queue[*Call]
}

func NewPool(width int) *Pool { return &Pool{idle: width} }

// Start begins a call. The loop must call its Stop when it is done with it.
func (p *Pool) Start(job Job) *Call {
	c := &Call{job: job, pool: p}
	c.ctx, c.cancel = context.WithCancel(job.Context)
	c.changed.L = &c.mu

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle > 0 {
		p.idle--
		c.started = true
		go c.run()
	} else {
		p.waiting.Push(&c.link, c)
	}
	return c
}

func (p *Pool) withdraw(c *Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.link.Leave()
}

func (p *Pool) startNext() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting.Len() > 0 {
		go p.waiting.Pop().runAfterWaiting()
	} else {
		p.idle++
	}
}

// runAfterWaiting runs a call that was queued. It first tells the loop that there is room for the
// request's body.
func (c *Call) runAfterWaiting() {
	c.change(func() { c.started = true })
	c.job.Wake()
	c.run()
}

func (c *Call) run() {
	defer c.pool.startNext()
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
