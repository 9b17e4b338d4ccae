package respond

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/httpx/internal/plan"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/fair"
	"github.com/ringserve/ringserve/internal/upload"
)

// This file has the requests of tus 1.0. An upload's URL is a secret name in the folder that it was posted to.

// commitInterval is the least time between two saves of an upload's offset. A crash loses what has arrived since the last.
const commitInterval = 2 * time.Second

var (
	errTusVersion = &refusedWrite{http.StatusPreconditionFailed, "the request needs Tus-Resumable: " + tusVersion}
	errTusMethod  = &refusedWrite{http.StatusBadRequest, "POST to a folder makes an upload, whose own URL takes HEAD, PATCH and DELETE"}
	errTusOffset  = &refusedWrite{http.StatusConflict, "Upload-Offset is not the upload's offset, which HEAD tells"}
	errTusTooLong = &refusedWrite{http.StatusRequestEntityTooLarge, "the body goes beyond the upload's length"}
	errTusFolder  = &refusedWrite{http.StatusConflict, upload.ErrIsFolder.Error()}
)

// startTus starts the handler for a request of tus, and reports whether it is one. It adds the server's offer to an OPTIONS.
func (x *Exchange) startTus() bool {
	r := x.request
	if r.Method == parse.Get || r.Method == parse.Head && !upload.HasSecret(x.name) {
		return false
	}
	if folder, _ := x.view.Site.UploadFor(x.name); folder == nil || !x.namesFile() {
		return false
	}
	creates := string(r.MethodName) == http.MethodPost && (lastValue(r, "tus-resumable") != nil || lastValue(r, "upload-length") != nil)
	if r.Method != parse.Options && !creates && !upload.HasSecret(x.name) {
		return false
	}
	x.fields = append(x.fields, message.Field{Name: "Tus-Resumable", Value: tusVersion}, message.Field{Name: "Tus-Version", Value: tusVersion})
	if r.Method != parse.Options {
		x.startWrite((*writeRequest).tus)
		return true
	}
	x.fields = append(x.fields, message.Field{Name: "Tus-Extension", Value: tusExtensions}, message.Field{Name: "Tus-Checksum-Algorithm", Value: tusChecksumNames})
	if size := x.service.Uploads.maxSize; size < math.MaxInt64 {
		x.fields = append(x.fields, message.Field{Name: "Tus-Max-Size", Value: strconv.FormatInt(size, 10)})
	}
	return false
}

func (q *writeRequest) tus(w http.ResponseWriter, r *http.Request) (err error) {
	method := r.Method
	if method == http.MethodPost { // The check of the origin lets HEAD pass, so only POST may stand for another method.
		method = cmp.Or(r.Header.Get("X-HTTP-Method-Override"), method)
	}
	w.Header().Set("Cache-Control", noStore)
	switch isUpload := upload.HasSecret(q.name); {
	case r.Header.Get("Tus-Resumable") != tusVersion:
		return errTusVersion
	case !isUpload && method == http.MethodPost:
		err = q.createUpload(w, r)
	case isUpload && (method == http.MethodHead || method == http.MethodPatch || method == http.MethodDelete):
		err = q.continueUpload(w, r, method)
	default:
		return errTusMethod
	}
	if errors.Is(err, upload.ErrIsFolder) {
		return errTusFolder
	}
	return err
}

// createUpload makes an upload, and takes any first part of it. From here on, q.name is the file's.
func (q *writeRequest) createUpload(w http.ResponseWriter, r *http.Request) error {
	creation, err := parseCreation(r)
	if err != nil {
		return err
	}
	secret := upload.NewSecret()
	location := hrefOf(r, site.AppendChild(bytes.Clone(q.name), secret), false)
	posted, _ := q.Site.UploadFor(q.name)
	q.name = site.AppendChild(q.name, creation.filename)
	if folder, _ := q.Site.UploadFor(q.name); folder != posted { // The URL would not lead to the record.
		return site.ErrReadOnly
	}
	tree, name, err := q.open(site.Add, q.name)
	if err != nil {
		return err
	}
	defer tree.Close()
	if creation.length > q.service.Uploads.maxSize {
		return q.tooLarge()
	}
	awaitDisk(w)
	u, err := tree.Begin(secret, q.termsOf(name, creation), q.mayStore)
	if err != nil {
		return err
	}
	defer u.Close()
	if creation.hasPart || creation.length == 0 {
		if err := q.receivePart(w, r, u, creation.checksum); err != nil {
			_ = u.Remove() // The client never learns its URL.
			return err
		}
	}
	w.Header().Set("Location", location)
	reportProgress(w, u, http.StatusCreated)
	return nil
}

func (q *writeRequest) termsOf(name string, c creation) upload.Terms {
	terms := upload.Terms{
		Name: name, Length: c.length, Owner: q.User, Metadata: c.metadata,
		IfMatch: q.conditions.IfMatch, IfNoneMatch: q.conditions.IfNoneMatch, IfUnmodifiedSince: q.conditions.IfUnmodifiedSince,
	}
	if !q.isUser() {
		terms.Owner, terms.Stranger = fair.HostOf(q.Client).String(), true
	}
	return terms
}

