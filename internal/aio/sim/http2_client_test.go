package sim_test

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	frameHeaderSize = 9
	defaultWindow   = 1<<16 - 1
	maxStreams      = 100
)

// An h2Client sends requests on one connection, and fails the run on any frame that breaks the protocol.
type h2Client struct {
	*run
	peer         *peer
	behaviour    string
	pace         time.Duration
	socketBuffer int
	readSize     int
	reading      bool
	end          error

	framer     *http2.Framer
	encoder    *hpack.Encoder
	in, out    bytes.Buffer
	block      bytes.Buffer
	tableSize  uint32
	flushing   bool
	halfClosed bool

	streams     []*h2Stream // In the order in which they are opened.
	opened      int
	maxOpen     int // The most responses that may be under way at once, for each client.
	concurrency int // How many streams it keeps open.
	isProxy     bool

	window         window
	initialWindows []int // What the client chooses from.
	initialWindow  int   // The latest that the client has sent.
	ackedWindow    int   // The latest that the server has acknowledged.
	unacked        []int // Those between the two.

	gotSettings bool
	goneAway    bool
	goneAwayAt  time.Duration
	lastID      uint32 // From the latest GOAWAY.
	lastData    time.Duration
}

// A window is the client's side of flow control, for a stream or the connection.
type window struct {
	size     int // What an update brings it up to.
	granted  int // The sum of the updates.
	used     int
	updating bool
}

type h2Stream struct {
	request
	id           uint32
	behaviour    string
	window       window
	priority     string
	forwardedFor string // Only a proxy's streams may have one.

	header   http.Header
	status   int
	body     []byte
	activeAt time.Duration // When the client opened it, or last gave it a window.

	endedAfter       int // How many bytes of DATA the connection had carried by its last.
	ended, cancelled bool
	reset            *http2.ErrCode // The server's.
	resetAt          time.Duration
}

func (st *h2Stream) isOpen() bool { return !st.ended && !st.cancelled && st.reset == nil }

func (r *run) newH2Client(behaviour string) *h2Client {
	c := &h2Client{
		run: r, behaviour: behaviour, readSize: pick(r, 3000, 50_000, MiB), pace: pick(r, 0, 0, time.Millisecond, 150*time.Millisecond, 900*time.Millisecond),
		initialWindow: defaultWindow, ackedWindow: defaultWindow, maxOpen: maxStreams, concurrency: maxStreams, window: r.drawWindow(), tableSize: 4 * KiB,
		initialWindows: []int{0, 1, 3000, defaultWindow, defaultWindow, 1 << 30}, socketBuffer: pick(r, 4096, 64*KiB, MiB),
	}
	r.protocols = []string{"h2"}
	c.framer, c.encoder = http2.NewFramer(&c.out, &c.in), hpack.NewEncoder(&c.block)
	c.framer.SetMaxReadFrameSize(16 * KiB)
	c.framer.ReadMetaHeaders = hpack.NewDecoder(4*KiB, nil)
	return c
}

func (r *run) drawWindow() window { return window{size: pick(r, 5000, 40_000, 200_000, 16*MiB)} }

func (c *h2Client) add(q request, behaviour string) *h2Stream {
	st := &h2Stream{request: q, id: uint32(2*len(c.streams) + 1), behaviour: behaviour, window: c.drawWindow(), priority: c.drawPriority()}
	if c.isProxy {
		st.forwardedFor = pick(c.run, "", "192.0.2.1", "192.0.2.2")
	}
	c.streams = append(c.streams, st)
	return st
}

func (c *h2Client) start(from netip.AddrPort) {
	c.peer = c.dial(from, c.socketBuffer)
	c.peer.Changed = c.readSoon
	c.out.WriteString(http2.ClientPreface)
	c.changeSettings()
	for range pick(c.run, 0, 0, 5) {
		c.After(c.drawDelay(), c.changeSettings)
	}
	switch c.behaviour {
	case "resets":
		c.After(c.drawDelay(), c.peer.Reset)
	case "half-closes":
		c.After(c.drawDelay(), func() { c.halfClosed = true; c.peer.CloseWrite() })
	}
	c.openStreams()
}

func (c *h2Client) drawDelay() time.Duration {
	return c.upTo(pick(c.run, 0, 2*time.Millisecond, 50*time.Millisecond, time.Second))
}

// wrote sends what the framer has written, at times in pieces.
func (c *h2Client) wrote(err error) {
	if err != nil {
		c.Fail("a client cannot write a frame: %v", err)
	}
	if !c.flushing {
		c.flushing = true
		c.After(0, c.flush)
	}
}

