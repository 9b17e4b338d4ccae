package respond

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/accesslog"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/control"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/transfer"
)

// statusClientLeft is logged, as nginx does, when the client left before it was answered.
const statusClientLeft = 499

// A Peer is what an exchange needs of the connection that its request came on. The
// protocol calls Step again whenever the Seat's or the Opening's task is run.
type Peer interface {
	// Admit returns nil, a *fair.Refusal, or loop.ErrPending.
	Admit() error
	Seat() *fair.Seat

	// Opening returns an Opening that no other exchange is using. The protocol cancels it in the end.
	Opening() *files.Opening

	RemoteAddr() netip.AddrPort // It is not valid on a Unix socket.
	IsTLS() bool

	// SetClient counts the request under the address that a trusted proxy has named.
	SetClient(netip.Addr)

	// BodyIsMalformed checks what has arrived of a body that nothing will read.
	BodyIsMalformed() bool

	// DescribeJob sets a job's Context, TLS and Wake, and its Body if handlers can read that themselves.
	DescribeJob(*bridge.Job)
}

// An Event is what Step has for the protocol.
type Event uint8

const (
	Waiting Event = iota // There is nothing yet.
	Interim              // Head returns a 1xx response.
	Head                 // Head returns the final response's head, and TakeBody its body if that is a transfer.
	Data                 // Data returns the next part of a handler's body.
	Done                 // The response is complete, except for any transfer that is still being sent.
	Broken               // It cannot be completed, and the client must be able to tell.
)

// An Exchange is the state of one request, from its head to the end of its response. It can be used
// again after Close.
type Exchange struct {
	responder *Responder
	service   *Service
	peer      Peer
	opening   *files.Opening
	request   *parse.Request
	began     time.Time

	view     site.View
	host     []byte // Empty unless hosts have their own trees.
	name     []byte
	folder   bool            // The path ended in a slash.
	admitted bool            // The client may be served, and the name and the site are this request's.
	fields   []message.Field // What the rules add to the response.

	proxied   bool   // The peer is a trusted proxy.
	prefix    []byte // What the client's URLs have before the paths of the site. It is encoded.
	prefixErr error  // Why the proxy's X-Forwarded-Prefix is not valid.

	malformed bool // The protocol could not read the request.
	errorFile errorFileSearch

	clientRate int64          // The rate that a rule gives the client for a file or an archive, or zero.
	rateRule   control.RuleID // That rule.

	actions site.Actions
	refusal error // Why the client or its path was refused, for Config.Explain.

	step      step
	finding   finding
	file      *files.File
	relay     *relay
	errorPage *errorPage
	accel     *accelRedirect

	plan    plan.Response
	ownHead plan.Head
	head    *message.Head // It is ownHead, or a handler's.
	body    *transfer.Transfer
	text    []byte // The text that body is sending.
	closes  bool   // The connection must not be used again.
	status  int
}

// A step is what an exchange does next. Any may have to wait, and is then run again at the next Step.
type step uint8

const (
	checkClient step = iota
	findHome
	findIndex
	findTarget
	findPrecompressed
	findIdentity  // No precompressed file will do, so the file itself is opened again.
	findNearest   // The folder that an error page links to.
	findErrorFile // The site's own file for an error.
	relayHandler
	yieldHead
	finished
)

// Begin starts on a request, which must not change until Close. If refusal is not zero, the
// protocol could not read the request, and the exchange answers with that status.
func (x *Exchange) Begin(responder *Responder, peer Peer, request *parse.Request, refusal int) {
	x.responder, x.service, x.peer, x.opening = responder, responder.service, peer, peer.Opening()
	x.request, x.began, x.fields = request, responder.now(), x.fields[:0]
	x.step, x.admitted, x.closes, x.status = checkClient, false, refusal != 0, statusClientLeft
	x.clientRate = 0
	x.actions, x.refusal = site.Actions{}, nil
	x.view.Reset(x.service.Sites.ForHost(nil))
	x.view.SetAgent(request.UserAgent)
	x.identify()
	x.choosePrefix()
	x.malformed = refusal != 0
	if refusal != 0 {
		x.answer(refusal)
	}
}

// Step does what can be done now. The protocol calls it until it returns Waiting, Done or Broken.
func (x *Exchange) Step() Event {
	for progressed := true; progressed; {
		switch x.step {
		case checkClient:
			progressed = x.checkClient()
		case findHome:
			progressed = x.findHome()
		case findIndex:
			progressed = x.findIndex()
		case findTarget:
			progressed = x.findTarget()
		case findPrecompressed:
			progressed = x.findPrecompressed()
		case findIdentity:
			progressed = x.findIdentity()
		case findNearest:
			progressed = x.findNearest()
		case findErrorFile:
			progressed = x.findErrorFile()
		case relayHandler:
			if event, resumed := x.relayHandler(); !resumed {
				return event
			}
		case yieldHead:
			x.step = finished
			return x.yieldFinal(&x.ownHead.Head)
		case finished:
			return Done
		}
	}
	return Waiting
}

func (x *Exchange) yieldFinal(head *message.Head) Event {
	if x.accel != nil {
		x.accel.addFields(head, x.fields)
	}
	if x.view.Authorized {
		addGrantFields(head, &x.view.Grant)
	}
	addRuleFields(head, x.fields)
	if x.service.CORS != nil {
		x.service.CORS.addFields(&head.Fields, x.request)
	}
	if x.view.VariesByAgent(x.admitted && x.folder) {
		head.Fields.Add("Vary", "User-Agent")
	}
	if x.service.Explain != nil && x.errorFile.file == nil {
		x.explain()
	}
	head.Close = head.Close || x.closes
	x.head, x.status = head, head.Status
	return Head
}

// Head returns the head that Step has just announced. It does not change until the next Begin.
func (x *Exchange) Head() *message.Head { return x.head }

// TakeBody returns the response's transfer, or nil. The caller must close it before it closes the exchange.
func (x *Exchange) TakeBody() *transfer.Transfer {
	body := x.body
	x.body = nil
	return body
}

// Close releases the exchange, and logs it with the number of body bytes that were sent.
func (x *Exchange) Close(sent int64) {
	if body := x.TakeBody(); body != nil {
		body.Close()
	}
	x.closeFile()
	x.stopRelay()
	x.errorPage, x.accel = nil, nil

	r := x.responder
	r.responses[x.status]++
	r.requests[protocolOf(x.request)]++
	if output := x.logOutput(); output != NoLog {
		r.accessLog.Add(&accesslog.Entry{
			Output: output,
			Client: x.view.Client, Time: r.now(), Duration: r.now().Sub(x.began),
			Request: x.request, User: x.view.User, Status: x.status, Bytes: sent,
		})
	}
}

// logOutput returns the output of the access log that gets the exchange's line, or NoLog.
func (x *Exchange) logOutput() int {
	switch {
	case x.responder.accessLog == nil:
		return NoLog
	case x.service.LogOutputs == nil:
		return 0
	}
	x.chooseSite() // A request that was refused early has no site yet.
	return x.service.LogOutputs[x.view.Site.Number]
}

func (x *Exchange) closeFile() {
	if x.file != nil {
		x.file.Close()
		x.file = nil
	}
}
