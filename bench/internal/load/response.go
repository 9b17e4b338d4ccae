package load

import (
	"bytes"

	"golang.org/x/sys/unix"
)

const (
	copySize    = 64 << 10 // One call copies this much.
	discardFrom = 24 << 10 // A body with more than this left is discarded in the kernel.
	discardSize = 2 << 20  // One call discards this much.
	sampleSize  = 4 << 10
	sampleEvery = 31 // It is prime, so that sampling never aligns with the number of clients or the depth.
	maxHead     = 64 << 10
)

// receive reads at most limit bytes, once, and returns how many it got.
func (w *worker) receive(c *client, limit int) int {
	size, flags, sampled := copySize, 0, false
	if !c.inBody && c.length > discardFrom {
		size = sampleSize // This leaves the body to be discarded.
	} else if c.inBody && c.remaining > discardFrom {
		sampled = w.sample(&w.targets[c.target])
		if sampled {
			size = sampleSize
		} else if c.tls == nil {
			// The last bytes are left to be copied, like the head.
			size, flags = int(min(c.remaining-sampleSize, discardSize)), unix.MSG_TRUNC
		}
	}
	n, errno := c.recv(w.buf[:min(size, limit)], flags)
	fault := ""
	switch {
	case errno == unix.EAGAIN:
		return 0
	case n == 0 && c.pending == 0:
		c.disconnect() // A server may close between requests.
	case errno != 0:
		fault = errno.Error()
	case n == 0:
		fault = cutShort
	case flags == unix.MSG_TRUNC:
		w.advance(c, n)
	default:
		fault = w.consume(c, w.buf[:n], sampled)
	}
	if fault != "" {
		w.fail(c, fault)
	} else if c.pending == 0 {
		w.wake(c)
	}
	return n
}

// sample reports whether to check the next piece of a body.
func (w *worker) sample(t *target) bool {
	w.samples++
	return t.Checked && !w.Upload && w.samples%sampleEvery == 0
}

// consume takes any mixture of heads and bodies, and returns the kind of fault in it.
func (w *worker) consume(c *client, data []byte, sampled bool) (fault string) {
	for len(data) > 0 {
		if c.pending == 0 {
			return wrongLength // The server sent more than it announced.
		}
		t := &w.targets[c.target]
		if !c.inBody {
			data, fault = w.startBody(c, t, data)
			if !c.inBody {
				return fault
			}
		}
		n := int(min(int64(len(data)), c.remaining))
		check := sampled || t.Checked && !w.Upload && (!c.answered || w.sample(t))
		if check && !t.seed.Matches(data[:n], c.offset) {
			return wrongContent
		}
		data = data[n:]
		if len(data) > 0 && c.pending == 1 {
			return wrongLength
		}
		w.advance(c, n)
	}
	return ""
}

// startBody reads as much of a head as data holds, and returns what follows it.
func (w *worker) startBody(c *client, t *target, data []byte) (rest []byte, fault string) {
	if w.Echo {
		c.inBody, c.offset, c.remaining = true, 0, t.Size
		return data, ""
	}
	if len(c.partial) > 0 {
		c.partial = append(c.partial, data...)
		data = c.partial
	}
	want := w.wantedStatus(t)
	if len(w.last.text) == 0 || w.last.want != want || !bytes.HasPrefix(data, w.last.text) {
		end := bytes.Index(data, []byte("\r\n\r\n"))
		if end < 0 {
			if len(data) > maxHead {
				return nil, malformed
			}
			c.partial = append(c.partial[:0], data...)
			return nil, ""
		}
		w.last.parse(data[:end+4], want)
	}
	c.partial = c.partial[:0]
	if w.last.fault != "" {
		return nil, w.last.fault
	}
	if c.unsentBody > 0 {
		return nil, earlyAnswer
	}
	if c.length >= 0 && w.last.length != c.length {
		return nil, wrongLength
	}
	c.inBody, c.offset, c.remaining, c.closing = true, c.start, w.last.length, w.last.closing
	return data[len(w.last.text):], ""
}

// countBytes counts a piece of a body.
func (w *worker) countBytes(c *client, n int) {
	if !c.answered && w.index == 0 {
		w.run.unanswered.tick()
	}
	c.answered = true
	if w.measuring() && !w.Upload {
		c.bytes += int64(n)
	}
}

func (w *worker) advance(c *client, n int) {
	w.countBytes(c, n)
	c.offset += int64(n)
	c.remaining -= int64(n)
	if c.remaining == 0 {
		w.complete(c)
	}
}
