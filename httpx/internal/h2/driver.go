package h2

import (
	"bytes"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/connapi"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/loop"
	"github.com/ringserve/ringserve/internal/private"
)

// maxStreams is how many requests a connection may have under way.
const maxStreams = 100

// Config is the same for all loops.
type Config struct {
	MaxHead                                    int
	HeadTimeout, KeepAliveTimeout, IdleTimeout time.Duration
	Proxies                                    conn.Proxies
}

// A Driver is the conn.Handler of one loop's HTTP/2 connections.
type Driver struct {
	config    *Config
	responder *respond.Responder

	// These are valid only until a session returns to the loop.
	fields  parse.FieldList // The request head that is being decoded.
	block   []byte          // The response head that is being encoded.
	scratch []byte          // A frame's header, or a whole control frame.

	spareStreams fifo.Spares[stream]
	held         int // The memory that all streams are charged with.
	wideWindows  int // How many streams have a wideWindow.

	openStreams int
	floods      uint64
}

func NewDriver(config *Config, responder *respond.Responder) *Driver {
	return &Driver{config: config, responder: responder}
}

// A session is the state of one connection.
type session struct {
	driver *Driver
	conn   *conn.Conn
	api    connapi.Conn
	output connapi.Output
	loop   *loop.Loop

	stage    stage
	shutdown shutdown
	budget   budget
	held     int // The memory that its streams are charged with.

	streams   fifo.Queue[*stream] // In the order of their turns.
	lastID    uint32              // The highest id that the client has used.
	lastReset uint32              // The highest id that this server has reset.
	received  int                 // Bytes of DATA that have not been given back to the connection's window.

	earlyUpdate earlyUpdate

	decoder decoder
	encoder encoder
	sender
	seating
	clock
}

// A stage is what a session expects of its input.
type stage uint8

const (
	awaitingPreface stage = iota
	awaitingSettings
	running
	closed
)

// BeginsConnection reports whether a plain connection's first input is that of HTTP/2.
func BeginsConnection(input []byte) bool { return bytes.HasPrefix(input, []byte(prefaceHead)) }

// Serves reports whether c has been given to a Driver.
func Serves(c *conn.Conn) bool {
	_, known := c.State.(*session)
	return known
}

func (d *Driver) Serve(c *conn.Conn) {
	s, known := c.State.(*session)
	if !known {
		s = d.newSession(c)
	}
	if err := s.receive(); err != nil {
		s.fail(err)
		return
	}
	s.followServer()
	s.runStreams()
	switch {
	case s.budget.spent():
		s.fail(errFlood)
	case c.InputEnded(): // The client can open no window any more, so it counts as gone.
		if s.streams.Len() > 0 {
			s.stopAccepting()
		}
		s.close()
	case s.streams.Len() == 0 && s.shutdown.step == finishing:
		s.close()
	}
}

func (d *Driver) newSession(c *conn.Conn) *session {
	s := &session{driver: d, conn: c, api: private.Get(c), loop: d.responder.Transfers().Loop}
	s.output, c.State = s.api.Multiplex(s), s
	s.window, s.initialWindow = defaultWindow, defaultWindow
	s.budget = budget{left: maxBudget, refilled: s.loop.Now}
	s.decoder.init(&d.fields)
	s.encoder.init()
	s.startClock()
	if d.config.Proxies.Trusts(c.RemoteAddr().Addr()) {
		c.SetClient(netip.Addr{}) // A proxy's connection does not count against any client. Its streams do.
	}
	s.writeSettings()
	return s
}

// close ends the connection once its output is sent.
func (s *session) close() {
	s.CloseAll()
	s.conn.Close()
}

// CloseAll implements connapi.Streams.
func (s *session) CloseAll() {
	s.stage = closed
	for st := range s.streams.All {
		st.release()
	}
}

// Reset implements connapi.Streams.
func (s *session) Reset(chosen func(client netip.Addr) bool) (count int) {
	for st := range s.streams.All {
		if st.phase == responding && chosen(st.seat.Address()) {
			st.reset(cancel)
			count++
		}
	}
	return count
}

// Closed is called only for a connection that the Driver Serves.
func (d *Driver) Closed(c *conn.Conn) {
	s := c.State.(*session)
	s.loop.Timers.Stop(&s.timer)
	s.loop.Buffers.Put(s.decoder.partial)
}

// Streams returns how many streams are open.
func (d *Driver) Streams() int { return d.openStreams }

// Count adds the connections that were ended as floods to counters.
func (d *Driver) Count(counters control.Counters) { counters[control.Floods] += d.floods }
