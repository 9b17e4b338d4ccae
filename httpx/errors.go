package httpx

import (
	"errors"
	"log/slog"
	"net/http"
	"syscall"

	"github.com/ringserve/ringserve/conn"
)

// isMissing includes names that the file system could not hold.
func isMissing(err error) bool {
	return isAny(err, syscall.ENOENT, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EILSEQ)
}

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// statusOf maps a failure to open name to a status, and logs what an operator can mend.
func statusOf(err error, name []byte, log *slog.Logger) int {
	switch {
	case isMissing(err):
		return http.StatusNotFound
	case errors.Is(err, conn.ErrSymlink):
		log.Warn("refused a symbolic link; see --symlinks", "path", "/"+string(name), "error", err)
		return http.StatusForbidden
	case isAny(err, syscall.EACCES, syscall.EPERM, syscall.ELOOP, conn.ErrSpecialFile, errNotAdmitted, errProtected):
		return http.StatusForbidden
	}
	log.Error("cannot open", "path", "/"+string(name), "error", err)
	if isAny(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN) {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
