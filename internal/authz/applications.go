package authz

import (
	"net/http"
	"strings"
)

// AccelRedirect is the field in which a handler names a file for the server to send.
const AccelRedirect = "X-Accel-Redirect"

// Redirects reports whether a response with this status, and this value of AccelRedirect, is replaced
// by a file. The status counts so that a handler which names a file and then fails sends no file.
func Redirects(status int, target string) bool {
	return target != "" && status < http.StatusMultipleChoices
}

// ApplicationCookies returns a request's cookies without the server's own, with which a program or
// an application could impersonate the user.
func ApplicationCookies(header http.Header) string {
	var kept []string
	for cookie := range strings.SplitSeq(strings.Join(header["Cookie"], ";"), ";") {
		cookie = strings.TrimSpace(cookie)
		if cookie != "" && !strings.HasPrefix(strings.TrimPrefix(cookie, "__Host-"), "ringserve") {
			kept = append(kept, cookie)
		}
	}
	return strings.Join(kept, "; ")
}
