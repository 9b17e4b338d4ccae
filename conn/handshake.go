package conn

import (
	"slices"
	"time"

	"github.com/ringserve/ringserve/conn/internal/tlswire"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// maxHandshakes is how many handshakes may run at once, over all loops. Each has a goroutine and
	// about 30 KiB. Further clients wait, and while they do, the server ends any handshake that has
	// run for longer than handshakeGrace.
	maxHandshakes  = 2048
	handshakeGrace = time.Second
)

// handshakes holds a loop's waiting and running TLS handshakes.
type handshakes struct {
	waiting, running fifo.Queue[*tlsLayer]
	timer            loop.Timer
}

// inHandshake reports whether the handshake has still to end. Its deadline then holds even while the
// connection is busy, since a step may wait for a callback, and its output for a peer that never reads.
func (t *tlsLayer) inHandshake() bool { return t != nil && t.conn.phase == active && !t.established() }

// serveHandshake is called in place of the handler until the handshake is over.
func (t *tlsLayer) serveHandshake() {
	c := t.conn
	switch input := c.Input(); {
	case len(input) == 0 && c.InputEnded():
		c.end()
	case len(input) == 0:
		if c.Draining() && t.session == nil {
			c.Close()
		}
	case t.session != nil:
		t.session.Feed(slices.Clone(input))
		c.Consume(len(input))
		c.out.submit(runningHandshake, aio.Op{Kind: aio.Call, Func: t.session.Step, Lane: c.loop.server.handshakeLane})
	case !tlswire.BeginsHandshake(input[0]):
		c.tls = nil
		if refusal := c.loop.server.config.NotTLS; refusal != nil {
			_, _ = c.Write(refusal(c.Now()))
		}
		c.Close()
	case !t.handshakeLink.Queued():
		c.loop.handshakes.waiting.Push(&t.handshakeLink, t)
	}
}

// startWaiting starts the handshakes that there is room for.
func (hs *handshakes) startWaiting(l *socketLoop) {
	for hs.waiting.Len() > 0 {
		if hs.running.Len() >= max(maxHandshakes/l.Count, 1) {
			oldest := hs.running.First()
			if due := oldest.handshakeBegan + handshakeGrace; due > l.Now {
				l.Timers.Set(&hs.timer, due)
				return
			}
			oldest.conn.end()
			oldest.conn.advance()
		}
		t := hs.waiting.First()
		c := t.conn
		hs.running.Push(&t.handshakeLink, t)
		t.session, t.handshakeBegan = l.server.tlsServers[c.listener.tls].NewSession(localAddr(c), c.peer), l.Now
		c.notify()
	}
}

// leaveHandshakes removes the connection from the handshake queues, and cancels any callback that its
// handshake is waiting for. It erases a key that the kernel has not been given yet.
func (t *tlsLayer) leaveHandshakes() {
	t.handshakeLink.Leave()
	t.dropKey()
	if t.session != nil {
		t.session.Cancel()
	}
}

// stepDone handles the result of a step of the handshake.
func (t *tlsLayer) stepDone(op *aio.Op) {
	c := t.conn
	if op.Err != 0 || c.phase == joining {
		c.end()
		return
	}
	output, done, err := t.session.StepResult()
	_, _ = t.Write(output)
	c.needsServe = true
	switch {
	case err != nil:
		c.loop.Log.Debug("TLS handshake failed", "client", c.peer, "error", err)
		c.Close()
	case done:
		t.handshakeLink.Leave()
		c.SetDeadline(0)
		t.takeKey()
		// What arrived during the step was kept as input, but is ciphertext.
		early := slices.Concat(t.session.Establish(t), c.in.unread)
		c.Consume(len(c.in.unread))
		t.unseal(early)
	}
}