func (c *h2Client) flush() {
	data := c.out.Next(pick(c.run, c.out.Len(), c.out.Len(), 1+c.Rand.IntN(c.out.Len())))
	if c.end == nil && !c.halfClosed {
		c.peer.Write(data)
	}
	c.flushing = c.out.Len() > 0
	if c.flushing {
		c.After(c.upTo(time.Millisecond), c.flush)
	}
}

func (c *h2Client) changeSettings() {
	c.initialWindow = pick(c.run, c.initialWindows...)
	c.tableSize = min(c.tableSize, pick[uint32](c.run, 0, 200, 4*KiB, 4*KiB)) // x/net cannot decode two changes in a row.
	c.unacked = append(c.unacked, c.initialWindow)
	c.wrote(c.framer.WriteSettings(
		http2.Setting{ID: http2.SettingInitialWindowSize, Val: uint32(c.initialWindow)},
		http2.Setting{ID: http2.SettingHeaderTableSize, Val: c.tableSize},
	))
	for _, st := range c.streams[:c.opened] {
		c.updateStreamWindow(st)
	}
}

func (c *h2Client) count(counts func(*h2Stream) bool) (n int) {
	for _, st := range c.streams[:c.opened] {
		if counts(st) {
			n++
		}
	}
	return n
}

// openStreams counts a stream whose request has not ended until the server resets it, as the server does.
func (c *h2Client) openStreams() {
	open := c.count(func(st *h2Stream) bool {
		return st.isOpen() || st.behaviour == "never ends its request" && st.reset == nil
	})
	for ; open < c.concurrency && c.opened < len(c.streams) && !c.goneAway; open++ {
		c.opened++
		c.open(c.streams[c.opened-1])
	}
}

func (c *h2Client) open(st *h2Stream) {
	fields := []string{":method", st.method, ":scheme", "http", ":authority", "sim", ":path", "/" + st.name, "priority", st.priority}
	if st.ranges != nil {
		fields = append(fields, "range", st.rangeField())
	}
	if st.forwardedFor != "" {
		fields = append(fields, "x-forwarded-for", st.forwardedFor)
	}
	c.block.Reset()
	for field := range slices.Chunk(fields, 2) {
		_ = c.encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
	}
	first := c.block.Next(pick(c.run, c.block.Len(), c.block.Len(), c.Rand.IntN(c.block.Len())))
	hasBody := st.behaviour == "sends a body" || st.behaviour == "never ends its request"
	c.wrote(c.framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: st.id, BlockFragment: first, EndHeaders: c.block.Len() == 0, EndStream: !hasBody, PadLength: pick[uint8](c.run, 0, 0, 7),
	}))
	if c.block.Len() > 0 {
		c.wrote(c.framer.WriteContinuation(st.id, true, c.block.Bytes()))
	}
	if hasBody {
		c.wrote(c.framer.WriteData(st.id, st.behaviour == "sends a body", make([]byte, 3000)))
	}
	st.activeAt = c.Now()
	c.updateStreamWindow(st)

	switch st.behaviour {
	case "is cancelled":
		c.After(c.drawDelay(), func() { c.cancel(st) })
	case "changes its urgency":
		c.After(c.drawDelay(), func() {
			payload := append(binary.BigEndian.AppendUint32(nil, st.id), c.drawPriority()...)
			c.wrote(c.framer.WriteRawFrame(0x10, 0, 0, payload)) // PRIORITY_UPDATE.
		})
	}
}

func (c *h2Client) drawPriority() string { return pick(c.run, "u=0", "u=3", "u=3, i", "i", "u=7") }

func (c *h2Client) cancel(st *h2Stream) {
	if st.isOpen() {
		st.cancelled = true
		c.wrote(c.framer.WriteRSTStream(st.id, http2.ErrCodeCancel))
		c.openStreams()
	}
}

func (c *h2Client) updateStreamWindow(st *h2Stream) {
	if st.behaviour != "gets no window" {
		c.updateWindow(&st.window, st.id, func() (int, bool) { return c.initialWindow, st.isOpen() })
	}
}

// updateWindow opens a window again, a little after half of it has been used.
func (c *h2Client) updateWindow(w *window, id uint32, state func() (initial int, open bool)) {
	lack := func() int {
		if initial, open := state(); open {
			return w.size - (initial + w.granted - w.used)
		}
		return 0
	}
	if w.updating || lack() < w.size/2 {
		return
	}
	w.updating = true
	c.After(pick(c.run, 0, 0, c.upTo(5*time.Millisecond), c.upTo(c.pace)), func() {
		w.updating = false
		if n := lack(); n > 0 {
			w.granted += n
			c.wrote(c.framer.WriteWindowUpdate(id, uint32(n)))
		}
	})
}

