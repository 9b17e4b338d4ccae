package respond

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// maxCopies is how many COPY requests run at once. Others wait.
const maxCopies = 4

// These are what WebDAV adds to an Allow field.
const (
	allowedWithWebDAV       = ", PROPFIND, COPY"
	allowedWithWebDAVWrites = allowedWithWebDAV + ", PROPPATCH, LOCK, UNLOCK"
)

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
	return x.service.Uploads != nil && string(x.request.MethodName) == "COPY" && x.namesFile()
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
