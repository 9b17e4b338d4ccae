package conn

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// maxHandshakes is how many are under way over all loops. Each has a goroutine
	// and about 30 KiB. Further clients wait, and make the server give up on any
	// handshake that has had handshakeShare.
	maxHandshakes  = 2048
	handshakeShare = time.Second

	recordHandshake = 22 // The first byte of every TLS connection.
)

// A handshake runs crypto/tls on a goroutine, since that cannot be told to come
// back later. The goroutine runs only during a step, which is an operation in a
// lane: so it never shares memory with the loop. See also handshakeCPUs.
type handshake struct {
	resume chan struct{}
	paused chan struct{}
	began  time.Duration
	done   bool
	err    error

	ctx    context.Context // It ends with the handshake or the connection.
	cancel context.CancelFunc
	cpus   handshakeCPUs
	hasCPU bool
}

var errHandshakeAborted = errors.New("the handshake was aborted")

// handshakes is a loop's.
type handshakes struct {
	loop             *loop
	waiting, running fifo.Queue[*Conn]
	timer            timer
}

// shake stands in for the handler until the handshake is over.
func (c *Conn) shake() {
	t, hs := c.tls, &c.loop.handshakes
	switch input := c.Input(); {
	case c.Expired(), len(input) == 0 && c.InputEnded():
		c.end()
	case len(input) == 0:
		if c.Draining() && t.handshake == nil {
			c.Close()
		}
	case t.handshake != nil:
		t.wire.in = slices.Clone(input)
		c.Consume(len(input))
		c.out.op.Func, c.out.op.Lane = t.handshake.step, c.loop.server.handshakeLane
		c.submitOutgoing(aio.Call, 0)
	case input[0] != recordHandshake:
		c.tls = nil
		if refusal := c.loop.server.config.NotTLS; refusal != nil {
			_, _ = c.Write(refusal(c.Now()))
		}
		c.Close()
	case !t.link.Queued():
		hs.waiting.Push(&t.link, c)
	}
}

// admit starts the handshakes that there is room for.
func (hs *handshakes) admit() {
	l := hs.loop
	for hs.waiting.Len() > 0 {
		if hs.running.Len() >= max(maxHandshakes/len(l.server.loops), 1) {
			oldest := hs.running.First()
			if due := oldest.tls.handshake.began + handshakeShare; due > l.now {
				hs.timer.Value = hs
				l.timers.Set(&hs.timer, due)
				return
			}
			oldest.end()
			oldest.advance()
		}
		c := hs.waiting.First()
		hs.running.Push(&c.tls.link, c)
		c.startHandshake()
		c.notify()
	}
}

// expire need only end the turn.
func (hs *handshakes) expire() {}

func (c *Conn) startHandshake() {
	t, server := c.tls, c.loop.server
	h := &handshake{resume: make(chan struct{}), paused: make(chan struct{}, 1), began: c.loop.now, cpus: server.handshakeCPUs}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	t.wire.local, t.wire.peer = c.localAddr(), c.peer
	t.handshake, t.wire.handshake, t.session = h, h, tls.Server(&t.wire, server.tlsConfigs[c.listener.tls])
	go h.run(t.session, server.log)
}

// run is the handshake's goroutine. A callback that panics ends only its own connection, as in net/http.
func (h *handshake) run(session *tls.Conn, log *slog.Logger) {
	err := errHandshakeAborted
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("a TLS callback panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		h.releaseCPU()
		h.err, h.done = err, true
		close(h.paused)
	}()
	if h.awaitStep() {
		err = session.HandshakeContext(h.ctx)
	}
}

// leaveHandshakes also ends the context that the program's callbacks are given.
func (t *tlsLayer) leaveHandshakes() {
	t.link.Leave()
	if t.handshake != nil {
		t.handshake.cancel()
	}
}

// step runs the handshake until it needs more input, or is over.
func (h *handshake) step() {
	h.resume <- struct{}{}
	<-h.paused
}

// pause returns false if there will be no further step.
func (h *handshake) pause() bool {
	h.releaseCPU()
	select {
	case h.paused <- struct{}{}:
	default: // Nobody took the last one: it has been abandoned.
	}
	return h.awaitStep()
}

func (h *handshake) awaitStep() bool {
	_, wanted := <-h.resume
	return wanted && h.acquireCPU()
}

// stepped takes the result of a step.
func (c *Conn) stepped(op *aio.Op) {
	t, h := c.tls, c.tls.handshake
	c.out.sealed = c.loop.buffers.append(c.out.sealed, t.wire.out)
	t.wire.out, c.unseen = nil, true
	switch {
	case op.Err != 0:
		c.end()
	case h.err != nil:
		c.loop.server.log.Debug("TLS handshake failed", "client", c.peer, "error", h.err)
		c.Close()
	case h.done:
		t.leaveHandshakes()
		t.handshake, t.wire.handshake, t.wire.conn = nil, nil, c
		c.SetDeadline(0)
		// What came meanwhile was kept as input, but is ciphertext.
		early := slices.Concat(t.wire.in, c.in.unread)
		c.Consume(len(c.in.unread))
		c.unseal(early)
	}
}
