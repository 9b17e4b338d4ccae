package respond

import (
	"net/http"
	"slices"

	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/control"
)

// Label describes the exchange's body for the status page. The name includes the host if the host
// chose the site. It never includes the query, which may hold a signature.
func (x *Exchange) Label() control.Label {
	label := control.Label{
		Name:    slices.Concat(x.host, []byte("/"), x.name),
		Archive: x.folder && x.service.Archives && x.request.Asks("tar"),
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
