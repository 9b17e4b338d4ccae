package h2_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	defaultWindow = 65535
	openWindow    = 1 << 30
	maxPayload    = 16 << 10
)

// A client writes frames to a buffer, which it sends when it next reads. So frames that a test
// writes together arrive together. It opens no window and answers no ping unless the test does.
type client struct {
	*http2.Framer

	f       *fixture
	socket  net.Conn
	out     *bufio.Writer
	encoder *hpack.Encoder
	block   bytes.Buffer

	nextID  uint32
	streams map[uint32]*stream
	ended   []*stream // In the order of their ends.
	window  int       // How much DATA the server will take on all streams.

	pongs   int
	pings   [][8]byte
	goAways []goAway
}

type goAway struct {
	last uint32
	code http2.ErrCode
}

// A stream is what the client has received in answer to one request.
type stream struct {
	c  *client
	id uint32

	interim []string
	status  string
	fields  map[string]string
	body    []byte
	window  int // How much DATA the server will take.

	complete, wasReset bool
	code               http2.ErrCode
}

// connect sends nothing.
func (f *fixture) connect() *client {
	f.t.Helper()
	socket, err := net.Dial("tcp", f.address)
	f.must(err)
	f.t.Cleanup(func() { _ = socket.Close() })
	c := &client{f: f, socket: socket, nextID: 1, streams: map[uint32]*stream{}, window: defaultWindow}
	if f.cert != nil {
		c.socket = tls.Client(socket, f.cert.Client)
	}
	c.out, c.encoder = bufio.NewWriterSize(c.socket, 64<<10), hpack.NewEncoder(&c.block)
	c.Framer = http2.NewFramer(c.out, bufio.NewReader(c.socket))
	c.AllowIllegalWrites, c.ReadMetaHeaders = true, hpack.NewDecoder(4096, nil)
	c.SetMaxReadFrameSize(maxPayload)
	return c
}

// dial gives each stream a window, and never closes the connection's.
func (f *fixture) dial(window uint32) *client {
	c := f.dialNarrow(window)
	c.grant(0, openWindow)
	return c
}

// dialNarrow leaves the connection's window at its default.
func (f *fixture) dialNarrow(window uint32) *client {
	c := f.connect()
	_, _ = c.out.WriteString(http2.ClientPreface)
	c.setWindows(window)
	return c
}

func (c *client) setWindows(size uint32) {
	c.f.must(c.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: size}))
}

func (c *client) grant(id uint32, n int) { c.f.must(c.WriteWindowUpdate(id, uint32(n))) }

// encode takes fields in the form "name: value".
func (c *client) encode(fields ...string) []byte {
	c.block.Reset()
	for _, field := range fields {
		name, value, _ := strings.Cut(field, ": ")
		_ = c.encoder.WriteField(hpack.HeaderField{Name: name, Value: value})
	}
	return c.block.Bytes()
}

func requestFields(method, path string, more ...string) []string {
	return append([]string{":method: " + method, ":scheme: https", ":authority: test", ":path: " + path}, more...)
}

func (c *client) writeBlock(id uint32, block []byte, endsStream bool) {
	n := min(len(block), maxPayload)
	_ = c.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: block[:n], EndStream: endsStream, EndHeaders: n == len(block)})
	for block = block[n:]; len(block) > 0; block = block[n:] {
		n = min(len(block), maxPayload)
		_ = c.WriteContinuation(id, n == len(block), block[:n])
	}
}

func (c *client) newStream() *stream {
	s := &stream{c: c, id: c.nextID, window: defaultWindow}
	c.streams[s.id] = s
	c.nextID += 2
	return s
}

func (c *client) get(path string, fields ...string) *stream {
	s := c.newStream()
	c.writeBlock(s.id, c.encode(requestFields("GET", path, fields...)...), true)
	return s
}

// post leaves the stream open for a body.
func (c *client) post(path string, fields ...string) *stream {
	s := c.newStream()
	c.writeBlock(s.id, c.encode(requestFields("POST", path, fields...)...), false)
	return s
}

func atOnce(n int, open func(i int) *stream) []*stream {
	streams := make([]*stream, n)
	for i := range streams {
		streams[i] = open(i)
	}
	return streams
}

// read records the next frame. An error in writing is left for the read to show, after any GOAWAY.
func (c *client) read() error {
	_ = c.socket.SetDeadline(time.Now().Add(waitTimeout))
	_ = c.out.Flush()
	frame, err := c.ReadFrame()
	if err != nil {
		return err
	}
	switch frame := frame.(type) {
	case *http2.PingFrame:
		if frame.IsAck() {
			c.pongs++
		} else {
			c.pings = append(c.pings, frame.Data)
		}
	case *http2.GoAwayFrame:
		c.goAways = append(c.goAways, goAway{frame.LastStreamID, frame.ErrCode})
	case *http2.WindowUpdateFrame:
		if frame.StreamID == 0 {
			c.window += int(frame.Increment)
		}
	}
	if s := c.streams[frame.Header().StreamID]; s != nil {
		s.record(frame)
	}
	return nil
}

