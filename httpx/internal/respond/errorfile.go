package respond

import (
	"errors"
	"sync/atomic"

	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/loop"
)

// maxErrorFile limits a body that no quota, rate or queue applies to.
const maxErrorFile = 256 << 10

var errUnfitErrorFile = errors.New("it is not a file of at most 256 KiB outside the upload folders")

// An ErrorFile is a file of the site that is sent in place of the built-in response for a status.
type ErrorFile struct {
	Name []byte

	warned atomic.Bool
}

// errorFileSearch is the state of the search for an ErrorFile.
type errorFileSearch struct {
	file    *ErrorFile
	problem problem
	hasHome bool // The folder of a virtual host has been found.
}

// startErrorFile begins to look for the file for the planned error, and reports whether it did.
func (x *Exchange) startErrorFile(p problem) bool {
	file := x.service.ErrorPages[x.plan.Status]
	if file == nil || x.malformed || x.service.HTTPSPort != 0 && !x.isHTTPS() {
		return false
	}
	x.closeFile() // A request must not hold one file while it waits for another.
	if !x.admitted {
		x.chooseSite()
	}
	if x.service.Explain != nil {
		x.explain() // The search replaces the request's own target.
	}
	x.errorFile, x.step = errorFileSearch{file: file, problem: p}, findErrorFile
	return true
}

// findErrorFile sends the file, or the built-in response if the client cannot have the file.
func (x *Exchange) findErrorFile() bool {
	search := &x.errorFile
	file, err := x.openErrorFile()
	switch {
	case errors.Is(err, loop.ErrPending):
		return false
	case err == nil:
		x.sendErrorFile(file)
		return true
	case !isAny(err, site.ErrNotAdmitted, site.ErrProtected) && !search.file.warned.Swap(true):
		x.service.Log.Warn("cannot send an error page, and sends the built-in one", "path", "/"+string(search.file.Name), "error", err)
	}
	x.sendBuiltInError(search.problem)
	return true
}

func (x *Exchange) openErrorFile() (*files.File, error) {
	s, search := x.view.Site, &x.errorFile
	wasInternal := x.view.Internal
	defer func() { x.view.Internal = wasInternal }()
	x.view.Internal = s.IsInternal(search.file.Name) // The operator has named the file, and not the client.
	if !s.HasMounts() || !x.view.Internal && s.RouteFor(search.file.Name, false) != nil {
		return nil, site.ErrNotAdmitted
	}
	m, rest := s.MountFor(search.file.Name)
	if m.Unavailable() || m.Only != "" {
		return nil, site.ErrNotAdmitted
	}
	x.finding.mount = m
	if m.ByHost && !search.hasHome {
		if err := x.openHome(); err != nil {
			return nil, err
		}
		search.hasHome = true
	}
	file, err := x.open(rest)
	if err == nil && (file.IsDir() || file.Size() > maxErrorFile || x.isUploaded()) {
		file.Close()
		return nil, errUnfitErrorFile
	}
	return file, err
}

// sendErrorFile sends the whole file, since the request's ranges and conditions are about another.
func (x *Exchange) sendErrorFile(file *files.File) {
	defer file.Close()
	x.plan.ReplaceText(x.service.Types.Lookup(x.errorFile.file.Name).Name, int(file.Size()))
	if x.request.Method != parse.Head && file.Size() > 0 {
		x.body = x.responder.transfers.New(x.peer.Seat(), file.Size())
		x.body.SetSpan(file, 0, file.Size())
	}
	x.answerUncached(x.errorFile.problem.retryAfter)
}
