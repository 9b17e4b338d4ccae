package load

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

const (
	retryDelay = 20 * time.Millisecond
	// A slow client reads every slowReadInterval, and catches up by at most maxCatchUp.
	slowReadInterval = 100 * time.Millisecond
	maxCatchUp       = time.Second
)

// A client makes one connection after another. Only its worker's thread touches it.
type client struct {
	id      int // Its index in the group.
	address int // The number of its loopback address.
	slot    int32
	fd      int
	watched uint32
	tls     *tlsSocket

	http2   *http2Conn
	streams []*stream // An HTTP/2 client's open streams, and then those that wait. They outlast a connection.

	target        int
	start, length int64 // The part of the target that was asked for. A negative length accepts any.
	rangeRequest  []byte

	unsent     []byte
	unsentBody int64         // What is left of an upload, which follows unsent.
	pending    int           // Responses still to come for the requests sent.
	due        time.Duration // When the pending requests were due, or else when the next is.
	alarm      time.Duration
	readTo     time.Duration // A slow client has read its allowance up to this time.

	partial           []byte // The part of a head that has arrived.
	inBody            bool
	offset, remaining int64
	closing           bool // The server has said that this response is the last.
	lingering         bool // The client has its response, and waits for the server to close.

	answered bool // A body has begun.
	served   bool // A body has been received completely.
	bytes    int64
	left     time.Duration // When the client finished its last request.
}

// begin staggers paced clients, so that their requests arrive evenly.
func (w *worker) begin(c *client) {
	c.due = w.run.now() + w.Interval*time.Duration(c.id)/time.Duration(w.Clients)
	c.readTo, c.streams = c.due, w.newStreams(c)
	w.wake(c)
}

// wake does whatever the clock allows the client to do.
func (w *worker) wake(c *client) {
	switch now := w.run.now(); {
	case c.left > 0 || c.lingering || c.http2 != nil:
	case c.pending > 0:
		if w.ReadRate > 0 {
			w.readSlowly(c, now)
		}
	case c.due > now:
		w.setAlarm(c, c.due)
	default:
		w.sendRequests(c)
	}
}

func (w *worker) sendRequests(c *client) {
	if w.Replay && w.targets[c.target].Client != c.address {
		c.abort()
		c.address = w.targets[c.target].Client
	}
	if c.fd < 0 {
		if err := w.dial(c); err != nil {
			w.fail(c, err.Error())
			return
		}
	}
	if w.Streams > 0 {
		w.startHTTP2(c)
		return
	}
	c.unsent, c.pending = w.chooseRequest(c), w.Depth
	if w.ReadRate > 0 {
		w.setAlarm(c, w.run.now()+slowReadInterval)
	}
	w.flush(c)
}

func (w *worker) flush(c *client) {
	n, errno := c.send(c.unsent)
	if errno != 0 && errno != unix.EAGAIN {
		w.fail(c, errno.Error())
		return
	}
	c.unsent = c.unsent[n:]
	if len(c.unsent) == 0 && c.unsentBody > 0 {
		if fault := w.sendBody(c); fault != "" {
			w.fail(c, fault)
			return
		}
	}
	var events uint32
	if !w.Stalled && w.ReadRate == 0 {
		events = unix.EPOLLIN
	}
	if len(c.unsent) > 0 || c.unsentBody > 0 {
		events |= unix.EPOLLOUT
	}
	if err := w.watch(c, events); err != nil {
		w.fail(c, err.Error())
	}
}

func (w *worker) ready(c *client, events uint32) {
	switch {
	case c.fd < 0:
	case len(c.unsent) > 0 && events != unix.EPOLLIN, c.unsentBody > 0 && events == unix.EPOLLOUT:
		w.flush(c)
	case c.http2 != nil:
		w.receiveFrames(c)
	case c.tls != nil:
		// This also drains what crypto/tls has buffered, which epoll cannot report.
		c.tls.budget = tlsTurn
		for c.tls != nil && w.receive(c, discardSize) > 0 {
		}
	default:
		w.receive(c, discardSize)
	}
}

// readSlowly reads what a slow client's rate allows by now.
func (w *worker) readSlowly(c *client, now time.Duration) {
	w.setAlarm(c, now+slowReadInterval)
	c.readTo = max(c.readTo, now-maxCatchUp)
	for c.pending > 0 && len(c.unsent) == 0 {
		allowed := int((now - c.readTo).Seconds() * float64(w.ReadRate))
		if allowed <= 0 {
			return
		}
		n := w.receive(c, allowed)
		if n == 0 {
			return
		}
		c.readTo += time.Duration(int64(n) * int64(time.Second) / w.ReadRate)
	}
}

// complete counts a whole response, and moves on if it was the last one pending.
func (w *worker) complete(c *client) {
	now := w.run.now()
	if w.measuring() {
		w.responses++
		if w.Upload {
			c.bytes += w.targets[c.target].Size
		}
		// A paced client may still be sending requests that were due in the warm-up.
		if w.Interval == 0 || c.due >= w.run.opened {
			w.latency.Record(now - c.due)
		}
		if w.Random && c.length <= SmallBody {
			w.small.Record(now - c.due)
		}
	}
	c.served, c.inBody = true, false
	c.pending--
	if c.pending > 0 && !c.closing {
		return
	}
	c.pending = 0
	c.target++
	if c.target == len(w.targets) {
		c.target = 0
	}
	if w.Interval > 0 {
		c.due += w.Interval
	} else {
		c.due = now
	}
	switch {
	case w.Once:
		c.disconnect()
		w.leave(c)
	case w.Close:
		// The side that closes first keeps the port in TIME_WAIT, and clients would run out of ports.
		c.lingering = true
	case c.closing:
		c.disconnect()
	}
}

// fail counts an error, and tries again later on a new connection.
func (w *worker) fail(c *client, kind string) {
	if w.run.phase.Load() <= measuring {
		w.errors[kind]++
	}
	c.abort()
	if w.Replay {
		c.target = (c.target + 1) % len(w.targets)
	}
	if w.Once {
		w.leave(c)
	} else {
		w.setAlarm(c, w.run.now()+retryDelay)
	}
}

func (w *worker) leave(c *client) {
	if c.served {
		c.left = w.run.now()
	} else {
		c.left = math.MaxInt64 // It counts for fairness as having waited to the end.
	}
	if w.index == 0 {
		w.run.unfinished.tick()
	}
}
