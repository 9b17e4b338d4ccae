package respond

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/internal/authz"
)

// maxCopies is how many COPY requests run at once. Others wait.
const maxCopies = 4

// These are what WebDAV adds to an Allow field.
const (
	allowedWithWebDAV       = ", PROPFIND, COPY"
	allowedWithWebDAVWrites = allowedWithWebDAV + ", PROPPATCH, LOCK, UNLOCK"
)

// A writeMethod is the handler of a method that changes files.
type writeMethod = func(*writeRequest, http.ResponseWriter, *http.Request) error

// webDAVMethods are what WebDAV adds to writeMethods.
var webDAVMethods = map[string]writeMethod{
	"COPY":      (*writeRequest).copy,
	"LOCK":      (*writeRequest).lock,
	"PROPPATCH": (*writeRequest).patchProperties,
	"UNLOCK":    (*writeRequest).unlock,
}

// WebDAV is what the requests of WebDAV share.
type WebDAV struct {
	locks   *dav.Locks
	dropped *dav.Dropped
	copies  chan struct{} // It has an element for each that is running.
}

func NewWebDAV() *WebDAV {
	return &WebDAV{dav.NewLocks(), dav.NewDropped(), make(chan struct{}, maxCopies)}
}

func (x *Exchange) isWebDAVWrite() bool {
	return x.service.WebDAV != nil && x.request.Method == parse.Unknown && webDAVMethods[string(x.request.MethodName)] != nil
}

func (x *Exchange) isPropfind() bool {
	return x.service.WebDAV != nil && string(x.request.MethodName) == "PROPFIND" && !x.view.Internal
}

func (x *Exchange) isWebDAVOptions() bool {
	return x.service.WebDAV != nil && x.request.Method == parse.Options
}

// isCopy reports whether the request is a COPY of files. Its source need not be writable.
func (x *Exchange) isCopy() bool {
	return x.service.Uploads != nil && string(x.request.MethodName) == "COPY" &&
		x.actions.Redirect == nil && x.view.Site.RouteFor(x.name, x.folder) == nil
}

// webDAVAllowed returns the Allow field of a name that is not writable.
func (x *Exchange) webDAVAllowed() string {
	if x.service.Uploads == nil {
		return "GET, HEAD, OPTIONS, PROPFIND"
	}
	return "GET, HEAD, OPTIONS" + allowedWithWebDAV
}

// answerWebDAVOptions names the class of the whole server, since Finder decides by its first answer whether
// a mount is writable. The status is 200, which is what clients get from other servers.
func (x *Exchange) answerWebDAVOptions() {
	class, allowed := "1", x.webDAVAllowed()
	if x.service.Uploads != nil {
		class = "1, 2"
	}
	if folder, _ := x.view.Site.UploadFor(x.name); folder != nil {
		allowed = allowedWithWrites + allowedWithWebDAVWrites
	}
	x.plan.Plain(x.request, http.StatusOK)
	fields := x.sendUncached(0, "text/plain; charset=utf-8", nil)
	fields.Add("Allow", allowed)
	fields.Add("DAV", class)
	fields.Add("MS-Author-Via", "DAV")
}

// writeHandler returns the handler of a request for which isWrite is true.
func (x *Exchange) writeHandler() writeMethod {
	switch method := string(x.request.MethodName); {
	case x.service.WebDAV != nil && x.dropsWrite():
		return (*writeRequest).drop
	case x.isWebDAVWrite():
		return webDAVMethods[method]
	default:
		return writeMethods[method]
	}
}

// hrefOf returns the path by which the client of a request reaches a name.
func hrefOf(r *http.Request, name []byte, folder bool) string {
	return string(resolve.AppendLocation([]byte(authz.PublicURLOf(r).Prefix), name, folder, nil, false))
}
