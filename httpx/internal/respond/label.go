package respond

import (
	"net/http"
	"slices"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/control"
)

var protocolNames = [...]string{"HTTP/1.0", "HTTP/1.1", "HTTP/2", "HTTP/3"}

// protocolOf returns an index of protocolNames. HTTP/3 can come only through net/http.
func protocolOf(r *parse.Request) int {
	if r.Major >= 2 {
		return min(r.Major, 3)
	}
	return min(r.Minor, 1)
}

// Label describes the exchange's body for the status page. The name includes the host if the host
// chose the site. It never includes the query, which may hold a signature.
func (x *Exchange) Label() control.Label {
	_, isArchive := archiveAsked(x.request)
	label := control.Label{
		Name:    slices.Concat(x.host, []byte("/"), x.name),
		Archive: x.folder && isArchive && x.offersByName(x.name).Archive,

		Protocol: protocolNames[protocolOf(x.request)],
	}
	if x.plan.Status == http.StatusPartialContent {
		label.Range = rangeOf(x.plan.Selection())
	}
	return label
}

func rangeOf(size int64, spans []plan.Span) *control.Range {
	r := &control.Range{Parts: len(spans), First: size, Of: size}
	for _, span := range spans {
		r.First, r.Last = min(r.First, span.Offset), max(r.Last, span.Offset+span.Length-1)
	}
	return r
}
