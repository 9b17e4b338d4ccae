package respond

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
)

var errNotInLink = errors.New("this link gives no zip and no search; ask for a link to the whole folder")

// archiveAsked returns the format that a query asks for. The tar comes first, since a link may be signed for that.
func archiveAsked(r *parse.Request) (_ archive.Format, asked bool) {
	if r.Asks("tar") {
		return archive.Tar, true
	}
	return archive.Zip, r.Asks("zip")
}

// answerFolder answers with a folder's listing, its archive or a search of it.
func (x *Exchange) answerFolder() {
	format, isArchive := archiveAsked(x.request)
	offers := x.view.Offers(&x.responder.target)
	switch {
	case x.view.Internal:
		x.answer(http.StatusNotFound)
	case !x.folder:
		x.redirect(http.StatusMovedPermanently, "", true)
	case !offers.Listing || isArchive && !offers.Archive:
		x.refusal = errNotOffered
		x.answer(http.StatusForbidden)
	case !isArchive:
		x.answerListing()
	case x.chargeFolder(treeCost):
		f := x.newFolderRequest()
		f.format = format
		x.clientRate, x.rateRule = x.view.ClientRate(&x.responder.target, &x.actions)
		x.suspend(http.HandlerFunc(f.layOut), f.handlers)
	}
}

// answerListing answers with a search if the query has words, and otherwise with the listing.
func (x *Exchange) answerListing() {
	query, err := parseSearch(x.request.Query)
	switch {
	case err != nil:
		x.fail(http.StatusBadRequest, problem{why: err})
	case len(query.words) == 0:
		if x.chargeFolder(listingCost) {
			f := x.newFolderRequest()
			x.startHandler(http.HandlerFunc(f.list), f.handlers)
		}
	case x.chargeFolder(treeCost):
		s := &search{folderRequest: x.newFolderRequest(), searchQuery: query, limits: searchLimitsFor(x.service.IdleTimeout)}
		x.startHandler(s, s.handlers)
	}
}

func (x *Exchange) newFolderRequest() *folderRequest {
	var device uint64
	if x.file != nil {
		device = x.file.Device()
	}
	return &folderRequest{
		View: x.view.Detached(), filesystem: x.service.filesystem(device), service: x.service,
		name: bytes.Clone(x.name), json: x.request.Asks("json"), unmet: plan.CheckWithoutValidators(x.request),
	}
}

// linkIsForOneURL reports whether the request was admitted by a signed link that does not cover a whole folder,
// as no link of version 1 does. Such a link gives neither a zip nor a search, which its signature does not name.
// It is known only after authorizeOptionally, since a public folder may hold protected ones.
func (f *folderRequest) linkIsForOneURL() bool { return f.Terms.Link != nil && !f.Limited() }
