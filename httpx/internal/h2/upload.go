package h2

import (
	"io"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

const (
	// connectionWindow is given back as DATA arrives, so a stream that is not being read never holds up another.
	connectionWindow = 8 << 20

	// A stream whose handler reads gets a wideWindow, so that a distant client can fill its link.
	// A loop has at most maxWideWindows at once.
	wideWindow     = 1 << 20
	maxWideWindows = 32
)

// An upload is the state of a request's body.
type upload struct {
	expected int64 // What Content-Length still promises, or -1.
	window   int   // How much more the client may send.
	consumed int   // Bytes that have not been given back to the window.
	wide     bool

	buffered []byte // It has arrived, and from taken on it has not been passed on.
	taken    int

	ended     bool // The client has ended the stream.
	delivered bool // The handler has been told so.
	unwanted  bool // Nothing will read the body.
}

func (u *upload) begin(r *parse.Request, refusal int) {
	*u = upload{expected: r.ContentLength, window: defaultWindow}
	if r.Chunked || refusal != 0 {
		u.expected = -1
	}
}

func (s *session) handleData(f *frame) *connectionError {
	st, err := s.find(f.stream)
	if err != nil {
		return err
	}
	s.received += f.length
	if s.received >= connectionWindow/2 {
		s.writeNumber(frameWindowUpdate, 0, uint32(s.received))
		s.received = 0
	}
	switch {
	case st == nil && f.stream > s.lastReset:
		s.writeReset(f.stream, streamClosed)
	case st == nil:
		s.budget.charge(1)
	default:
		st.receiveData(f)
	}
	return nil
}

func (st *stream) receiveData(f *frame) {
	s, u, data := st.session, &st.upload, f.payload
	switch {
	case u.ended:
		st.reset(streamClosed)
		return
	case f.length > u.window:
		st.reset(flowControlError)
		return
	case u.expected >= 0 && int64(len(data)) > u.expected:
		st.reset(protocolError)
		return
	case len(data) > 0 && !u.unwanted && !u.wide && s.holdsTooMuch():
		st.reset(enhanceYourCalm)
		return
	case len(data) == 0 && !f.has(flagEndStream):
		s.budget.charge(1)
	}
	u.window -= f.length
	u.consumed += f.length - len(data)
	if u.expected > 0 {
		u.expected -= int64(len(data))
	}
	if len(data) > 0 && !u.unwanted {
		st.lastProgress = s.loop.Now
		st.store(data)
	}
	st.ready = true
	if f.has(flagEndStream) {
		st.endUpload()
	}
}

// store passes data to the handler, and keeps what the handler has no room for.
func (st *stream) store(data []byte) {
	u := &st.upload
	if u.buffered == nil {
		data = data[st.feed(data):]
	}
	if len(data) == 0 {
		return
	}
	if len(u.buffered)+len(data) > cap(u.buffered) {
		u.buffered, u.taken = u.buffered[:copy(u.buffered, u.buffered[u.taken:])], 0
	}
	u.buffered = st.session.loop.Buffers.Append(u.buffered, data)
	st.updateCharge()
}

// feed returns how much of data the handler has taken.
func (st *stream) feed(data []byte) int {
	n := 0
	for n < len(data) {
		part := min(len(data)-n, st.response.BodyRoom())
		if part == 0 {
			break
		}
		st.response.FeedBody(data[n:][:part])
		n += part
	}
	if n > 0 {
		st.upload.consumed += n
		st.lastProgress = st.session.loop.Now
		if n >= usefulData && !st.session.full() { // A client that does not read its output earns no budget.
			st.session.budget.add(1)
		}
	}
	return n
}

func (st *stream) endUpload() {
	st.upload.ended, st.ready = true, true
	if st.upload.expected > 0 {
		st.reset(protocolError) // The body is shorter than its Content-Length (section 8.1.1).
	}
}

// feedUpload passes on what is buffered, and opens the window again. It reports whether it has ended the handler's input.
func (st *stream) feedUpload() (ended bool) {
	u := &st.upload
	if u.delivered || !st.request.HasBody() || !st.response.MayReadBody() {
		return false
	}
	if u.buffered != nil {
		u.taken += st.feed(u.buffered[u.taken:])
		if u.taken == len(u.buffered) {
			st.dropBuffered()
		}
	}
	switch {
	case u.ended && u.buffered == nil:
		u.delivered = true
		st.response.EndBody(io.EOF)
		return true
	case !u.ended && u.consumed >= st.windowStep():
		st.reopenWindow()
	}
	return false
}

// windowStep returns the least that a WINDOW_UPDATE gives back. Each costs a send, so a body that goes to a file gets few.
func (st *stream) windowStep() int {
	if st.upload.wide && st.response.Receiver() != nil {
		return wideWindow / 8
	}
	return defaultWindow / 2
}

func (st *stream) reopenWindow() {
	u, d := &st.upload, st.session.driver
	if !u.wide && d.wideWindows < maxWideWindows {
		u.wide = true
		u.consumed += wideWindow - defaultWindow
		d.wideWindows++
	}
	st.session.writeNumber(frameWindowUpdate, st.id, uint32(u.consumed))
	u.window += u.consumed
	u.consumed = 0
}

func (st *stream) dropBuffered() {
	u := &st.upload
	if u.buffered != nil {
		st.session.loop.Buffers.Put(u.buffered)
		u.buffered, u.taken = nil, 0
		st.updateCharge()
	}
}

// discardUpload drops the request's body, and all that still arrives of it.
func (st *stream) discardUpload() {
	u := &st.upload
	u.unwanted = true
	if r := st.response.Receiver(); r != nil {
		r.Salvage(u.buffered[u.taken:])
	}
	st.dropBuffered()
	if u.wide {
		u.wide = false
		st.session.driver.wideWindows--
	}
}
