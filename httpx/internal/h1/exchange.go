package h1

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/respond"
	"github.com/ringserve/ringserve/internal/fifo"
)

// diskRecheck is how often a request whose body waits for the disk renews its deadline.
const diskRecheck = time.Second

// An exchange is the framing of one request and its response.
type exchange struct {
	session *session
	link    fifo.Link[*exchange]

	head     []byte // A copy, since the request outlasts the input.
	request  parse.Request
	body     parse.Body
	response respond.Exchange

	progress
	bodyStart, bodyEnd int64 // Positions in the connection's output.
}

// progress is the part of an exchange that starts at zero for each request.
type progress struct {
	bodyEnded bool // The handler has been told that the request's body is over.
	headSent  bool
	chunked   bool // The response's body is sent in chunks.
	keepAlive bool
	broken    bool // The response cannot be completed.
	waited    bool // The connection's deadline has been set for a handler.

	probe       closeProbe
	earlyStatus int // How many bytes of the next status line the probe has sent.
}

// begin takes in a head. If refusal is not zero, it is the status to answer with.
func (x *exchange) begin(s *session, head []byte, refusal int) {
	x.session, x.progress, x.bodyStart = s, progress{}, math.MaxInt64
	x.head = append(x.head[:0], head...)
	if malformed := x.request.Parse(x.head); refusal == 0 {
		refusal = malformed
	}
	if refusal == 0 && s.conn.Surplus() {
		refusal = http.StatusServiceUnavailable
	}
	x.body.Reset(&x.request)
	x.response.Begin(s.driver.responder, s, &x.request, refusal)
}

// proceed writes as much of the response as there is, and reports whether that was all.
func (x *exchange) proceed() bool {
	c := x.session.conn
	if x.broken {
		c.Abort()
		return false
	}
	for {
		x.feedBody()
		switch x.response.Step() {
		case respond.Waiting:
			if x.feedBody() { // The step may have started a handler.
				continue
			}
			x.setDeadline()
			if len(c.Input()) > 0 && x.response.AwaitsDisk() {
				x.session.PauseInput()
			}
			return false
		case respond.Interim:
			x.writeInterim(x.response.Head())
		case respond.Head:
			x.writeFinalHead(x.response.Head())
			if body := x.response.TakeBody(); body != nil {
				x.session.Send(body)
			}
		case respond.Data:
			x.writeData(x.response.Data())
		case respond.Done:
			if x.chunked {
				_, _ = io.WriteString(c, "0\r\n\r\n")
			}
			if x.waited {
				c.SetDeadline(0)
			}
			x.keepAlive = x.keepAlive && x.body.Done()
			return true
		case respond.Broken:
			x.broken = true // What the handler did write is sent first.
			c.Waker().Wake()
			return false
		}
	}
}

// setDeadline is called when the response must wait. With no deadline, the idle timeout applies.
func (x *exchange) setDeadline() {
	c := x.session.conn
	deadline, inHandler := x.response.HandlerDeadline()
	if recheck := c.Now().Add(diskRecheck); x.response.AwaitsDisk() && deadline.Before(recheck) {
		deadline = recheck
	}
	switch {
	case inHandler:
		wait := x.probeClient().Sub(c.Now())
		if wait <= 0 {
			wait = max(deadline.Sub(c.Now()), 0)
		}
		c.SetDeadline(wait)
	case x.waited:
		c.SetDeadline(0)
	}
	x.waited = inHandler
}

func (x *exchange) bodyRoom() int {
	if x.body.Done() || x.bodyEnded {
		return 0
	}
	return x.response.BodyRoom()
}

// feedBody passes on as much of the request's body as a handler has room for. It reports whether the body has ended.
func (x *exchange) feedBody() (ended bool) {
	c := x.session.conn
	for room := x.bodyRoom(); room > 0; room = x.bodyRoom() {
		input := c.Input()
		data, consumed, err := x.body.Next(input[:min(len(input), room)])
		x.response.FeedBody(data)
		c.Consume(consumed)
		if consumed > 0 {
			x.receiveInPlace()
		}
		switch {
		case err != nil:
		case x.body.Done():
			err = io.EOF
		case len(input) == 0 && c.InputEnded():
			err = io.ErrUnexpectedEOF
		case consumed == 0:
			return false
		default:
			continue
		}
		x.bodyEnded = true
		x.response.EndBody(err)
		return true
	}
	return false
}

// receiveInPlace moves body data from the socket straight to the buffer that it will be written from.
func (x *exchange) receiveInPlace() {
	r := x.response.Receiver()
	if r == nil {
		return
	}
	space := r.Space()
	space = space[:min(int64(len(space)), x.body.DataAhead())]
	if n := x.session.ReadNow(space); n > 0 {
		_, _, _ = x.body.Next(space[:n]) // It is all data.
		r.Filled(n)
	}
}

// writeInterim writes nothing for HTTP/1.0, which has no interim responses (RFC 9110 section 15.2).
func (x *exchange) writeInterim(head *message.Head) {
	if x.request.Minor > 0 {
		x.writeHead(x.startHead(head))
	}
}

func (x *exchange) writeFinalHead(head *message.Head) {
	c, r := x.session.conn, &x.request
	// A body that nothing will read would be taken for the next request.
	bodyLeft := !x.body.Done() && !x.response.MayReadBody()
	x.keepAlive = r.KeepAlive && !head.Close && !bodyLeft && !c.Leaving()

	text := x.startHead(head)
	switch {
	case head.Length >= 0:
		text = append(strconv.AppendInt(append(text, "Content-Length: "...), head.Length, 10), "\r\n"...)
	case head.Length == message.NoContent:
	case r.Minor > 0:
		text = append(text, "Transfer-Encoding: chunked\r\n"...)
		x.chunked = r.Method != parse.Head
	case r.Method != parse.Head:
		x.keepAlive = false // Only the close can tell an HTTP/1.0 client where the body ends.
	}
	switch {
	case !x.keepAlive:
		text = append(text, "Connection: close\r\n"...)
	case r.Minor == 0:
		text = append(text, "Connection: keep-alive\r\n"...)
	}
	x.writeHead(text)
	x.headSent, x.bodyStart = true, c.Written()
}

// startHead puts the status line and the fields in the driver's scratch. HTTP/1.0
// clients are told 1.1 too (RFC 9110 section 6.2).
func (x *exchange) startHead(head *message.Head) []byte {
	text := x.session.driver.scratch[:0]
	if head.Status == http.StatusOK {
		text = append(text, "HTTP/1.1 200 OK\r\n"...)
	} else {
		text = append(strconv.AppendInt(append(text, "HTTP/1.1 "...), int64(head.Status), 10), ' ')
		text = append(append(text, http.StatusText(head.Status)...), "\r\n"...)
	}
	return append(text, head.Fields.Lines()...)
}

// writeHead ends what startHead began, and writes it, less what sendEarlyStatus has sent of it.
func (x *exchange) writeHead(text []byte) {
	s := x.session
	s.driver.scratch = append(text, "\r\n"...)
	_, _ = s.conn.Write(s.driver.scratch[x.earlyStatus:])
	x.earlyStatus = 0
}

func (x *exchange) writeData(data []byte) {
	c, d := x.session.conn, x.session.driver
	if !x.chunked {
		_, _ = c.Write(data)
		return
	}
	d.scratch = append(strconv.AppendInt(d.scratch[:0], int64(len(data)), 16), "\r\n"...)
	_, _ = c.Write(d.scratch)
	_, _ = c.Write(data)
	_, _ = io.WriteString(c, "\r\n")
}