func (c *h2Client) readSoon() {
	if c.reading || c.end != nil || c.behaviour == "stalls" && c.window.used > 0 {
		return
	}
	c.reading = true
	c.After(c.pace, func() {
		var data []byte
		data, c.end = c.peer.Read(c.readSize)
		c.reading = false
		c.in.Write(data)
		for startsWithFrame(c.in.Bytes()) {
			c.readFrame()
		}
		if len(data) > 0 {
			c.openStreams()
			c.readSoon()
		}
	})
}

// startsWithFrame reports whether input has a whole frame. The server's heads need no CONTINUATION.
func startsWithFrame(input []byte) bool {
	return len(input) >= frameHeaderSize && len(input) >= frameHeaderSize+int(binary.BigEndian.Uint32(input)>>8)
}

func (c *h2Client) readFrame() {
	frame, err := c.framer.ReadFrame()
	if err != nil {
		c.Fail("a client cannot read a frame: %v", err)
		c.in.Reset()
		c.peer.Reset()
		return
	}
	switch f := frame.(type) {
	case *http2.SettingsFrame:
		if f.IsAck() {
			c.ackedWindow, c.unacked = c.unacked[0], c.unacked[1:]
		} else {
			c.gotSettings = true
			c.wrote(c.framer.WriteSettingsAck())
		}
	case *http2.PingFrame:
		c.wrote(c.framer.WritePing(true, f.Data))
	case *http2.GoAwayFrame:
		c.readGoAway(f)
	case *http2.MetaHeadersFrame:
		c.readHead(c.stream(f), f)
	case *http2.DataFrame:
		c.readData(c.stream(f), f)
	case *http2.RSTStreamFrame:
		st := c.streams[f.StreamID/2]
		if st.reset != nil || st.ended && f.ErrCode != http2.ErrCodeNo {
			c.Fail("stream %d was reset with %v after its end", st.id, f.ErrCode)
		}
		st.reset, st.resetAt = &f.ErrCode, c.Now()
	}
}

// stream returns the stream of a frame that is part of a response.
func (c *h2Client) stream(f http2.Frame) *h2Stream {
	st := c.streams[f.Header().StreamID/2]
	if st.ended || st.reset != nil || c.goneAway && st.id > c.lastID {
		c.Fail("%v came for a stream that is closed", f.Header())
	}
	return st
}

func (c *h2Client) readGoAway(f *http2.GoAwayFrame) {
	if f.ErrCode != http2.ErrCodeNo {
		c.Fail("the server ended a connection with %v: %s", f.ErrCode, f.DebugData())
	}
	if c.goneAway && f.LastStreamID > c.lastID || c.count(func(st *h2Stream) bool { return st.status != 0 && st.id > f.LastStreamID }) > 0 {
		c.Fail("a GOAWAY names stream %d", f.LastStreamID)
	}
	if !c.goneAway {
		c.goneAway, c.goneAwayAt = true, c.Now()
	}
	c.lastID = f.LastStreamID
}

func (c *h2Client) readHead(st *h2Stream, f *http2.MetaHeadersFrame) {
	if st.status != 0 {
		c.Fail("stream %d got a second head", st.id)
	}
	st.status, _ = strconv.Atoi(f.PseudoValue("status"))
	st.header, st.ended = http.Header{}, f.StreamEnded()
	for _, field := range f.RegularFields() {
		st.header.Add(field.Name, field.Value)
	}
	n := c.count(func(other *h2Stream) bool {
		return other.isOpen() && other.status/100 == 2 && other.forwardedFor == st.forwardedFor
	})
	if n > c.maxOpen {
		c.Fail("%d responses are under way, and the limit is %d", n, c.maxOpen)
	}
}

func (c *h2Client) readData(st *h2Stream, f *http2.DataFrame) {
	n := int(f.Length)
	st.window.used += n
	c.window.used += n
	switch {
	case st.status == 0:
		c.Fail("stream %d got DATA before its head", st.id)
	case n > 0 && st.window.used > c.ackedWindow+st.window.granted:
		c.Fail("stream %d's window was exceeded", st.id)
	case c.window.used > defaultWindow+c.window.granted:
		c.Fail("a connection's window was exceeded")
	}
	st.body, st.ended, c.lastData = append(st.body, f.Data()...), f.StreamEnded(), c.Now()
	st.endedAfter = c.window.used
	if st.behaviour == "is cancelled in its body" && pick(c.run, false, true) {
		c.cancel(st)
	}
	c.updateStreamWindow(st)
	if c.behaviour != "gives no window" {
		c.updateWindow(&c.window, 0, func() (int, bool) { return defaultWindow, true })
	}
}
