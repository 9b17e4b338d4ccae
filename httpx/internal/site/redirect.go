package site

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/glob"
)

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// A Redirect replaces the start of a name.
type Redirect struct {
	Status int
	Origin string // Such as "https://example.org". It is empty for a path on the same site.

	from, to string
	toFolder bool // The destination was written with a slash at its end.
	exact    bool // The destination is used as it was written.
}

func newRedirect(config Rule, sel *selector) (*Redirect, error) {
	status := cmp.Or(config.RedirectStatus, http.StatusMovedPermanently)
	switch {
	case config.Redirect == "" && config.RedirectStatus != 0:
		return nil, badKey("redirect-status", errors.New("a redirect's status needs a redirect in the same rule"))
	case config.Redirect == "":
		return nil, nil
	case !slices.Contains(redirectStatuses, status):
		return nil, badKey("redirect-status", fmt.Errorf("%d is not a redirect's status; use 301, 302, 303, 307 or 308", status))
	}
	r := &Redirect{Status: status, from: cmp.Or(sel.within, sel.folder), exact: sel.exact}
	if err := r.setDestination(config.Redirect, sel.coversAnyDepth()); err != nil {
		return nil, badKey("redirect", fmt.Errorf("cannot redirect to %.80q: %w", config.Redirect, err))
	}
	return r, nil
}

// coversAnyDepth reports whether a name stays covered when folders are inserted after the prefix.
func (sel *selector) coversAnyDepth() bool {
	return !sel.exact && (sel.match == nil || sel.within == "" && sel.match.StartsAtAnyDepth())
}

func (r *Redirect) setDestination(text string, anyDepth bool) error {
	address, err := url.Parse(text)
	isPath := strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//")
	switch {
	case len(text) > glob.MaxLength:
		return fmt.Errorf("it is over %d bytes", glob.MaxLength)
	case err != nil || !isPath && (address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == ""):
		return errors.New("write a path such as /new, or a URL such as https://example.org/new")
	case strings.ContainsAny(text, "?#$") || address.User != nil:
		return errors.New("it takes no query, fragment, user or variable; the rest of the request's path and its query are added to it")
	case strings.ContainsFunc(address.Host, func(c rune) bool { return c > '~' }):
		return errors.New("spell a host in another script as xn--")
	}
	r.to, r.toFolder = nameOf(address.Path), strings.HasSuffix(address.Path, "/")
	if !isPath {
		r.Origin = address.Scheme + "://" + address.Host
	} else if _, beneath := CutFolder([]byte(r.to), r.from); r.to == r.from || beneath && anyDepth {
		return errors.New("the rule covers that too, so clients would be redirected for ever")
	}
	return nil
}

// AppendDestination appends where a name that the rule covers is sent. folder says whether a path ends in a slash.
func (r *Redirect) AppendDestination(dst, name []byte, folder bool) (_ []byte, toFolder bool) {
	rest, _ := CutFolder(name, r.from)
	return AppendChild(append(dst, r.to...), rest), folder && !r.exact || len(rest) == 0 && r.toFolder
}
