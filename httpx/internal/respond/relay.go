package respond

import (
	"io"
	"net/http"
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A relay is the loop's side of a call to an http.Handler.
type relay struct {
	call *bridge.Call

	// awaitsBody makes the first Step wait. The protocol then passes on the body that it already
	// has, so the response does not depend on how quickly the handler answers.
	awaitsBody bool

	// output is what the handler has produced, less what Step has announced.
	output   bridge.Output
	answered bool // Step has announced the final head.
	taken    bool // Step has not yet announced all of output.
	data     []byte
}

// startHandler runs a handler that answers the request.
func (x *Exchange) startHandler(handler http.Handler, pool *bridge.Pool) {
	x.startRelay(handler, pool, true)
}

// suspend runs a handler that may answer, or else hand the request back with bridge.Resume. It does not get the request's body.
func (x *Exchange) suspend(handler http.Handler, pool *bridge.Pool) {
	x.startRelay(handler, pool, false)
}

func (x *Exchange) startRelay(handler http.Handler, pool *bridge.Pool, readsBody bool) {
	job := bridge.Job{Request: bridge.CopyRequest(x.request), Handler: x.withPublicURL(handler), Log: x.service.Log}
	job.Path, job.Remote, job.ReadsBody = urlPath(x.name, x.folder), x.peer.RemoteAddr(), readsBody
	if job.Remote.Addr() != x.view.Client {
		job.Remote = netip.AddrPortFrom(x.view.Client, 0)
	}
	job.Transfers, job.Seat, job.IdleTimeout = x.responder.transfers, x.peer.Seat(), x.service.IdleTimeout
	x.peer.DescribeJob(&job)
	x.relay, x.step = &relay{call: pool.Start(job), awaitsBody: readsBody && x.request.HasBody()}, relayHandler
}

func (x *Exchange) stopRelay() {
	if x.relay != nil {
		x.relay.call.Stop()
		x.relay = nil
	}
}

// relayHandler announces the handler's output, one event at a time. It takes more only after
// it has returned Waiting, so that a protocol can send what it has before a handler adds to it.
func (x *Exchange) relayHandler() (_ Event, resumed bool) {
	r := x.relay
	if r.awaitsBody {
		r.awaitsBody = false
		return Waiting, false
	}
	if !r.taken {
		r.output, r.taken = r.call.Take(), true
		if r.output.End != bridge.Unfinished {
			x.opening.Renew() // The handler may have changed files since the loop last read the notices.
		}
	}
	switch o := &r.output; {
	case len(o.Interim) > 0:
		x.head, o.Interim = o.Interim[0], o.Interim[1:]
		return Interim, false
	case o.Head != nil:
		head := o.Head
		o.Head, r.answered = nil, true
		return x.yieldFinal(head), false
	case len(o.Body) > 0:
		r.data, o.Body = o.Body, nil
		return Data, false
	case o.End == bridge.Complete:
		x.stopRelay()
		x.step = finished
		return Done, false
	case o.End == bridge.Broken:
		return Broken, false
	case o.End == bridge.Resumed:
		x.resume(o.Outcome)
		return Waiting, true
	}
	r.taken = false
	return Waiting, false
}

// resume goes on with a request that a handler has handed back.
func (x *Exchange) resume(outcome any) {
	if l, ok := outcome.(layout); ok {
		x.answerArchive(l)
		return
	}
	x.stopRelay()
	switch outcome := outcome.(type) {
	case site.Grant: // The request starts again, on the usual path.
		x.view.Grant = outcome
		x.closeFile()
		x.dispatch()
	case *bridge.Redirect:
		x.followRedirect(outcome)
	case continuation:
		outcome(x)
	case bridge.Panicked:
		x.closes = true
		x.answer(http.StatusInternalServerError)
	}
}

// Data returns the bytes that Step has just announced. They are valid until the next Step.
func (x *Exchange) Data() []byte { return x.relay.data }

// HandlerDeadline reports whether the exchange is waiting for a handler, and returns the later
// of that handler's read and write deadlines. Until then the connection is not idle.
func (x *Exchange) HandlerDeadline() (deadline time.Time, inHandler bool) {
	if x.relay == nil {
		return time.Time{}, false
	}
	return x.relay.output.Deadline, true
}

// MayReadBody reports whether a handler is running that may yet read the request's body.
func (x *Exchange) MayReadBody() bool {
	return x.relay != nil && x.relay.call.ReadsBody() && x.relay.output.End == bridge.Unfinished
}

// BodyRoom returns how much of the request's body FeedBody will take now.
func (x *Exchange) BodyRoom() int {
	if !x.MayReadBody() {
		return 0
	}
	return x.relay.call.Room()
}

// Receiver returns what writes the request's body to a file, or nil. FeedBody and EndBody go to it.
func (x *Exchange) Receiver() *transfer.Receiver {
	if x.relay == nil {
		return nil
	}
	return x.relay.call.Receiver()
}

// AwaitsDisk reports whether the request's body is held back by the disk. That time does not count as idle.
func (x *Exchange) AwaitsDisk() bool {
	r := x.Receiver()
	return r != nil && r.AwaitsDisk()
}

// FeedBody passes on a copy of at most BodyRoom bytes.
func (x *Exchange) FeedBody(data []byte) { x.relay.call.Feed(data) }

// EndBody is called after the last FeedBody, with io.EOF if the body was complete. After any other
// error the response is 400, unless one has begun. The protocol then calls Step.
func (x *Exchange) EndBody(err error) {
	x.relay.call.EndInput(err)
	if err != io.EOF && !x.relay.answered { //nolint:errorlint // It is never wrapped.
		x.stopRelay()
		x.closes = true
		x.answer(http.StatusBadRequest)
	}
}
