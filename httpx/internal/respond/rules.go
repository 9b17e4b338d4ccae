package respond

import (
	"bytes"

	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// applyRules takes the fields and the actions that the rules give a name.
func (x *Exchange) applyRules(name []byte) { x.actions, x.fields = x.view.Actions(name, x.fields) }

// redirectByRule answers with the redirect in x.actions.
func (x *Exchange) redirectByRule() {
	to, r := x.actions.Redirect, x.responder
	var folder bool
	r.scratch, folder = to.AppendDestination(r.scratch[:0], x.name, x.folder)
	if to.Origin == "" {
		x.name = append(x.name[:0], r.scratch...)
		x.redirect(to.Status, "", folder)
		return
	}
	x.plan.Plain(x.request, to.Status)
	fields := x.answerWithText()
	fields.End(resolve.AppendLocation(append(fields.Begin("Location"), to.Origin...), r.scratch, folder, x.request.Query, x.request.HasQuery))
}

// describeFile finds the media type of the file that was just opened, the coding that it is in, and its rate.
func (x *Exchange) describeFile(name []byte) {
	f, a := &x.finding, &x.actions
	x.clientRate, x.rateRule = x.view.ClientRate(&x.responder.target)
	if a.Encoding != nil {
		name = bytes.TrimSuffix(name, []byte(a.Encoding.Suffix())) // Once it is decoded, a.json.gz is JSON.
	}
	f.kind, f.stored = x.service.Types.Lookup(name), plan.Identity
	switch {
	case a.Encoding != nil:
		f.stored = *a.Encoding
	case f.kind.Gzipped:
		f.stored = plan.Gzip
	}
	if a.Type != nil {
		f.kind = *a.Type
	}
}

// offersByName returns the forms in which a folder can be had, before it is opened.
func (x *Exchange) offersByName(name []byte) site.Offers {
	t := &x.responder.unopened
	t.Name = name
	return x.view.Offers(t)
}

// explain tells the Explain hook how the response came about. It relies on the
// responder's target, so the server must have only this request.
func (x *Exchange) explain() {
	e := x.view.Explain(x.name, &x.responder.target)
	e.Refusal, e.ClientRate = x.refusal, x.clientRate
	x.service.Explain(e)
}
