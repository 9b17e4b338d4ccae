package httpx

import (
	"bytes"
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// A relay is the loop's side of a call to an http.Handler.
type relay struct {
	call     *bridge.Call
	body     parse.Body
	bodyErr  error // io.EOF once the request body has all been passed on.
	feeds    bool
	headSent bool
	chunked  bool // Set with headSent.
	broken   bool
	probe    closeProbe
}

func (x *exchange) startHandler(handler http.Handler, pool *bridge.Pool) {
	x.startRelay(handler, pool, true)
}

// suspend runs a handler that may answer, or else hand the request back with bridge.Resume.
func (x *exchange) suspend(handler http.Handler, pool *bridge.Pool) {
	x.startRelay(handler, pool, false)
}

func (x *exchange) resume(outcome any) {
	switch outcome := outcome.(type) {
	case site.Grant:
		x.resumeGranted(outcome)
	case continuation:
		x.stopRelay()
		outcome(x)
	case bridge.Panicked:
		x.stopRelay()
		x.keepAlive = false
		x.answer(http.StatusInternalServerError)
	case layout: // It is held for as long as the call is.
		x.answerArchive(outcome)
	}
}

func (x *exchange) stopRelay() {
	if x.relay != nil {
		x.relay.call.Stop()
		x.relay = nil
		x.conn.SetDeadline(0)
	}
}

func (x *exchange) startRelay(handler http.Handler, pool *bridge.Pool, feeds bool) {
	path := "/" + string(x.name)
	if x.folder && len(x.name) > 0 {
		path += "/"
	}
	remote := x.conn.RemoteAddr()
	if remote.Addr() != x.view.Client {
		remote = netip.AddrPortFrom(x.view.Client, 0)
	}
	x.step = relayHandler
	x.relay = &relay{feeds: feeds, call: pool.Start(bridge.Job{
		Handler: handler, Head: bytes.Clone(x.head), Path: path,
		Remote: remote, Local: x.conn.Listener().Addr(), TLS: x.conn.TLS(),
		Log: x.driver.server.log, Wake: x.conn.Waker().Wake, NoBody: !feeds,
	})}
	x.relay.body.Reset(&x.request)
}

func (x *exchange) relayHandler() bool {
	c, r := x.conn, x.relay
	if r.broken {
		c.Abort()
		return false
	}
	x.feedHandler()
	if r.bodyErr != nil && r.bodyErr != io.EOF && !r.headSent { //nolint:errorlint // Set in feedHandler.
		x.stopRelay()
		x.keepAlive = false
		x.answer(http.StatusBadRequest)
		return true
	}

	output := r.call.Take()
	if len(output.Interim) > 0 {
		x.writeHead(output.Interim)
	}
	if output.Head != nil {
		unread := output.End != bridge.Unfinished && !r.body.Done()
		x.keepAlive = x.request.KeepAlive && !output.Close && !unread
		r.headSent, r.chunked = true, output.Chunked
		x.sendHead(append(x.driver.scratch[:0], output.Head...), output.Status)
	}
	_, _ = c.Write(output.Body)

	switch output.End {
	case bridge.Complete:
		x.keepAlive = x.keepAlive && r.body.Done()
		x.step = finished
		return true
	case bridge.Broken:
		r.broken = true // What it did write goes first.
		c.Waker().Wake()
	case bridge.Resumed:
		x.resume(output.Outcome)
		return true
	case bridge.Unfinished:
		x.awaitHandler(output.Deadline)
	}
	return false
}

// awaitHandler sets the connection's deadline. With none, the idle timeout applies.
func (x *exchange) awaitHandler(handlerDeadline time.Time) {
	c := x.conn
	wait := x.probeClient().Sub(c.Now())
	if wait <= 0 {
		wait = max(handlerDeadline.Sub(c.Now()), 0)
	}
	c.SetDeadline(wait)
}

// wantsBody reports whether the handler has room for more of the request's body.
func (r *relay) wantsBody() bool { return r.feeds && r.bodyErr == nil && r.call.Room() > 0 }

// feedHandler passes on as much of the request body as the handler has room for.
func (x *exchange) feedHandler() {
	c, r := x.conn, x.relay
	for r.feeds && r.bodyErr == nil {
		input := c.Input()
		data, consumed, err := r.body.Next(input[:min(len(input), r.call.Room())])
		r.call.Feed(data)
		c.Consume(consumed)
		switch {
		case err != nil:
			r.bodyErr = err
		case r.body.Done():
			r.bodyErr = io.EOF
		case len(input) == 0 && c.InputEnded():
			r.bodyErr = io.ErrUnexpectedEOF
		case consumed == 0:
			return
		default:
			continue
		}
		r.call.EndInput(r.bodyErr)
	}
}
