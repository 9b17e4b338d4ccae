package respond

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

var (
	errPutFolder  = &refusedWrite{http.StatusBadRequest, "a file's name cannot end in a slash; MKCOL makes a folder"}
	errPutRange   = &refusedWrite{http.StatusBadRequest, "PUT takes a whole file, so it cannot have a Content-Range"}
	errPutEncoded = &refusedWrite{http.StatusUnsupportedMediaType, "a file is stored as it is sent, so it cannot have a Content-Encoding"}
)

// put stores the body under the request's name. Every refusal that does not depend on the body comes before that is read.
func (q *writeRequest) put(w http.ResponseWriter, r *http.Request) error {
	tree, name, err := q.open(site.Add, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := q.checkPutFields(r); err != nil {
		return err
	}
	digests, err := parseBodyDigests(r.Header)
	if err != nil {
		return err
	}
	// WebDAV wants 409 for a missing folder, but an upload link has no other way to make one.
	makeFolders := q.service.WebDAV == nil || q.Terms.Link != nil
	staged, err := tree.Stage(name, upload.Options{Condition: q.mayStore, MakeFolders: makeFolders})
	if err != nil {
		return err
	}
	defer staged.Close()
	if err := q.receive(r, staged, digests); err != nil {
		return err
	}
	awaitDisk(w)
	modTime := q.askedModTime(r)
	stored, err := staged.Publish(q.mayStore, modTime)
	if err != nil {
		return err
	}
	if !modTime.IsZero() {
		w.Header().Set("X-OC-Mtime", "accepted")
	}
	q.setStoredTag(w, stored)
	acknowledge(w, stored.Replaced)
	return nil
}

func (q *writeRequest) setStoredTag(w http.ResponseWriter, stored upload.Result) {
	if tag := q.service.describeStored(q.View, q.name, stored.Size, stored.ModTime).ETag(); tag != "" {
		w.Header().Set("ETag", tag)
	}
}

func isEncoded(header http.Header) bool {
	coding := header.Get("Content-Encoding")
	return coding != "" && !strings.EqualFold(coding, "identity")
}

func (q *writeRequest) checkPutFields(r *http.Request) error {
	switch {
	case q.folder:
		return errPutFolder
	case len(r.Header.Values("Content-Range")) > 0: // RFC 9110 section 14.5.
		return errPutRange
	case isEncoded(r.Header):
		return errPutEncoded
	case q.announcedLength(r) > q.service.Uploads.maxSize:
		return q.tooLarge()
	}
	return nil
}

// announcedLength is -1 if the length is not known. Finder sends chunks, and the length in a field of its own.
func (q *writeRequest) announcedLength(r *http.Request) int64 {
	if r.ContentLength < 0 && q.service.WebDAV != nil {
		if length, err := strconv.ParseUint(r.Header.Get("X-Expected-Entity-Length"), 10, 63); err == nil {
			return int64(length)
		}
	}
	return r.ContentLength
}

// askedModTime returns the time that a WebDAV client gives its file in ownCloud's field, or zero.
func (q *writeRequest) askedModTime(r *http.Request) (modTime time.Time) {
	if q.service.WebDAV != nil {
		modTime, _ = dav.ParseModTime(r.Header.Get("X-OC-Mtime"))
	}
	return modTime
}

func (q *writeRequest) tooLarge() error {
	return &refusedWrite{http.StatusRequestEntityTooLarge, fmt.Sprintf("an upload may have at most %d bytes", q.service.Uploads.maxSize)}
}

// mayStore is the upload.Condition of a PUT. A client that may only add is refused if the name has appeared meanwhile.
func (q *writeRequest) mayStore(existing upload.Info) error {
	if existing.Kind != upload.Missing && string(q.conditions.IfNoneMatch) != "*" {
		if err := q.may(site.Change, q.name); errors.Is(err, site.ErrProtected) && q.refusal != nil {
			return err
		} else if err != nil {
			return errOnlyAdd
		}
	}
	return q.meetsConditions(existing)
}

// receive writes the body to a staged file. Only a user's announced size is reserved: anyone else
// takes space only by sending bytes.
func (q *writeRequest) receive(r *http.Request, staged *upload.Staged, digests bodyDigests) error {
	length := q.announcedLength(r)
	room, err := staged.Room()
	switch {
	case err != nil:
	case length > room:
		err = upload.ErrNoSpace
	case length > 0 && q.isUser():
		err = staged.Reserve(length)
	}
	if err != nil {
		return err
	}
	to := bridge.Destination{File: staged.File(), Limit: q.service.Uploads.maxSize, Hash: digests.writer(), Check: staged.CheckSpace}
	switch written, err := receiveWithin(r.Context(), r, to, room); {
	case errors.Is(err, bridge.ErrTooLarge):
		return q.tooLarge()
	case err == nil && written < length:
		return bridge.ErrIncomplete
	case err != nil:
		return err
	}
	return digests.verify()
}

// receiveWithin is bridge.ReceiveBody for a disk that has room for so many bytes.
func receiveWithin(ctx context.Context, r *http.Request, to bridge.Destination, room int64) (written int64, err error) {
	limit := to.Limit
	to.Limit = min(limit, room)
	written, err = bridge.ReceiveBody(ctx, r, to)
	switch {
	case errors.Is(err, bridge.ErrTooLarge) && room < limit:
		err = upload.ErrNoSpace
	case err == nil && written < r.ContentLength:
		err = bridge.ErrIncomplete
	}
	return written, err
}
