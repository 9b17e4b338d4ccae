package httpx

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/internal/control"
)

// Label describes the latest request on c. The name has the host where that chose the site,
// and never the query, which may hold a signature.
func (d *driver) Label(c *conn.Conn) control.Label {
	s := c.State.(*session)
	x := s.current
	if x == nil {
		for x = range s.answered.All {
		}
	}
	if x == nil {
		return control.Label{}
	}
	label := control.Label{
		Name:    slices.Concat(x.host, []byte("/"), x.name),
		Archive: x.folder && x.settings.archives && x.request.Asks("tar"),
	}
	if x.response.Status == http.StatusPartialContent {
		label.Range = rangeOf(x.response.Selection())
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

func (d *driver) Count(counters control.Counters) {
	for status, n := range d.responses {
		if n > 0 {
			counters[control.Responses+strconv.Itoa(status)] += n
		}
	}
}
