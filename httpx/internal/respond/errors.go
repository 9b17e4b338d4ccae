package respond

import (
	"errors"
	"log/slog"
	"net/http"
	"syscall"

	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/files"
)

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

// statusOf maps a failure to open name to a status, and logs failures that an operator can fix.
func statusOf(err error, name []byte, log *slog.Logger) int {
	switch {
	case site.IsMissing(err):
		return http.StatusNotFound
	case errors.Is(err, files.ErrSymlink):
		log.Warn("refused a symbolic link; see --symlinks", "path", "/"+string(name), "error", err)
		return http.StatusForbidden
	case isAny(err, syscall.EACCES, syscall.EPERM, syscall.ELOOP, files.ErrSpecialFile, site.ErrNotAdmitted, site.ErrProtected):
		return http.StatusForbidden
	}
	log.Error("cannot open", "path", "/"+string(name), "error", err)
	if isAny(err, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN) {
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
