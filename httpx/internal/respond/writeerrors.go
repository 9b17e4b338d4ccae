package respond

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/dav"
	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

// A refusedWrite is an error that has its own status, and whose text the client is told.
type refusedWrite struct {
	status int
	text   string
}

func (e *refusedWrite) Error() string { return e.text }

func badField(format string, args ...any) error {
	return &refusedWrite{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

var (
	errCondition   = &refusedWrite{http.StatusPreconditionFailed, "what has this name does not meet the request's conditions"}
	errNotWritable = errors.New("nothing may be written there")
	errBeneath     = &refusedWrite{http.StatusForbidden, "the folder holds something that this client may not change"}
	errOnlyAdd     = &refusedWrite{http.StatusForbidden, "that name exists already, and this client may only add files"}
)

// writeStatuses has the statuses of other packages' errors. The client is told text, or else the error's own.
var writeStatuses = []struct {
	err    error
	status int
	text   string
}{
	{upload.ErrBadName, http.StatusBadRequest, ""},
	{syscall.ENAMETOOLONG, http.StatusBadRequest, "the name is too long for this disk"},
	{syscall.EILSEQ, http.StatusBadRequest, "the name has a character that this disk does not allow"},
	{bridge.ErrIncomplete, http.StatusBadRequest, bridge.ErrIncomplete.Error()},
	{dav.ErrMalformed, http.StatusBadRequest, ""},
	{dav.ErrTooLarge, http.StatusRequestEntityTooLarge, ""},
	{upload.ErrHeld, http.StatusLocked, ""},
	{dav.ErrLocked, http.StatusLocked, ""},
	{dav.ErrTooManyLocks, http.StatusTooManyRequests, ""},
	{context.Canceled, http.StatusBadRequest, "the client has left"},
	{folder.ErrTooMany, http.StatusForbidden, ""},
	{share.ErrTooLarge, http.StatusForbidden, ""},
	{share.ErrBusy, http.StatusServiceUnavailable, ""},
	{site.ErrReadOnly, http.StatusForbidden, errNotWritable.Error()},
	{upload.ErrSpecial, http.StatusForbidden, ""},
	{upload.ErrOverlap, http.StatusForbidden, ""},
	{upload.ErrTooMany, http.StatusForbidden, ""},
	{upload.ErrGone, http.StatusNotFound, ""},
	{upload.ErrExists, http.StatusMethodNotAllowed, ""},
	{upload.ErrIsFolder, http.StatusMethodNotAllowed, ""},
	{upload.ErrNoFolder, http.StatusConflict, ""},
	{upload.ErrInUse, http.StatusConflict, ""},
	{upload.ErrChanged, http.StatusConflict, ""},
	{syscall.ENOTEMPTY, http.StatusConflict, upload.ErrChanged.Error()},
	{syscall.EEXIST, http.StatusConflict, upload.ErrChanged.Error()},
	{syscall.EFBIG, http.StatusRequestEntityTooLarge, "the file is too large for this disk"},
	{upload.ErrSuperseded, http.StatusConflict, ""},
	{upload.ErrBusy, http.StatusLocked, ""},
	{upload.ErrQuota, http.StatusTooManyRequests, ""},
	{upload.ErrNewer, http.StatusServiceUnavailable, ""},
	{upload.ErrLocked, http.StatusServiceUnavailable, ""},
	{upload.ErrNoSpace, http.StatusInsufficientStorage, ""},
	{syscall.ENOSPC, http.StatusInsufficientStorage, "the disk is full"},
	{syscall.EDQUOT, http.StatusInsufficientStorage, "the disk's quota is used up"},
}

// fail answers with the status of an error, and logs what an operator can fix.
func (q *writeRequest) fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, site.ErrProtected) && q.refusal != nil {
		q.refusal.ServeHTTP(w, r)
		return
	}
	status, why := describeWriteError(err)
	if status >= http.StatusInternalServerError || isAny(err, syscall.EACCES, syscall.EPERM) {
		q.service.Log.Error("cannot write", "method", r.Method, "path", "/"+string(q.name), "error", err)
	}
	failHandler(w, status, why, q.errorFields...)
}

func describeWriteError(err error) (status int, why error) {
	if refused, ok := errors.AsType[*refusedWrite](err); ok {
		return refused.status, refused
	}
	for _, known := range writeStatuses {
		switch {
		case !errors.Is(err, known.err):
		case known.text == "":
			return known.status, err
		default:
			return known.status, errors.New(known.text)
		}
	}
	switch {
	case isAny(err, syscall.EACCES, syscall.EPERM):
		return http.StatusForbidden, errors.New("the server has no permission to write there")
	case isAny(err, site.ErrNotAdmitted, site.ErrProtected):
		return http.StatusForbidden, nil
	case isAny(err, fs.ErrNotExist, syscall.ENOTDIR):
		return http.StatusNotFound, nil
	case isAny(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN):
		return http.StatusServiceUnavailable, nil
	}
	return http.StatusInternalServerError, nil
}
