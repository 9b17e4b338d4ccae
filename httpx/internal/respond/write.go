package respond

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/upload"
)

// A writeMethod is the handler of a method that changes files. Its error is answered by writeRequest.fail.
type writeMethod func(*writeRequest, http.ResponseWriter, *http.Request) error

// writeMethods are those that need no WebDAV.
var writeMethods = map[string]writeMethod{
	http.MethodPut:    (*writeRequest).put,
	http.MethodDelete: (*writeRequest).delete,
	"MKCOL":           (*writeRequest).makeFolder,
	"MOVE":            (*writeRequest).move,
}

// allowedWithWrites is the Allow field beneath an upload prefix.
const allowedWithWrites = "GET, HEAD, OPTIONS, PUT, DELETE, MKCOL, MOVE"

// diskTimeout is how long a client is kept waiting for a sync, a removal or a move.
const diskTimeout = time.Hour

// A writeRequest is what the handler of a write method needs. It shares no memory with the loop.
type writeRequest struct {
	*site.View
	service    *Service
	handle     writeMethod
	host, name []byte
	folder     bool // The path ended in a slash.
	conditions plan.WriteConditions

	// refusal is what Authorize has answered. It is sent if the request turns out to need a user.
	refusal http.Handler

	// errorFields are added to an error response, which has none of the handler's own fields.
	errorFields []message.Field

	// These are from WebDAV's If field.
	ifField    dav.If
	holder     dav.Holder
	taggedName func(url string) ([]byte, error) // It returns the name that a list of the field is about.
}

// isWrite reports whether the server takes uploads or has WebDAV, and the request's method is one that changes files.
func (x *Exchange) isWrite() bool {
	return (x.service.Uploads != nil || x.service.WebDAV != nil) && writeMethods[string(x.request.MethodName)] != nil || x.isWebDAVWrite()
}

// namesFile reports whether the request's name stands for something on disk, and not for a route or a redirect.
func (x *Exchange) namesFile() bool {
	return x.actions.Redirect == nil && x.view.Site.RouteFor(x.name, x.folder) == nil
}

// isWritable reports whether the request names a file or a folder beneath an upload prefix.
func (x *Exchange) isWritable() bool {
	folder, rest := x.view.Site.UploadFor(x.name)
	return folder != nil && len(rest) > 0 && x.namesFile()
}

// allowedMethods returns the Allow field of a writable name. It leaves out a method that has just been refused.
func (x *Exchange) allowedMethods() string {
	allowed := allowedWithWrites
	if x.service.WebDAV != nil {
		allowed += allowedWithWebDAVWrites
	}
	if x.isWrite() {
		return strings.Replace(allowed, ", "+string(x.request.MethodName), "", 1)
	}
	return allowed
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

// startWrite finds who is asking, and only then starts the handler that gets the body.
func (x *Exchange) startWrite(handle writeMethod) {
	r := x.request
	q := &writeRequest{
		View: x.view.Detached(), service: x.service, handle: handle,
		host: bytes.Clone(x.host), name: bytes.Clone(x.name), folder: x.folder,
		conditions: plan.WriteConditions{
			IfMatch: bytes.Clone(r.IfMatch), IfNoneMatch: bytes.Clone(r.IfNoneMatch), IfUnmodifiedSince: bytes.Clone(r.IfUnmodifiedSince),
		},
	}
	x.suspend(http.HandlerFunc(q.identify), x.service.authorizing)
}

func (q *writeRequest) identify(w http.ResponseWriter, r *http.Request) {
	// A browser adds cookies and remembered passwords to another origin's requests. CORS origins may only read.
	if err := authz.CheckOrigin(r); err != nil {
		failHandler(w, http.StatusForbidden, err)
		return
	}
	if q.Site.HasUsers() {
		q.refusal = askAuthorize(q.View, w, r)
	}
	if q.refusal != nil && r.Header.Get("Authorization") != "" { // A wrong password does not pass as a stranger's request.
		q.refusal.ServeHTTP(w, r)
		return
	}
	bridge.Resume(w, continuation(func(x *Exchange) {
		x.view.Grant = q.Grant
		x.startHandler(q, x.service.Uploads.handlers)
	}))
}

func (q *writeRequest) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.RequestURI, "#") { // The client means a fragment or a name, and a guess could destroy a file.
		q.fail(w, r, errFragment)
	} else if err := q.readIf(r); err != nil {
		q.fail(w, r, err)
	} else if err := q.handle(q, w, r); err != nil {
		q.fail(w, r, err)
	}
}

// isUser is false for a stranger, and for a signed link.
func (q *writeRequest) isUser() bool { return q.Authorized && q.Terms.Link == nil }

// open returns the tree that holds a name, and the name within it, if the client may do verb there.
func (q *writeRequest) open(verb site.Verb, name []byte) (tree *upload.Tree, relative string, err error) {
	folder, rest := q.Site.UploadFor(name)
	if folder == nil {
		return nil, "", site.ErrReadOnly
	}
	if verb == site.Add && len(rest) > 0 {
		if err := upload.CheckName(string(rest)); err != nil {
			return nil, "", err
		}
	}
	if tree, err = q.openTree(folder); err != nil {
		return nil, "", err
	}
	if err := q.may(verb, name); err != nil {
		tree.Close()
		return nil, "", err
	}
	return tree, string(rest), nil
}

func (q *writeRequest) openTree(folder *site.UploadFolder) (*upload.Tree, error) {
	dir, err := q.OpenUpload(folder, q.host)
	if err != nil {
		return nil, err
	}
	tree := upload.NewTree(upload.Host(dir), &q.service.Uploads.space)
	if q.service.WebDAV != nil {
		q.guardLocks(tree, q.placeOf(folder.Name()))
	}
	return tree, nil
}

// may is View.Check for a name.
func (q *writeRequest) may(verb site.Verb, name []byte) error { return q.Check(verb, q.Target(name)) }

// validatorsOf returns those that a GET of a name gives, or nil if the name is missing.
func (q *writeRequest) validatorsOf(name []byte, info upload.Info) *plan.File {
	if info.Kind == upload.Missing {
		return nil
	}
	return q.service.describeStored(q.View, name, info.Size, info.ModTime)
}

// meetsConditions is the upload.Condition of the request's own name.
func (q *writeRequest) meetsConditions(existing upload.Info) error {
	if !q.conditions.Hold(q.validatorsOf(q.name, existing), time.Now()) || !q.meetsIf(existing) {
		return errCondition
	}
	return nil
}

// mayBeneath returns the check of each name beneath a folder. Its refusal does not tell which name or rule it was.
func (q *writeRequest) mayBeneath(folder []byte, verbs ...site.Verb) func(string) error {
	return func(child string) error {
		name := site.AppendChild(bytes.Clone(folder), child)
		for _, verb := range verbs {
			if err := q.may(verb, name); errors.Is(err, site.ErrProtected) && !q.Authorized {
				return err
			} else if err != nil {
				return errBeneath
			}
		}
		return nil
	}
}

// awaitDisk keeps the connection from being closed as idle. The bridge's writer always supports deadlines.
func awaitDisk(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(diskTimeout))
}

// acknowledge answers a request that has made or replaced a name.
func acknowledge(w http.ResponseWriter, replaced bool) {
	if replaced {
		w.WriteHeader(http.StatusNoContent)
	} else {
		w.WriteHeader(http.StatusCreated)
	}
}
