package load

import (
	"encoding/binary"
	"fmt"
	"math"

	"golang.org/x/net/http2/hpack"
)

// The sizes and numbers in this file are those of RFC 9113.
const (
	preface          = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	frameHeaderSize  = 9
	maxFrameSize     = 16 << 10 // This is the default, which browsers keep too.
	defaultTableSize = 4096
	defaultWindow    = 65535
	maxStreamID      = 1<<31 - 1
)

type frameType byte

const (
	dataFrame         frameType = 0
	headersFrame      frameType = 1
	resetFrame        frameType = 3
	settingsFrame     frameType = 4
	pushPromiseFrame  frameType = 5
	pingFrame         frameType = 6
	goAwayFrame       frameType = 7
	windowUpdateFrame frameType = 8
	continuationFrame frameType = 9
)

const (
	flagAck        = 0x01
	flagEndStream  = 0x01
	flagEndHeaders = 0x04
	flagPadded     = 0x08
	flagPriority   = 0x20
)

const (
	settingTableSize  = 1
	settingEnablePush = 2
	settingMaxStreams = 3
	settingWindow     = 4
	settingSize       = 6
)

type frame struct {
	kind     frameType
	flags    byte
	streamID uint32
	payload  []byte
}

// content returns the payload of DATA or HEADERS without its padding and priority.
func (f frame) content() (content []byte, ok bool) {
	start, end := 0, len(f.payload)
	if f.flags&flagPadded != 0 {
		if end == 0 {
			return nil, false
		}
		start, end = 1, end-int(f.payload[0])
	}
	if f.kind == headersFrame && f.flags&flagPriority != 0 {
		start += 5
	}
	if start > end {
		return nil, false
	}
	return f.payload[start:end], true
}

func (h *http2Conn) writeFrame(f frame) {
	header := binary.BigEndian.AppendUint32(h.output.AvailableBuffer(), uint32(len(f.payload))<<8|uint32(f.kind))
	h.output.Write(binary.BigEndian.AppendUint32(append(header, f.flags), f.streamID))
	h.output.Write(f.payload)
}

func (h *http2Conn) writePreface() {
	h.output.WriteString(preface)
	settings := binary.BigEndian.AppendUint32([]byte{0, settingEnablePush, 0, 0, 0, 0, 0, settingWindow}, window)
	h.writeFrame(frame{kind: settingsFrame, payload: settings})
	h.writeWindowUpdate(0, window-defaultWindow)
}

func (h *http2Conn) writeWindowUpdate(streamID uint32, n int) {
	h.writeFrame(frame{kind: windowUpdateFrame, streamID: streamID, payload: binary.BigEndian.AppendUint32(nil, uint32(n))})
}

// writeRequest keeps the path out of HPACK's table. A server then decodes it for each request, as it
// must for a client that asks for different files.
func (h *http2Conn) writeRequest(streamID uint32, host, path string) {
	h.block.Reset()
	for _, field := range [...]hpack.HeaderField{
		{Name: ":method", Value: "GET"}, {Name: ":scheme", Value: "https"},
		{Name: ":authority", Value: host}, {Name: ":path", Value: path, Sensitive: true},
	} {
		_ = h.encoder.WriteField(field) // Writing to a bytes.Buffer cannot fail.
	}
	h.writeFrame(frame{headersFrame, flagEndStream | flagEndHeaders, streamID, h.block.Bytes()})
}

// useWindow adds n to what is used of a window, and refills the window once that is half of it.
func (h *http2Conn) useWindow(streamID uint32, used *int, n int) {
	*used += n
	if *used >= window/2 {
		h.writeWindowUpdate(streamID, *used)
		*used = 0
	}
}

