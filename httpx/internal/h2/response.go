package h2

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http2/hpack"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// An encoder writes a connection's field blocks.
type encoder struct {
	hpack *hpack.Encoder
	block bytes.Buffer
}

func (e *encoder) init() { e.hpack = hpack.NewEncoder(&e.block) }

func (e *encoder) limitTable(size uint32) { e.hpack.SetMaxDynamicTableSize(size) }

func (e *encoder) encode(dst []byte, head *message.Head) []byte {
	e.block.Reset()
	_ = e.hpack.WriteField(hpack.HeaderField{Name: ":status", Value: strconv.Itoa(head.Status)})
	for i := range head.Fields.Len() {
		name, value := head.Fields.At(i)
		if name = strings.ToLower(name); !parse.IsConnectionField(name) {
			_ = e.hpack.WriteField(hpack.HeaderField{Name: name, Value: string(value)})
		}
	}
	if head.Length >= 0 {
		_ = e.hpack.WriteField(hpack.HeaderField{Name: "content-length", Value: strconv.FormatInt(head.Length, 10)})
	}
	return append(dst, e.block.Bytes()...)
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
