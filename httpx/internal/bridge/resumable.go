package bridge

import "net/http"

// CanResume reports whether w is a handler's own writer, with no status written to it yet.
func CanResume(w http.ResponseWriter) bool {
	own, ok := w.(*response)
	return ok && own.status == 0
}
