package accounts

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/password"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/store"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/accounts/throttle"
	"github.com/ringserve/ringserve/internal/signing"
)

// A refusal answers a request for something protected.
type refusal struct {
	gate *Gate
	err  error
}

func (f refusal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	status, text := explain(w.Header(), f.err)
	switch unknown := errors.Is(f.err, errNoCredentials) || errors.Is(f.err, errBadCredentials); {
	case unknown && isNavigation(r):
		redirect(w, signInURL(r, prefixOf(r)+r.URL.RequestURI()))
	case unknown:
		w.Header().Set("WWW-Authenticate", `Basic realm="ringserve", charset="UTF-8"`)
		http.Error(w, text, http.StatusUnauthorized)
	case isNavigation(r):
		shown := page{Title: http.StatusText(status), Problem: text}
		if status == http.StatusForbidden && f.gate.hasUsers() {
			shown.SignIn = signInURL(r, prefixOf(r)+r.URL.EscapedPath())
		}
		if !f.gate.RootIsProtected && !f.gate.NoListing && r.URL.Path != "/" {
			shown.Folder = prefixOf(r) + "/"
		}
		shown.send(w, r, status)
	default:
		http.Error(w, text, status)
	}
}

func signInURL(r *http.Request, next string) string {
	return prefixOf(r) + SignInPath + "?next=" + url.QueryEscape(next)
}

func isNavigation(r *http.Request) bool { return isRead(r) && showsPage(r) }

// showsPage is true if a browser will display the response. It cannot go by Sec-Fetch-Mode alone,
// which browsers leave out over plain HTTP, nor by Accept alone, in which some downloaders ask for HTML.
func showsPage(r *http.Request) bool {
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return strings.Contains(r.Header.Get("Accept"), "text/html") && strings.HasPrefix(r.UserAgent(), "Mozilla/")
}

// explain is the one place where an error becomes a status and words for a visitor. It sets Retry-After.
func explain(header http.Header, err error) (status int, text string) {
	if limit, ok := errors.AsType[throttle.Error](err); ok {
		wait := limit.Wait.Truncate(time.Second) + time.Second
		header.Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		return http.StatusTooManyRequests, fmt.Sprintf("Too many attempts. Try again in %v.", wait)
	}
	text = strings.ToUpper(err.Error()[:1]) + err.Error()[1:] + "."
	switch {
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, password.ErrBusy), errors.Is(err, errManyForms), errors.Is(err, errCheckFailed):
		header.Set("Retry-After", "5")
		return http.StatusServiceUnavailable, "Accounts are unavailable just now. Try again in a moment."
	case errors.Is(err, errNoSecret):
		header.Set("Retry-After", "5")
		return http.StatusServiceUnavailable, text
	case errors.Is(err, store.ErrTaken):
		return http.StatusConflict, text
	case errors.Is(err, errSlowForm):
		return http.StatusRequestTimeout, text
	case errors.Is(err, errLongForm):
		return http.StatusRequestEntityTooLarge, text
	case errors.Is(err, store.ErrBadName), errors.Is(err, password.ErrUnfit), errors.Is(err, errBadForm), errors.Is(err, errPasswordsDiffer):
		return http.StatusBadRequest, text
	case errors.Is(err, signing.ErrExpired), errors.Is(err, signing.ErrAltered):
		return http.StatusForbidden, text + " Ask for a new one."
	}
	return http.StatusForbidden, text
}
