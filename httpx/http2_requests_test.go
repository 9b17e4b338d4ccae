package httpx_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// A requestWriter turns HTTP/1.1 requests into frames. It checks nothing that the server should:
// methods, targets and values go byte for byte, and only names change, to lower case.
type requestWriter struct {
	conn    *http2Conn
	encoder *hpack.Encoder
	block   bytes.Buffer
	nextID  uint32

	input     string // It has been written, and is not yet a whole head or line.
	expects   requestPart
	stream    *http2Stream // The latest one.
	remaining int          // Of the body or the chunk.
}

type requestPart int

const (
	requestHead requestPart = iota
	sizedBody
	chunkSize
	chunkData
	chunkEnd
	trailers
)

func (w *requestWriter) init(c *http2Conn) {
	w.conn, w.encoder, w.nextID = c, hpack.NewEncoder(&w.block), 1
}

func (c *http2Conn) Write(p []byte) (int, error) {
	w := &c.requests
	w.input += string(p)
	for before := 0; w.input != "" && len(w.input) != before; {
		before = len(w.input)
		if err := w.step(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// skipBody leaves the latest request unfinished, so that another can be written.
func (c *http2Conn) skipBody() { c.requests.input, c.requests.expects = "", requestHead }

// cut takes the input up to end, if that has been written.
func (w *requestWriter) cut(end string) (string, bool) {
	text, rest, found := strings.Cut(w.input, end)
	if found {
		w.input = rest
	}
	return text, found
}

// step sends the next part of the input, if it is complete.
func (w *requestWriter) step() error {
	switch w.expects {
	case requestHead:
		if text, found := w.cut("\r\n\r\n"); found {
			return w.sendHead(strings.Split(strings.TrimPrefix(text, "\r\n"), "\r\n"))
		}
	case sizedBody, chunkData:
		return w.sendData()
	case chunkSize:
		if line, found := w.cut("\r\n"); found {
			digits, _, _ := strings.Cut(line, ";")
			size, err := strconv.ParseInt(digits, 16, 0)
			w.remaining, w.expects = int(size), chunkData
			if size == 0 {
				w.input, w.expects = "\r\n"+w.input, trailers
				return w.step()
			}
			return err
		}
	case chunkEnd:
		if _, found := w.cut("\r\n"); found {
			w.expects = chunkSize
		}
	case trailers:
		if text, found := w.cut("\r\n\r\n"); found {
			w.expects = requestHead
			if text == "" {
				return w.conn.writeFrames(func(out *http2.Framer) error { return out.WriteData(w.stream.id, true, nil) })
			}
			return w.sendFields(splitFields(strings.Split(text, "\r\n")[1:]), true)
		}
	}
	return nil
}

func splitFields(lines []string) (fields []hpack.HeaderField) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		fields = append(fields, hpack.HeaderField{Name: strings.ToLower(name), Value: strings.Trim(value, " \t")})
	}
	return fields
}

func (w *requestWriter) sendHead(lines []string) error {
	if strings.HasSuffix(lines[0], " HTTP/1.0") {
		return fmt.Errorf("HTTP/2 cannot express %q", lines[0])
	}
	method, target, _ := strings.Cut(lines[0], " ")
	target, _, _ = strings.Cut(target, " HTTP/1.")
	var authority string
	var fields []hpack.HeaderField
	for _, field := range splitFields(lines[1:]) {
		switch field.Name {
		case "host":
			authority = field.Value
			continue
		case "transfer-encoding":
			w.expects = chunkSize
			continue
		case "content-length":
			w.remaining, _ = strconv.Atoi(field.Value)
			if w.remaining > 0 {
				w.expects = sizedBody
			}
		}
		fields = append(fields, field)
	}
	if scheme, rest, found := strings.Cut(target, "://"); found && strings.EqualFold(scheme, "http") {
		authority, target, _ = strings.Cut(rest, "/")
		target = "/" + target
	}
	if err := w.openStream(method); err != nil {
		return err
	}
	return w.sendFields(append([]hpack.HeaderField{
		{Name: ":method", Value: method}, {Name: ":scheme", Value: w.conn.scheme},
		{Name: ":authority", Value: authority}, {Name: ":path", Value: target},
	}, fields...), w.expects == requestHead)
}

func (w *requestWriter) openStream(method string) error {
	c := w.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.await(time.Now().Add(waitTimeout), func() bool { return len(c.open) < http2MaxStreams }); err != nil {
		return err
	}
	w.stream = &http2Stream{id: w.nextID, method: method, sendWindow: http2DefaultWindow}
	w.nextID += 2
	c.open[w.stream.id], c.unread = w.stream, append(c.unread, w.stream)
	return nil
}

func (w *requestWriter) sendFields(fields []hpack.HeaderField, endsStream bool) error {
	w.block.Reset()
	for _, field := range fields {
		_ = w.encoder.WriteField(field) // A bytes.Buffer never fails.
	}
	return w.conn.writeFrames(func(out *http2.Framer) error {
		fragment := w.block.Next(http2MaxPayload)
		err := out.WriteHeaders(http2.HeadersFrameParam{
			StreamID: w.stream.id, BlockFragment: fragment, EndStream: endsStream, EndHeaders: w.block.Len() == 0,
		})
		for err == nil && w.block.Len() > 0 {
			fragment = w.block.Next(http2MaxPayload)
			err = out.WriteContinuation(w.stream.id, w.block.Len() == 0, fragment)
		}
		return err
	})
}

// sendData sends one frame. If the windows are closed and the response has ended, it drops the bytes instead.
func (w *requestWriter) sendData() error {
	c, st := w.conn, w.stream
	n := min(len(w.input), w.remaining, http2MaxPayload)
	c.mu.Lock()
	err := c.await(time.Now().Add(waitTimeout), func() bool { return min(c.sendWindow, st.sendWindow) > 0 || c.open[st.id] == nil })
	window := min(c.sendWindow, st.sendWindow)
	if window > 0 {
		n = min(n, window)
		c.sendWindow -= n
		st.sendWindow -= n
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	data := w.input[:n]
	w.input, w.remaining = w.input[n:], w.remaining-n
	switch {
	case w.remaining == 0 && w.expects == chunkData:
		w.expects = chunkEnd
	case w.remaining == 0:
		w.expects = requestHead
	}
	if window == 0 {
		return nil
	}
	return c.writeFrames(func(out *http2.Framer) error { return out.WriteData(st.id, w.expects == requestHead, []byte(data)) })
}