func (s *stream) record(frame http2.Frame) {
	switch frame := frame.(type) {
	case *http2.WindowUpdateFrame:
		s.window += int(frame.Increment)
		return
	case *http2.RSTStreamFrame:
		s.wasReset, s.code = true, frame.ErrCode
		return
	case *http2.DataFrame:
		s.body = append(s.body, frame.Data()...)
	case *http2.MetaHeadersFrame:
		if status := frame.PseudoValue("status"); status < "200" {
			s.interim = append(s.interim, status)
		} else {
			s.status, s.fields = status, map[string]string{}
			for _, field := range frame.RegularFields() {
				s.fields[field.Name] = field.Value
			}
		}
	}
	if s.complete || s.wasReset {
		s.c.f.t.Errorf("stream %d got %v after its end", s.id, frame.Header())
	}
	if frame.Header().Flags.Has(http2.FlagDataEndStream) {
		s.complete, s.c.ended = true, append(s.c.ended, s)
	}
}

func (c *client) until(what string, holds func() bool) {
	c.f.t.Helper()
	for !holds() {
		if err := c.read(); err != nil {
			c.f.t.Fatalf("waiting until %s: %v, after GOAWAY %v", what, err, c.goAways)
		}
	}
}

// roundTrip returns when the server has handled all earlier frames, and what it wrote at once has come.
// That takes two pings, since the server answers a ping before it runs the streams.
func (c *client) roundTrip() {
	c.f.t.Helper()
	for range 2 {
		want := c.pongs + 1
		c.f.must(c.WritePing(false, [8]byte{}))
		c.until("a ping is answered", func() bool { return c.pongs == want })
	}
}

func (c *client) expectUsable() {
	c.f.t.Helper()
	s := c.get("/ten")
	c.grant(s.id, len(ten))
	s.is("200", ten)
	if len(c.goAways) > 0 {
		c.f.t.Fatalf("got GOAWAY %v", c.goAways)
	}
}

// expectEnd reads until the server closes the connection, and checks all its GOAWAY frames.
func (c *client) expectEnd(want ...goAway) {
	c.f.t.Helper()
	var err error
	for err == nil {
		err = c.read()
	}
	if !errors.Is(err, io.EOF) || !slices.Equal(c.goAways, want) {
		c.f.t.Fatalf("the connection ended with %v after GOAWAY %v, want %v", err, c.goAways, want)
	}
	_ = c.socket.Close()
}

func (c *client) expectFailure(code http2.ErrCode) {
	c.f.t.Helper()
	c.until("GOAWAY comes", func() bool { return len(c.goAways) > 0 })
	if c.goAways[0].code != code {
		c.f.t.Fatalf("got GOAWAY %v, want %v", c.goAways[0], code)
	}
}

// send keeps to the server's windows.
func (s *stream) send(data string, end bool) {
	c := s.c
	c.f.t.Helper()
	for more := true; more; more = data != "" {
		c.until("a window opens", func() bool { return data == "" || min(s.window, c.window) > 0 })
		n := min(len(data), s.window, c.window, maxPayload)
		c.f.must(c.WriteData(s.id, end && n == len(data), []byte(data[:n])))
		data, s.window, c.window = data[n:], s.window-n, c.window-n
	}
}

func (s *stream) cancel() { _ = s.c.WriteRSTStream(s.id, http2.ErrCodeCancel) }

func (s *stream) head(status string) *stream {
	s.c.f.t.Helper()
	s.c.until("a head comes", func() bool { return s.status != "" || s.wasReset })
	if s.status != status {
		s.c.f.t.Fatalf("stream %d has status %q (reset: %v, %v), want %s", s.id, s.status, s.wasReset, s.code, status)
	}
	return s
}

func (s *stream) is(status, body string) *stream {
	s.c.f.t.Helper()
	s.head(status)
	s.c.until("a response ends", func() bool { return s.complete || s.wasReset })
	if !s.complete || string(s.body) != body {
		s.c.f.t.Fatalf("stream %d has %d bytes, %.40q (reset: %v, %v), want %d", s.id, len(s.body), s.body, s.wasReset, s.code, len(body))
	}
	return s
}

// awaitBytes waits for at least n bytes of the body.
func (s *stream) awaitBytes(n int) {
	s.c.f.t.Helper()
	s.c.until("more of a body comes", func() bool { return len(s.body) >= n })
}

// stopsAt checks that exactly n bytes of the body come.
func (s *stream) stopsAt(n int) {
	s.c.f.t.Helper()
	s.awaitBytes(n)
	s.c.roundTrip()
	if len(s.body) != n {
		s.c.f.t.Fatalf("stream %d has %d bytes, want %d", s.id, len(s.body), n)
	}
}

func (s *stream) expectReset(code http2.ErrCode) {
	s.c.f.t.Helper()
	s.c.until("a stream is reset", func() bool { return s.wasReset })
	if s.code != code {
		s.c.f.t.Fatalf("stream %d was reset with %v, want %v", s.id, s.code, code)
	}
}

func (s *stream) expectWaiting() {
	s.c.f.t.Helper()
	s.c.roundTrip()
	if s.status != "" || s.wasReset {
		s.c.f.t.Fatalf("stream %d did not wait: status %q, reset: %v", s.id, s.status, s.wasReset)
	}
}
