package respond

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/media"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/resolve"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// applyRules takes the fields and the actions that the rules give a name.
func (x *Exchange) applyRules(name []byte) {
	x.fields = x.fields[:0]
	if x.view.Site.SetsValues() {
		x.actions, x.fields = x.view.Actions(name, x.fields)
	}
}

// redirectByRule answers with the redirect in x.actions.
func (x *Exchange) redirectByRule() {
	to, r, request := x.actions.Redirect, x.responder, x.request
	var folder bool
	r.scratch, folder = to.AppendDestination(r.scratch[:0], x.name, x.folder)
	x.plan.Plain(request, to.Status)
	fields := x.answerWithText()
	location := fields.Begin("Location")
	if to.Origin == "" {
		location = x.appendLocation(location, r.scratch, folder, request.Query, request.HasQuery)
	} else { // The base path is this site's, so a whole URL does not get it.
		query := withoutSignature(request.Query)
		hasQuery := len(query) > 0 || request.HasQuery && len(request.Query) == 0
		location = resolve.AppendLocation(append(location, to.Origin...), r.scratch, folder, query, hasQuery)
	}
	fields.End(location)
}

// withoutSignature returns a query without the signature of a signed link. Another host could use that of
// a link to a folder to read the whole folder here.
func withoutSignature(query []byte) []byte {
	if len(query) == 0 {
		return nil
	}
	pairs := slices.DeleteFunc(bytes.Split(query, []byte("&")), func(pair []byte) bool {
		key, _, _ := bytes.Cut(pair, []byte("="))
		decoded, _ := url.QueryUnescape(string(key)) // A key that cannot be decoded is no link's.
		return decoded == "signature"
	})
	return bytes.Join(pairs, []byte("&"))
}

// describeFile finds the media type of the file that was just opened, the coding that it is in, and its rate.
func (x *Exchange) describeFile(name []byte) {
	x.clientRate, x.rateRule = x.view.ClientRate(&x.responder.target, &x.actions)
	x.finding.kind, x.finding.stored = x.service.typeOf(name, &x.actions)
}

// typeOf returns a file's media type and the coding that it is in. a is what the rules say about its name.
func (s *Service) typeOf(name []byte, a *site.Actions) (kind media.Type, stored plan.Encoding) {
	if a.Encoding != nil {
		name = bytes.TrimSuffix(name, []byte(a.Encoding.Suffix())) // Once it is decoded, a.json.gz is JSON.
	}
	kind, stored = s.Types.Lookup(name), plan.Identity
	switch {
	case a.Encoding != nil:
		stored = *a.Encoding
	case kind.Gzipped:
		stored = plan.Gzip
	}
	if a.Type != nil {
		kind = *a.Type
	}
	return kind, stored
}

// describeStored returns the validators and the media type that a GET of a file gives without Accept-Encoding.
func (s *Service) describeStored(v *site.View, name []byte, size int64, modTime time.Time) *plan.File {
	actions, _ := v.Actions(name, nil)
	kind, coding := s.typeOf(name, &actions)
	file := plan.Stored(size, modTime)
	file.Type, file.Encoding = kind.Name, coding
	return file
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
	x.chooseSite() // A request that was refused early has no site yet.
	e := x.view.Explain(x.name, &x.responder.target)
	e.Refusal, e.ClientRate = x.refusal, x.clientRate
	if !x.admitted || errors.Is(x.refusal, errDotDot) { // The request was refused before it had a name.
		e.Path, e.Rules = "", nil
	} else if x.isWritable() {
		e.Writing = x.view.ExplainWriting(x.name)
	}
	x.service.Explain(e)
}