// consumeFrames handles every whole frame of the input, and returns the kind of the first fault.
func (w *worker) consumeFrames(c *client) (fault string) {
	h := c.http2
	rest := h.input[h.parsed:]
	for len(rest) >= frameHeaderSize {
		end := frameHeaderSize + int(binary.BigEndian.Uint32(rest)>>8)
		if end > frameHeaderSize+maxFrameSize {
			return malformed
		}
		if end > len(rest) {
			break
		}
		f := frame{frameType(rest[3]), rest[4], binary.BigEndian.Uint32(rest[5:]) & maxStreamID, rest[frameHeaderSize:end]}
		if fault := w.consumeFrame(c, f); fault != "" {
			return fault
		}
		rest = rest[end:]
	}
	h.parsed = len(h.input) - len(rest)
	if len(rest) == 0 || h.parsed+frameHeaderSize+maxFrameSize > cap(h.input) {
		h.input, h.parsed = append(h.input[:0], rest...), 0
	}
	return ""
}

// consumeFrame ignores WINDOW_UPDATE, since no request has a body, and frames of unknown types.
func (w *worker) consumeFrame(c *client, f frame) (fault string) {
	h := c.http2
	if inHead := h.head.streamID != 0; inHead != (f.kind == continuationFrame) || inHead && f.streamID != h.head.streamID {
		return malformed
	}
	switch f.kind {
	case dataFrame:
		return w.consumeData(c, f)
	case headersFrame:
		block, ok := f.content()
		if !ok || f.streamID == 0 {
			return malformed
		}
		h.head = http2Head{streamID: f.streamID, endsStream: f.flags&flagEndStream != 0, length: -1}
		return w.consumeFields(c, block, f.flags&flagEndHeaders != 0)
	case continuationFrame:
		return w.consumeFields(c, f.payload, f.flags&flagEndHeaders != 0)
	case settingsFrame:
		return h.consumeSettings(f)
	case pingFrame:
		if f.flags&flagAck == 0 {
			h.writeFrame(frame{kind: pingFrame, flags: flagAck, payload: f.payload})
		}
	case resetFrame:
		if len(f.payload) != 4 {
			return malformed
		}
		if c.findStream(f.streamID) != nil {
			return fmt.Sprintf("%s with code %d", streamReset, binary.BigEndian.Uint32(f.payload))
		}
	case goAwayFrame:
		return c.consumeGoAway(f)
	case pushPromiseFrame:
		return malformed
	}
	return ""
}

func (w *worker) consumeData(c *client, f frame) (fault string) {
	h, s := c.http2, c.findStream(f.streamID)
	data, ok := f.content()
	if !ok || s == nil || !s.inBody {
		return malformed
	}
	last := f.flags&flagEndStream != 0
	h.useWindow(0, &h.windowUsed, len(f.payload))
	if !last {
		h.useWindow(s.id, &s.windowUsed, len(f.payload))
	}
	return w.consumeStreamBody(c, s, data, last)
}

func (w *worker) consumeFields(c *client, block []byte, last bool) (fault string) {
	h := c.http2
	if _, err := h.decoder.Write(block); err != nil || last && h.decoder.Close() != nil {
		return malformed
	}
	if !last {
		return ""
	}
	head := h.head
	h.head.streamID = 0
	return w.startStreamBody(c, head)
}

func (h *http2Conn) consumeSettings(f frame) (fault string) {
	if len(f.payload)%settingSize != 0 {
		return malformed
	}
	if f.flags&flagAck != 0 {
		return ""
	}
	if !h.gotSettings {
		h.gotSettings, h.maxOpen = true, math.MaxInt
	}
	for p := f.payload; len(p) > 0; p = p[settingSize:] {
		switch value := binary.BigEndian.Uint32(p[2:]); binary.BigEndian.Uint16(p) {
		case settingTableSize:
			h.encoder.SetMaxDynamicTableSize(value)
		case settingMaxStreams:
			h.maxOpen = int(value)
		}
	}
	h.writeFrame(frame{kind: settingsFrame, flags: flagAck})
	return ""
}

// consumeGoAway leaves the requests that the server will not answer to the next connection.
func (c *client) consumeGoAway(f frame) (fault string) {
	if len(f.payload) < 8 {
		return malformed
	}
	if code := binary.BigEndian.Uint32(f.payload[4:]); code != 0 {
		return fmt.Sprintf("%s with code %d", goAway, code)
	}
	h, lastID := c.http2, binary.BigEndian.Uint32(f.payload)&maxStreamID
	h.draining = true
	for h.open > 0 && c.streams[h.open-1].id > lastID {
		h.open--
	}
	return ""
}
