package httpx

import (
	"math"
	"net/http"
	"time"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/fifo"
)

// maxSpareHead keeps a burst of huge heads from staying in memory.
const maxSpareHead = 4 << 10

// An exchange is one request and its response.
type exchange struct {
	driver   *driver
	conn     *conn.Conn
	settings *settings
	view     site.View
	link     fifo.Link[*exchange]

	head    []byte // A copy, since the request outlasts the input.
	request parse.Request
	began   time.Time
	host    []byte // Empty unless hosts have their own trees.
	name    []byte
	folder  bool // The path ended in a slash.

	admitted bool // The client may be served, and the name and the site are this request's.

	step      step
	fields    []message.Field // What the rules add to the response.
	finding   finding
	file      *conn.File
	response  plan.Response
	relay     *relay
	archive   *archiving
	errorPage *errorPage
	keepAlive bool

	status             int
	bodyStart, bodyEnd int64 // Positions in the connection's output.
}

// A step is what an exchange does next. Any may have to wait, and is then run
// again at the next Serve.
type step uint8

const (
	admit step = iota
	findHome
	findIndex
	findTarget
	findTwin
	findIdentity // No twin will do: back to the file itself.
	findNearest  // The folder that an error page links to.
	sendBody
	sendArchive
	relayHandler
	finished
)

// begin takes in a head. A refusal other than zero is the answer already.
func (x *exchange) begin(d *driver, c *conn.Conn, settings *settings, head []byte, refusal int) {
	x.driver, x.conn, x.began = d, c, c.Now()
	x.settings, x.fields = settings, x.fields[:0]
	x.view.Reset(settings.sites.ForHost(nil))
	x.admitted, x.status, x.bodyStart = false, statusClientLeft, math.MaxInt64
	x.head = append(x.head[:0], head...)

	if malformed := x.request.Parse(x.head); refusal == 0 {
		refusal = malformed
	}
	x.identify()
	if refusal == 0 && c.Surplus() {
		refusal = http.StatusServiceUnavailable
	}
	// A body that no handler reads would be taken for the next request.
	x.keepAlive = refusal == 0 && x.request.KeepAlive && !x.request.HasBody()
	if refusal != 0 {
		x.answer(refusal)
	} else {
		x.step = admit
	}
}

// dispatch sends a request to a handler or to the files.
func (x *exchange) dispatch() {
	r := &x.request
	var refusal int
	x.name, x.folder, refusal = resolve.Path(x.name, r.Path)
	x.admitted = true
	x.chooseSite()
	if refusal == 0 {
		x.fields = x.view.Site.AppendFields(x.fields[:0], x.name)
		if x.settings.httpsPort != 0 && x.redirectToHTTPS() {
			return
		}
		handler, err := x.view.Site.RouteFor(x.name, x.folder), x.view.Check(site.Read, &site.Target{Name: x.name})
		// A browser's preflight has no credentials, and for a file its answer tells nothing.
		if err != nil && (handler != nil || r.Method != parse.Options) {
			x.refuse(err)
			return
		}
		if handler != nil {
			x.startHandler(x.withForwardedHost(x.view.Bind(handler)), x.driver.server.routes)
			return
		}
	}
	aboutServer := len(r.Path) == 0 || string(r.Path) == "*" // CONNECT, or OPTIONS.
	switch {
	case refusal == http.StatusBadRequest && !aboutServer, r.Chunked && parse.CheckBody(r, x.conn.Input()) != nil:
		x.keepAlive = false
		x.answer(http.StatusBadRequest)
	case r.Method == parse.Unknown:
		x.answer(http.StatusNotImplemented)
	case r.Method == parse.OtherKnown:
		x.answer(http.StatusMethodNotAllowed)
	case r.Method == parse.Options:
		x.answer(http.StatusNoContent)
	case refusal != 0:
		x.answer(refusal)
	default:
		x.startFinding()
	}
}

func (x *exchange) chooseSite() {
	v := &x.view
	if x.host = x.host[:0]; x.settings.sites.UsesHosts() {
		x.host = resolve.Host(x.host, x.request.Host)
		v.Site = x.settings.sites.ForHost(x.host)
	}
}

// proceed runs steps until one must wait, and reports whether the response is all written.
func (x *exchange) proceed() bool {
	for went := true; went; {
		switch x.step {
		case admit:
			went = x.admit()
		case findHome:
			went = x.findHome()
		case findIndex:
			went = x.findIndex()
		case findTarget:
			went = x.findTarget()
		case findTwin:
			went = x.findTwin()
		case findIdentity:
			went = x.findIdentity()
		case findNearest:
			went = x.findNearest()
		case sendBody:
			went = x.sendBody()
		case sendArchive:
			went = x.sendArchive()
		case relayHandler:
			went = x.relayHandler()
		case finished:
			return true
		}
	}
	return false
}

// answer responds with a status alone.
func (x *exchange) answer(status int) {
	if status >= http.StatusBadRequest {
		x.fail(status, problem{})
		return
	}
	x.response.Plain(&x.request, status)
	x.sendPlan(x.response.AppendHead(x.driver.scratch[:0], &x.driver.clock))
}

// redirect sends the client to x.name, at origin or else at the same one.
func (x *exchange) redirect(status int, origin string, folder bool) {
	x.response.Plain(&x.request, status)
	head := append(x.response.AppendHead(x.driver.scratch[:0], &x.driver.clock), "Location: "...)
	head = resolve.AppendLocation(append(head, origin...), x.name, folder, x.request.Query, x.request.HasQuery)
	x.sendPlan(append(head, "\r\n"...))
}

func (x *exchange) sendPlan(head []byte) {
	x.sendHead(head, x.response.Status)
	x.step = sendBody
}

// sendHead ends a head, which was built in the driver's scratch, and writes it.
func (x *exchange) sendHead(head []byte, status int) {
	c := x.conn
	if x.view.Authorized {
		head = appendGrantFields(head, &x.view.Grant)
	}
	head = appendFields(head, x.fields, status)
	switch x.keepAlive = x.keepAlive && !c.Leaving(); {
	case !x.keepAlive:
		head = append(head, "Connection: close\r\n"...)
	case x.request.Minor == 0:
		head = append(head, "Connection: keep-alive\r\n"...)
	}
	x.driver.scratch = append(head, "\r\n"...)
	x.writeHead(x.driver.scratch)
	x.status, x.bodyStart = status, c.Written()
}

// sendBody always writes a first piece, so that it leaves with the head.
func (x *exchange) sendBody() bool {
	for c, d := x.conn, x.driver; !x.response.Done(); {
		var span plan.Span
		d.scratch, span, _ = x.response.Next(d.scratch[:0])
		_, _ = c.Write(d.scratch)
		if span.Length > 0 {
			c.SendFile(x.file, span.Offset, span.Length)
		}
		if c.Full() && !x.response.Done() {
			return false
		}
	}
	x.step = finished
	return true
}

// end releases what the exchange holds, but for what the log needs.
func (x *exchange) end() {
	x.bodyEnd = x.conn.Written()
	x.closeFile()
	x.stopRelay()
	x.archive, x.errorPage = nil, nil
}

func (x *exchange) closeFile() {
	if x.file != nil {
		x.file.Close()
		x.file = nil
	}
}
