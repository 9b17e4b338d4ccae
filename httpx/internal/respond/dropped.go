package respond

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// Finder writes ._NAME and .DS_Store beside the user's files, and fails a copy if it cannot. This file answers
// as if they were stored as empty files. Nothing reaches the disk.

// maxDropped limits the body of a dropped file, which may hold a resource fork.
const maxDropped = 64 << 20

var errDroppedSize = &refusedWrite{http.StatusRequestEntityTooLarge, "that file is not kept, and is too large to take"}

// answerDropped answers a request to read such a file, and reports whether it did. One that is on disk and is served is left alone.
func (x *Exchange) answerDropped() bool {
	if x.folder || !dav.IsDropped(x.name) {
		return false
	}
	at, found := x.findDropped()
	switch {
	case !found && x.view.Shows(x.name):
		return false
	case !found:
		x.answer(http.StatusNotFound) // A dot name's usual 403 would tell Finder that it may not write one.
	case x.isPropfind():
		x.startPropfind(dav.Resource{Modified: at})
	default:
		x.plan.Plain(x.request, http.StatusOK)
		x.sendUncached(0, "application/octet-stream", nil)
	}
	return true
}

func (q *writeRequest) droppedName(name []byte) dav.DroppedName {
	return dav.DroppedName{Client: q.Client, Host: string(q.host), Name: string(name)}
}

func (x *Exchange) findDropped() (at time.Time, found bool) {
	return x.service.WebDAV.dropped.Find(dav.DroppedName{Client: x.view.Client, Host: string(x.host), Name: string(x.name)})
}

// dropsWrite reports whether a request that writes is for such a file.
func (x *Exchange) dropsWrite() bool {
	if x.folder || !dav.IsDropped(x.name) {
		return false
	}
	switch string(x.request.MethodName) {
	case http.MethodPut, "LOCK", "UNLOCK":
		return true
	case http.MethodDelete, "MOVE", "COPY", "PROPPATCH":
		_, found := x.findDropped()
		return found || !x.view.Shows(x.name)
	}
	return false
}

// mayDrop needs the right to add the same name without its dot, in a folder that exists.
func (q *writeRequest) mayDrop(name []byte) error {
	base := bytes.LastIndexByte(name, '/') + 1
	tree, relative, err := q.open(site.Add, slices.Concat(name[:base], name[base+1:]))
	if err != nil {
		return err
	}
	defer tree.Close()
	if q.Terms.Link != nil {
		return site.ErrNotAdmitted
	}
	return tree.CheckFolderOf(relative)
}

func (q *writeRequest) drop(w http.ResponseWriter, r *http.Request) error {
	if err := q.mayDrop(q.name); err != nil {
		return err
	}
	dropped, name := q.service.WebDAV.dropped, q.droppedName(q.name)
	_, existed := dropped.Find(name)
	switch r.Method {
	case http.MethodPut:
		if err := discardBody(r, min(maxDropped, q.service.Uploads.maxSize)); err != nil {
			return err
		}
		dropped.Add(name)
		acknowledge(w, existed)
	case "LOCK":
		return q.lockDropped(w, r, existed)
	case "PROPPATCH":
		patch, err := dav.ReadPatch(r.Body)
		if err != nil {
			return err
		}
		patch.Send(w, hrefOf(r, q.name, false))
	case "MOVE", "COPY":
		return q.moveDropped(w, r)
	case http.MethodDelete:
		dropped.Remove(name)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}

func discardBody(r *http.Request, limit int64) error {
	if r.ContentLength > limit {
		return errDroppedSize
	}
	switch n, err := io.Copy(io.Discard, io.LimitReader(r.Body, limit+1)); {
	case n > limit:
		return errDroppedSize
	case err != nil:
		return bridge.ErrIncomplete
	}
	return nil
}

// lockDropped grants a lock that is in no table, and so blocks nobody.
func (q *writeRequest) lockDropped(w http.ResponseWriter, r *http.Request, existed bool) error {
	asked, err := dav.ReadLock(r.Body)
	if err != nil {
		return err
	}
	l, status := cmp.Or(asked, &dav.Lock{}).Unlisted(dav.ParseTimeout(r.Header.Get("Timeout"))), http.StatusOK
	if asked == nil {
		if len(q.holder.Tokens) > 0 {
			l.Token = q.holder.Tokens[0]
		}
	} else {
		w.Header().Set("Lock-Token", "<"+l.Token+">")
		if !existed {
			status = http.StatusCreated
		}
	}
	q.service.WebDAV.dropped.Add(q.droppedName(q.name))
	dav.ActiveLock{Lock: l, RootHref: hrefOf(r, q.name, false), Own: true}.Send(w, status)
	return nil
}

func (q *writeRequest) moveDropped(w http.ResponseWriter, r *http.Request) error {
	destination, err := destinationOf(r)
	if err != nil {
		return err
	}
	if !dav.IsDropped(destination) {
		return fs.ErrNotExist
	}
	if err := q.mayDrop(destination); err != nil {
		return err
	}
	if r.Method == "MOVE" {
		q.service.WebDAV.dropped.Remove(q.droppedName(q.name))
	}
	q.service.WebDAV.dropped.Add(q.droppedName(destination))
	acknowledge(w, false)
	return nil
}
