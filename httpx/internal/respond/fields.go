package respond

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// noStore keeps protected content out of every cache. A browser's Back button ignores no-cache.
const noStore = "private, no-store"

// addGrantFields completes the fields of a response to an authorized request. It replaces
// a handler's own Cache-Control, which could leave the response in a cache after a sign-out.
func addGrantFields(head *message.Head, g *site.Grant) {
	fields := &head.Fields
	fields.Delete("Cache-Control")
	fields.Add("Cache-Control", noStore)
	if cookie := g.Terms.LinkCookie(); cookie != "" {
		fields.Add("Set-Cookie", cookie)
	}
	if link := g.Terms.Link; link != nil && link.Name != "" && head.Status < http.StatusMultipleChoices {
		fields.Delete("Content-Disposition")
		fields.Add("Content-Disposition", message.Attachment(link.Name))
	}
}

// addRuleFields adds those of the rules' fields that the response does not have already, and
// any Vary. Cache-Control and Expires are left off errors, which a cache would otherwise keep.
func addRuleFields(head *message.Head, fields []message.Field) {
	own := head.Fields.Len()
	for _, f := range fields {
		if head.Status >= http.StatusBadRequest && (f.Name == "Cache-Control" || f.Name == "Expires") {
			continue
		}
		if i := head.Fields.Index(f.Name); i < 0 || i >= own || f.Name == "Vary" {
			head.Fields.Add(f.Name, f.Value)
		}
	}
}

// lastValue returns the value of a request's last field with a name, or nil.
func lastValue(r *parse.Request, lowerName string) (last []byte) {
	r.EachValue(lowerName, func(value []byte) { last = value })
	return last
}
