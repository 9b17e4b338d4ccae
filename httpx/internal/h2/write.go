package h2

import (
	"encoding/binary"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

// writeFrame copies a frame to the output.
func (s *session) writeFrame(kind frameType, flags frameFlags, stream uint32, payload []byte) {
	d := s.driver
	d.scratch = appendHeader(d.scratch[:0], kind, flags, stream, len(payload))
	_, _ = s.conn.Write(d.scratch)
	_, _ = s.conn.Write(payload)
}

// writeNumber writes a frame whose payload is one number.
func (s *session) writeNumber(kind frameType, stream, number uint32) {
	var payload [4]byte
	binary.BigEndian.PutUint32(payload[:], number)
	s.writeFrame(kind, 0, stream, payload[:])
}

// writeReset also makes the session ignore the frames that the client sent before it saw the reset.
func (s *session) writeReset(stream uint32, code errorCode) {
	s.writeNumber(frameReset, stream, uint32(code))
	s.lastReset = max(s.lastReset, stream)
	s.budget.charge(1)
}

// writeInterim leaves out 101, which HTTP/2 does not have (RFC 9113 section 8.6).
func (st *stream) writeInterim(head *message.Head) {
	if head.Status != http.StatusSwitchingProtocols {
		st.writeHead(head, false)
	}
}

// writeHead writes a HEADERS frame, and any CONTINUATION frames that the head needs.
func (st *stream) writeHead(head *message.Head, endsStream bool) {
	s, d := st.session, st.session.driver
	d.block = s.encoder.encode(d.block[:0], head)
	kind, flags, rest := frameHeaders, frameFlags(0), d.block
	if endsStream {
		flags = flagEndStream
	}
	for ; len(rest) > maxPayload; kind, flags, rest = frameContinuation, 0, rest[maxPayload:] {
		s.writeFrame(kind, flags, st.id, rest[:maxPayload])
	}
	s.writeFrame(kind, flags|flagEndHeaders, st.id, rest)
	st.outputEnd, st.lastProgress = s.conn.Written(), s.loop.Now
}