// continueUpload handles a request for an upload's URL. It interrupts an earlier request only once its own checks have passed.
func (q *writeRequest) continueUpload(w http.ResponseWriter, r *http.Request, method string) error {
	folder, rest := q.Site.UploadFor(q.name)
	tree, err := q.openTree(folder)
	if err != nil {
		return err
	}
	defer tree.Close()
	u, err := tree.Find(upload.SecretOf(q.name))
	if err != nil {
		return err
	}
	defer u.Close()
	q.name = append(q.name[:len(q.name)-len(rest)], u.Name...)
	q.conditions = plan.WriteConditions{IfMatch: u.IfMatch, IfNoneMatch: u.IfNoneMatch, IfUnmodifiedSince: u.IfUnmodifiedSince}
	if err := q.mayContinue(u); err != nil {
		return err
	}
	if method == http.MethodPatch {
		err := q.patchUpload(w, r, u)
		if err != nil && !errors.Is(err, upload.ErrGone) && !u.Removed() && !u.Finished() {
			q.errorFields = []message.Field{{Name: "Upload-Expires", Value: expiryOf(u)}}
		}
		return err
	}
	awaitDisk(w)
	if err := u.Take(r.Context()); err != nil {
		return err
	}
	if method == http.MethodHead {
		w.Header().Set("Upload-Length", strconv.FormatInt(u.Length, 10))
		w.Header().Set("Upload-Metadata", u.Metadata)
		reportProgress(w, u, http.StatusOK)
		return nil
	}
	if err := u.Remove(); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// mayContinue admits the upload's user. A stranger's address may change, so there the URL alone counts.
func (q *writeRequest) mayContinue(u *upload.Resumable) error {
	switch {
	case u.Stranger || q.isUser() && q.User == u.Owner:
		return q.may(site.Add, q.name)
	case q.refusal != nil:
		return site.ErrProtected
	}
	return upload.ErrGone
}

func (q *writeRequest) patchUpload(w http.ResponseWriter, r *http.Request, u *upload.Resumable) error {
	offset, err := parseSize(r.Header, "Upload-Offset")
	if err != nil {
		return err
	}
	checksum, err := parsePart(r.Header)
	if err != nil {
		return err
	}
	awaitDisk(w)
	switch err := u.Take(r.Context()); {
	case err != nil:
		return err
	case offset != u.Offset():
		return errTusOffset
	case u.Finished() && r.ContentLength > 0:
		return errTusTooLong
	case u.Finished():
	case u.Length > q.service.Uploads.maxSize: // The limit has been lowered since.
		return q.tooLarge()
	default:
		if err := q.receivePart(w, r, u, checksum); err != nil {
			return err
		}
	}
	reportProgress(w, u, http.StatusNoContent)
	return nil
}

// receivePart appends the body to an upload, and publishes the file if that completes it. checksum may be nil.
func (q *writeRequest) receivePart(w http.ResponseWriter, r *http.Request, u *upload.Resumable, checksum *bodyDigest) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // The idle timeout applies again while the body arrives.
	end, err := writePart(r, u, checksum)
	awaitDisk(w)
	if err == nil && end == u.Length {
		if err = q.stillMayAdd(r); err == nil {
			stored, err := u.Publish(q.mayStore)
			if err == nil {
				q.setStoredTag(w, stored)
			}
			return err
		}
	}
	return cmp.Or(u.Commit(end), u.Rewind(), err)
}

// writePart writes the body at the upload's offset. end is where the bytes that may be kept end, also after an error.
func writePart(r *http.Request, u *upload.Resumable, checksum *bodyDigest) (end int64, err error) {
	start, staged, committed := u.Offset(), u.Staged(), time.Now()
	to := bridge.Destination{File: staged.File(), Offset: start, Limit: u.Length - start, Check: staged.CheckSpace}
	if checksum != nil {
		to.Hash = checksum
	} else {
		to.Check = func(written int64) error {
			if err := staged.CheckSpace(written); err != nil || time.Since(committed) < commitInterval {
				return err
			}
			defer func() { committed = time.Now() }()
			return u.Commit(start + written)
		}
	}
	room, err := staged.Room()
	if err != nil {
		return start, err
	}
	ctx, stop := u.Watch(r.Context())
	defer stop()
	written, err := receiveWithin(ctx, r, to, room)
	switch {
	case errors.Is(err, bridge.ErrTooLarge):
		return start, errTusTooLong
	case err != nil && (checksum != nil || !isAny(err, bridge.ErrIncomplete, upload.ErrNoSpace)):
		written = 0 // The bytes cannot be verified, or the disk may have lost some.
	case checksum != nil && !bytes.Equal(checksum.Sum(nil), checksum.want):
		return start, errTusChecksum
	}
	if errors.Is(err, upload.ErrSuperseded) {
		err = upload.ErrSuperseded // Otherwise the ErrIncomplete that wraps it would decide the status.
	}
	return start + written, err
}

// stillMayAdd asks about the user again, since an account can be removed while a long body arrives.
func (q *writeRequest) stillMayAdd(r *http.Request) error {
	if q.isUser() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), authz.Timeout)
		defer cancel()
		q.refusal = q.Authorize(r.WithContext(ctx))
		if q.refusal != nil {
			return site.ErrProtected
		}
	}
	return q.may(site.Add, q.name)
}

func reportProgress(w http.ResponseWriter, u *upload.Resumable, status int) {
	w.Header().Set("Upload-Offset", strconv.FormatInt(u.Offset(), 10))
	if !u.Finished() {
		w.Header().Set("Upload-Expires", expiryOf(u))
	}
	w.WriteHeader(status)
}

func expiryOf(u *upload.Resumable) string { return u.Expires().UTC().Format(http.TimeFormat) }
