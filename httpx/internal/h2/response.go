package h2

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/message"
)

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
