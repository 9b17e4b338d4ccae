package respond

import (
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
)

// An accelRedirect is an X-Accel-Redirect that an exchange follows. Its target is only
// ever looked up as a file, so no second handler runs, and there is no second redirect.
type accelRedirect struct {
	target string
	fields *message.Fields // The handler's.

	// These are what the client asked for.
	name   []byte
	folder bool
}

// bodyFields describe the body that the handler wrote, which is not the one that is sent.
var bodyFields = []string{
	"Accept-Ranges", "Content-Digest", "Content-Encoding", "Content-Md5", "Content-Range", "Content-Type",
	"Date", "Digest", "Etag", "Last-Modified", "Repr-Digest", "X-Content-Type-Options",
}

// followRedirect answers with the file that a handler has named.
func (x *Exchange) followRedirect(redirect *bridge.Redirect) {
	x.closeFile()
	target := redirect.Targets[0]
	path, _, _ := strings.Cut(target, "?")
	name, folder, refusal := resolve.Path(nil, []byte(path))
	if refusal != 0 || folder || len(redirect.Targets) > 1 {
		x.service.Log.Error(`X-Accel-Redirect must be one percent-encoded path of a file, without ".."`,
			"path", urlPath(x.name, x.folder), "target", strings.Join(redirect.Targets, ", "))
		x.answer(http.StatusBadGateway)
		return
	}
	x.accel = &accelRedirect{target: target, fields: redirect.Fields, name: bytes.Clone(x.name), folder: x.folder}
	x.setName(name, false)
	x.view.Internal = true
	if r := x.request; r.Method != parse.Get && r.Method != parse.Head { // Its conditions were about what the handler has changed.
		r.IfMatch, r.IfNoneMatch, r.IfModifiedSince, r.IfUnmodifiedSince = nil, nil, nil, nil
	}
	x.startFinding()
}

// abandonRedirect goes back to the name that the client asked for, so that an error page does not show the target.
func (x *Exchange) abandonRedirect() {
	x.view.Internal = false
	x.setName(x.accel.name, x.accel.folder)
	if status := x.plan.Status; status == http.StatusForbidden || status == http.StatusNotFound {
		x.service.Log.Warn("cannot follow X-Accel-Redirect; it must name a file under an internal rule, which this client may have",
			"path", urlPath(x.name, x.folder), "target", x.accel.target, "status", status)
	}
}

func (x *Exchange) setName(name []byte, folder bool) {
	x.name, x.folder = append(x.name[:0], name...), folder
	x.applyRules(x.name)
}

// contentType returns the handler's media type, or else the file's own.
func (a *accelRedirect) contentType(own string) string {
	if i := a.fields.Index("Content-Type"); i >= 0 {
		if _, value := a.fields.At(i); len(value) > 0 {
			return string(value)
		}
	}
	return own
}

// addFields adds the handler's fields to the response. An error gets only its cookies.
func (a *accelRedirect) addFields(head *message.Head, ruleFields []message.Field) {
	failed := head.Status >= http.StatusBadRequest
	for i := range a.fields.Len() {
		name, value := a.fields.At(i)
		name = http.CanonicalHeaderKey(name)
		if name == "Set-Cookie" || !failed && !slices.Contains(bodyFields, name) && !strings.HasPrefix(name, "X-Accel-") {
			head.Fields.Add(name, string(value))
		}
	}
	// A shared cache could otherwise give the file to clients that the handler would refuse.
	const cacheControl = "Cache-Control"
	if !failed && head.Fields.Index(cacheControl) < 0 && !slices.ContainsFunc(ruleFields, func(f message.Field) bool { return f.Name == cacheControl }) {
		head.Fields.Add(cacheControl, "private")
	}
}
