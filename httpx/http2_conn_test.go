package httpx_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// http2Window is how much of a response the server may send before the test reads it.
	http2Window = 256 << 10

	// These are the defaults of RFC 9113, and the number of streams that it advises servers to allow.
	http2DefaultWindow = 65535
	http2MaxPayload    = 16 << 10
	http2TableSize     = 4 << 10
	http2MaxStreams    = 100
)

// An http2Conn lets a test that writes and reads HTTP/1.1 speak HTTP/2. Each request that is written becomes
// a stream at once, so pipelined requests run side by side. The responses are read in the order of
// their requests. A test that stops reading leaves the stream's window closed.
type http2Conn struct {
	net.Conn
	scheme   string
	giveBack int // How much the test reads before a window is opened again.

	writeMu sync.Mutex // It guards the writing half of framer.
	framer  *http2.Framer

	requests requestWriter

	mu         sync.Mutex // It guards the fields below, and the streams.
	changed    *sync.Cond
	open       map[uint32]*http2Stream // The responses that have not ended.
	unread     []*http2Stream
	sendWindow int
	goingAway  bool
	err        error // Why no more frames will come.
	readBy     time.Time
}

type http2Stream struct {
	id         uint32
	method     string
	sendWindow int

	text      bytes.Buffer // The response as HTTP/1.1, as far as the test has not read it.
	answered  bool         // The final head has come.
	chunked   bool
	remaining int64 // What Content-Length still promises.
	uncounted int   // Bytes of DATA that have not been given back to the window.
	ended     bool
	err       error
}

func newHTTP2Conn(stream net.Conn, receiveBuffer int) *http2Conn {
	c := &http2Conn{
		Conn: stream, scheme: "http", giveBack: receiveBuffer / 2,
		open: make(map[uint32]*http2Stream), sendWindow: http2DefaultWindow,
	}
	c.changed = sync.NewCond(&c.mu)
	var frames io.Reader = bufio.NewReaderSize(stream, 2*http2MaxPayload)
	session, isTLS := stream.(*backgroundTLS)
	if isTLS {
		c.scheme, frames = "https", session.Conn
	}
	c.framer = http2.NewFramer(stream, frames)
	c.framer.SetMaxReadFrameSize(http2MaxPayload)
	c.framer.SetReuseFrames()
	c.framer.ReadMetaHeaders = hpack.NewDecoder(http2TableSize, nil)
	c.requests.init(c)

	// If these fail, so does the first read.
	var opening bytes.Buffer
	opening.WriteString(http2.ClientPreface)
	first := http2.NewFramer(&opening, nil)
	_ = first.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: http2Window})
	_ = first.WriteWindowUpdate(0, 1<<31-1-http2DefaultWindow) // No test reads this much from one connection.
	_, _ = opening.WriteTo(stream)

	go func() {
		var err error
		if isTLS {
			err = expectALPN(session)
		}
		for err == nil {
			err = c.receive()
		}
		c.update(func() { c.err = err })
	}()
	return c
}

func expectALPN(session *backgroundTLS) error {
	<-session.handshakeDone
	if err := session.Handshake(); err != nil {
		return err
	}
	if chosen := session.ConnectionState().NegotiatedProtocol; chosen != http2.NextProtoTLS {
		return fmt.Errorf("ALPN chose %q", chosen)
	}
	return nil
}

func (c *http2Conn) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

// await is called with mu held. It fails if the deadline or the connection's end comes first.
func (c *http2Conn) await(deadline time.Time, holds func() bool) error {
	if holds() {
		return nil
	}
	defer time.AfterFunc(time.Until(deadline), func() { c.update(func() {}) }).Stop()
	for !holds() {
		if c.err != nil {
			return c.err
		}
		if !time.Now().Before(deadline) {
			return os.ErrDeadlineExceeded
		}
		c.changed.Wait()
	}
	return nil
}

func (c *http2Conn) writeFrames(write func(*http2.Framer) error) error {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_ = c.SetWriteDeadline(time.Now().Add(waitTimeout))
	return write(c.framer)
}

// receive handles one frame. An answer that cannot be sent is no error, since frames may remain to be read.
func (c *http2Conn) receive() error {
	frame, err := c.framer.ReadFrame()
	if err != nil {
		return err
	}
	switch f := frame.(type) {
	case *http2.SettingsFrame:
		if !f.IsAck() {
			_ = c.writeFrames((*http2.Framer).WriteSettingsAck)
		}
	case *http2.PingFrame:
		_ = c.writeFrames(func(out *http2.Framer) error { return out.WritePing(true, f.Data) })
	case *http2.GoAwayFrame:
		if f.ErrCode != http2.ErrCodeNo {
			return fmt.Errorf("GOAWAY with %v: %s", f.ErrCode, f.DebugData())
		}
		c.update(func() { c.goingAway = true })
	default:
		c.update(func() { err = c.receiveOnStream(frame) })
	}
	return err
}

func (c *http2Conn) receiveOnStream(frame http2.Frame) (err error) {
	id := frame.Header().StreamID
	st := c.open[id]
	switch f := frame.(type) {
	case *http2.WindowUpdateFrame:
		if id == 0 {
			c.sendWindow += int(f.Increment)
		} else if st != nil {
			st.sendWindow += int(f.Increment)
		}
		return nil
	case *http2.RSTStreamFrame:
		if st != nil {
			st.receiveReset(f.ErrCode)
			delete(c.open, id)
		}
		return nil
	case *http2.MetaHeadersFrame:
		if st != nil {
			err = st.receiveHead(f, c.goingAway)
		}
	case *http2.DataFrame:
		if st != nil {
			err = st.receiveData(f.Data())
		}
	default:
		st = nil
	}
	if st == nil {
		return fmt.Errorf("unexpected %v", frame.Header())
	}
	if err == nil && frame.Header().Flags.Has(http2.FlagDataEndStream) { // HEADERS has the same flag.
		delete(c.open, id)
		return st.receiveEnd()
	}
	return err
}

func (c *http2Conn) Read(p []byte) (int, error) {
	n, id, increment, err := c.take(p)
	if increment > 0 {
		_ = c.writeFrames(func(out *http2.Framer) error { return out.WriteWindowUpdate(id, uint32(increment)) })
	}
	return n, err
}

// take reads from the oldest response, and returns by how much to open that stream's window.
func (c *http2Conn) take(p []byte) (n int, id uint32, increment int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.await(c.readBy, func() bool { return len(c.unread) > 0 && (c.unread[0].readable() > 0 || c.unread[0].err != nil) })
	if errors.Is(err, io.EOF) && len(c.unread) > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, 0, 0, err
	}
	st := c.unread[0]
	if st.readable() == 0 {
		return 0, 0, 0, st.err
	}
	n, _ = st.text.Read(p[:min(len(p), st.readable())])
	if st.ended && st.text.Len() == 0 {
		c.unread = c.unread[1:]
	}
	if taken := st.uncounted - st.text.Len(); taken >= c.giveBack && c.open[st.id] != nil {
		increment, st.uncounted = taken, st.uncounted-taken
	}
	return n, st.id, increment, nil
}

func (c *http2Conn) SetReadDeadline(at time.Time) error {
	c.update(func() { c.readBy = at })
	return nil
}

func (c *http2Conn) CloseWrite() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}
