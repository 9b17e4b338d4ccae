package respond

import (
	"errors"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

var errDotDot = errors.New(`the path has a ".." segment`)

// dispatch sends a request to a handler or to the files.
func (x *Exchange) dispatch() {
	r := x.request
	var refusal int
	x.name, x.folder, refusal = resolve.Path(x.name, r.Path)
	x.admitted = true
	x.chooseSite()
	if refusal == 0 {
		if x.service.BasePath != "" && !x.cutBasePath() {
			return
		}
		x.applyRules(x.name)
		if x.service.CORS != nil && x.answerPreflight() {
			return
		}
		if x.service.HTTPSPort != 0 && x.redirectToHTTPS() {
			return
		}
		if x.service.Uploads != nil && x.startTus() {
			return
		}
		if x.isWrite() && (x.isWritable() || x.isCopy()) {
			x.startWrite(x.writeHandler())
			return
		}
		handler, err := x.view.Site.RouteFor(x.name, x.folder), x.view.Check(site.Read, &site.Target{Name: x.name})
		// A browser's CORS preflight has no credentials, and the answer for a file reveals nothing.
		if err != nil && (handler != nil || r.Method != parse.Options) {
			x.refuse(err)
			return
		}
		if err == nil && x.actions.Redirect != nil {
			x.redirectByRule()
			return
		}
		if handler != nil {
			x.startRoute(handler)
			return
		}
	}

	aboutServer := len(r.Path) == 0 || string(r.Path) == "*" // The method is CONNECT or OPTIONS.
	switch {
	case refusal == http.StatusBadRequest && !aboutServer, r.HasBody() && x.peer.BodyIsMalformed():
		x.closes = true
		x.answer(http.StatusBadRequest)
	case refusal == http.StatusForbidden && x.isWrite():
		x.fail(http.StatusBadRequest, problem{why: errDotDot})
	case x.isWrite():
		x.fail(http.StatusMethodNotAllowed, problem{why: errNotWritable})
	case x.isWebDAVOptions():
		x.answerWebDAVOptions()
	case r.Method == parse.Unknown && !x.isPropfind():
		x.answer(http.StatusNotImplemented)
	case r.Method == parse.OtherKnown:
		x.answer(http.StatusMethodNotAllowed)
	case r.Method == parse.Options:
		x.answer(http.StatusNoContent)
	case refusal != 0:
		x.refusal = errDotDot
		x.answer(refusal)
	case x.service.WebDAV != nil && x.answerDropped():
	default:
		x.startFinding()
	}
}

// startRoute runs a route's handler, unless the method is CONNECT. That cannot have a path, and any 2xx
// would tell a proxy in front that the connection has become a tunnel (RFC 9110 section 9.3.6).
func (x *Exchange) startRoute(handler http.Handler) {
	if string(x.request.MethodName) == http.MethodConnect {
		x.closes = true
		x.answer(http.StatusBadRequest)
		return
	}
	x.startHandler(x.view.Bind(handler), x.service.routes)
}

func (x *Exchange) chooseSite() {
	x.host = x.host[:0]
	if sites := x.service.Sites; sites.UsesHosts() {
		x.host = resolve.Host(x.host, x.request.Host)
		x.view.Site = sites.ForHost(x.host)
	}
}

// answer responds with a status alone.
func (x *Exchange) answer(status int) {
	if status >= http.StatusBadRequest {
		x.fail(status, problem{})
		return
	}
	x.plan.Plain(x.request, status)
	x.answerWithText()
}

// redirect sends the client to x.name, at origin or else at the same one.
func (x *Exchange) redirect(status int, origin string, folder bool) {
	x.plan.Plain(x.request, status)
	fields := x.answerWithText()
	fields.End(x.appendLocation(append(fields.Begin("Location"), origin...), x.name, folder, x.request.Query, x.request.HasQuery))
}
