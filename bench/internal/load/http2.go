package load

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http2/hpack"
	"golang.org/x/sys/unix"
)

const (
	// window is the flow-control window of a connection and of each stream. It is refilled when half
	// is used, and half is as much as a socket buffers, so a server waits only for TCP.
	window = 64 << 20
	// inputSize holds several frames, so that an incomplete one is seldom moved.
	inputSize = 4 * (frameHeaderSize + maxFrameSize)
)

// A stream is one of the requests that an HTTP/2 client makes at the same time. When the response is
// complete, the stream is used again for the next request.
type stream struct {
	id     uint32
	target int
	due    time.Duration

	inBody            bool
	offset, remaining int64
	windowUsed        int
}

// An http2Conn is the state of a client's current connection.
type http2Conn struct {
	input  []byte       // It ends with the last byte received.
	parsed int          // So much of input has been handled.
	output bytes.Buffer // The frames to send at the end of the client's turn.

	block   bytes.Buffer   // The fields of one request.
	encoder *hpack.Encoder // It writes to block.
	decoder *hpack.Decoder
	head    http2Head

	nextID     uint32
	open       int // The client's first so many streams are open, in the order of their IDs.
	maxOpen    int // It is zero until the server's settings have arrived.
	windowUsed int

	gotSettings bool
	served      bool // A response has been received completely.
	draining    bool // No more streams may be opened.
}

// An http2Head is what has been decoded of a response's fields.
type http2Head struct {
	streamID   uint32 // It is zero between heads.
	endsStream bool
	status     string
	length     int64
}

func (h *http2Head) addField(f hpack.HeaderField) {
	switch f.Name {
	case ":status":
		h.status = f.Value
	case "content-length":
		if n, err := strconv.ParseInt(f.Value, 10, 64); err == nil {
			h.length = n
		}
	}
}

// newStreams spreads the targets evenly over the streams of all the group's clients.
func (w *worker) newStreams(c *client) (streams []*stream) {
	for i := range w.Streams {
		streams = append(streams, &stream{target: (c.id*w.Streams + i) * len(w.targets) / (w.Clients * w.Streams), due: c.due})
	}
	return streams
}

// startHTTP2 sends the preface on a new connection. Requests wait for the server's settings, since
// it may allow fewer streams than the client has.
func (w *worker) startHTTP2(c *client) {
	if c.tls.session.ConnectionState().NegotiatedProtocol != "h2" {
		w.fail(c, noHTTP2)
		return
	}
	h := &http2Conn{input: make([]byte, 0, inputSize), nextID: 1}
	h.encoder, h.decoder = hpack.NewEncoder(&h.block), hpack.NewDecoder(defaultTableSize, h.head.addField)
	h.decoder.SetMaxStringLength(maxHead)
	h.writePreface()
	c.http2 = h
	w.sendFrames(c)
}

// sendFrames opens as many of the waiting streams as the server allows, and sends all output at once.
func (w *worker) sendFrames(c *client) {
	h := c.http2
	for ; !h.draining && h.open < min(len(c.streams), h.maxOpen); h.open++ {
		s := c.streams[h.open]
		*s = stream{id: h.nextID, target: s.target, due: s.due}
		h.writeRequest(s.id, w.run.plan.Host, w.targets[s.target].Path)
		h.nextID += 2
		h.draining = h.nextID > maxStreamID
	}
	if h.output.Len() > 0 {
		c.unsent = h.output.Next(h.output.Len())
		w.flush(c)
	}
}

// receiveFrames is one turn of a client whose socket is readable.
func (w *worker) receiveFrames(c *client) {
	h := c.http2
	c.tls.budget = tlsTurn
	for {
		n, errno := c.recv(h.input[len(h.input):cap(h.input)], 0)
		var fault string
		switch {
		case errno == unix.EAGAIN:
			w.sendFrames(c)
			return
		case errno != 0:
			fault = errno.Error()
		case n == 0:
			fault = cutShort
		default:
			h.input = h.input[:len(h.input)+n]
			fault = w.consumeFrames(c)
		}
		switch {
		case fault != "":
			w.fail(c, fault)
		case len(c.streams) == 0:
			c.served = true
			c.disconnect()
			w.leave(c)
		case h.draining && h.open == 0 && !h.served:
			w.fail(c, cutShort)
		case h.draining && h.open == 0:
			c.disconnect()
			w.wake(c)
		default:
			continue
		}
		return
	}
}

// findStream returns the open stream with an ID, or nil.
func (c *client) findStream(id uint32) *stream {
	for _, s := range c.streams[:c.http2.open] {
		if s.id == id {
			return s
		}
	}
	return nil
}

// startStreamBody checks a complete head, and returns the kind of fault in it.
func (w *worker) startStreamBody(c *client, head http2Head) (fault string) {
	s := c.findStream(head.streamID)
	switch {
	case s == nil || s.inBody:
		return malformed
	case head.status != "200":
		return wrongStatus + " " + strconv.Quote(head.status)
	case head.length < 0:
		return noLength
	}
	if size := w.targets[s.target].Size; size >= 0 && head.length != size {
		return wrongLength
	}
	s.inBody, s.remaining = true, head.length
	return w.consumeStreamBody(c, s, nil, head.endsStream)
}

// consumeStreamBody takes the next piece of a body, and returns the kind of fault in it.
func (w *worker) consumeStreamBody(c *client, s *stream, data []byte, last bool) (fault string) {
	t, n := &w.targets[s.target], int64(len(data))
	if n > s.remaining || last && n < s.remaining {
		return wrongLength
	}
	if n > 0 && t.Checked && (!c.answered || w.sample(t)) && !t.seed.Matches(data, s.offset) {
		return wrongContent
	}
	if n > 0 || last {
		w.countBytes(c, len(data))
	}
	s.offset += n
	s.remaining -= n
	if last {
		w.completeStream(c, s)
	}
	return ""
}

// completeStream counts a whole response, and queues the stream's next request behind those that wait.
func (w *worker) completeStream(c *client, s *stream) {
	now := w.run.now()
	if w.measuring() {
		w.responses++
		w.latency.Record(now - s.due)
	}
	i := slices.Index(c.streams, s)
	c.streams = slices.Delete(c.streams, i, i+1)
	c.http2.open--
	c.http2.served = true
	if !w.Once {
		s.target, s.due = (s.target+1)%len(w.targets), now
		c.streams = append(c.streams, s)
	}
}
