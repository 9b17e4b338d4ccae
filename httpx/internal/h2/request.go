package h2

import (
	"net/http"

	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

const (
	// tableSize is the default size of HPACK's dynamic tables, which this server keeps.
	tableSize = 4 << 10

	// A head that is too large gets 431. The connection ends instead if the head is more than
	// excessFactor times too large and above minExcess, either encoded or decoded.
	excessFactor = 2
	minExcess    = 64 << 10

	// A head that is too large costs this much of the budget.
	largeHeadCharge = 50
)

var (
	errCompression  = &connectionError{compressionError, "a field block cannot be decoded"}
	errHugeHead     = &connectionError{enhanceYourCalm, "a field block is far too large"}
	errStreamID     = &connectionError{protocolError, "a client's stream must have an odd id"}
	errClosedStream = &connectionError{protocolError, "a field block names a stream that is closed or was skipped"}
)

// A decoder reads a connection's field blocks.
type decoder struct {
	hpack *hpack.Decoder

	// These hold a block that waits for CONTINUATION frames.
	start   frame // Its HEADERS frame. The stream is zero if there is none.
	partial []byte
}

func (d *decoder) init(fields *parse.FieldList) {
	d.hpack = hpack.NewDecoder(tableSize, func(f hpack.HeaderField) { fields.Add(f.Name, f.Value) })
}

// decode passes a first table size on as a block of its own. A block may begin with two sizes
// (RFC 7541 section 4.2), and hpack takes only one.
func (d *decoder) decode(block []byte) bool {
	n := sizeUpdateLength(block)
	return (n == 0 || d.decodeWhole(block[:n])) && d.decodeWhole(block[n:])
}

func (d *decoder) decodeWhole(block []byte) bool {
	_, err := d.hpack.Write(block)
	return err == nil && d.hpack.Close() == nil
}

// sizeUpdateLength returns the length of the table size update that begins a block, or zero if no whole one does.
func sizeUpdateLength(block []byte) int {
	const numberBits = 1<<5 - 1
	switch {
	case len(block) == 0 || block[0]&^numberBits != tableSizeUpdate:
		return 0
	case block[0]&numberBits < numberBits:
		return 1
	}
	for i := 1; i < len(block); i++ {
		if block[i] < 0x80 {
			return i + 1
		}
	}
	return 0
}

func (d *Driver) hugeHead() int { return max(excessFactor*d.config.MaxHead, minExcess) }

// handleFragment handles a HEADERS or CONTINUATION frame.
func (s *session) handleFragment(f *frame) *connectionError {
	d := &s.decoder
	if f.kind == frameHeaders {
		if f.has(flagEndHeaders) {
			return s.handleBlock(f, f.payload)
		}
		d.start, d.start.payload = *f, nil
	} else if f.length < usefulData {
		s.budget.charge(1)
	}
	if len(d.partial)+len(f.payload) > s.driver.hugeHead() {
		return errHugeHead
	}
	d.partial = s.loop.Buffers.Append(d.partial, f.payload)
	if !f.has(flagEndHeaders) {
		return nil
	}
	start, block := d.start, d.partial
	d.start, d.partial = frame{}, nil
	defer s.loop.Buffers.Put(block)
	return s.handleBlock(&start, block)
}

// handleBlock handles a head or trailers. Even a block that is ignored must be decoded, since it may change the table.
func (s *session) handleBlock(f *frame, block []byte) *connectionError {
	d := s.driver
	d.fields.Reset(d.config.MaxHead)
	switch decoded := s.decoder.decode(block); {
	case !decoded:
		return errCompression
	case d.fields.Size() > d.hugeHead():
		return errHugeHead
	case f.stream%2 == 0:
		return errStreamID
	case d.fields.TooLarge():
		s.budget.charge(largeHeadCharge)
	}
	if f.stream <= s.lastID {
		return s.handleTrailers(f)
	}
	s.lastID = f.stream
	switch {
	case s.shutdown.step == finishing: // The client knows from GOAWAY that it can ask again elsewhere.
		s.lastReset = f.stream
		s.budget.charge(1)
	case f.dependsOnItself || d.fields.Malformed():
		s.writeReset(f.stream, protocolError)
	case s.streams.Len() >= maxStreams || s.holdsTooMuch():
		s.writeReset(f.stream, refusedStream)
	default:
		s.openStream(f)
	}
	return nil
}

// handleTrailers drops the fields, as HTTP/1.1 does.
func (s *session) handleTrailers(f *frame) *connectionError {
	switch st, _ := s.find(f.stream); {
	case st == nil && f.stream > s.lastReset:
		return errClosedStream
	case st == nil:
		s.budget.charge(1)
	case st.upload.ended:
		st.reset(streamClosed)
	case !f.has(flagEndStream) || !s.driver.fields.ValidAsTrailers():
		st.reset(protocolError)
	default:
		st.endUpload()
	}
	return nil
}

// openStream begins an exchange with the driver's fields.
func (s *session) openStream(f *frame) {
	st, fields := s.newStream(f.stream), &s.driver.fields
	var refusal int
	st.head, refusal = fields.Assemble(&st.request, st.head[:0], !f.has(flagEndStream))
	st.urgency = s.firstUrgency(f.stream, fields.Priority())
	st.upload.begin(&st.request, refusal)
	if s.conn.Surplus() {
		refusal = http.StatusServiceUnavailable
		s.announceShutdown()
	}
	st.response.Begin(s.driver.responder, st, &st.request, refusal)
	st.updateCharge()
	if f.has(flagEndStream) {
		st.endUpload()
	}
}
