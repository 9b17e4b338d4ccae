package h2

import "net/http"

const (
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

// hugeHead returns the size of a head beyond which the connection ends.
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
