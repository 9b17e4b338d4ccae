package accounts

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/internal/authz"
	"github.com/ringserve/ringserve/internal/signing"
)

const (
	linkCookieName = "ringserve_link"
	maxLinkCookies = 16
)

var errNoSecret = errors.New("signed links are unavailable just now")

// checkLink verifies the link in the URL, or if there is none, a folder link in a cookie.
// The cookie serves pages whose own links have no signature, such as an index.html.
func (g *Gate) checkLink(r *http.Request) (*authz.Link, error) {
	switch {
	case !isRead(r) && r.Method != http.MethodPut:
		return nil, signing.ErrUnsigned
	case g.secretUnavailable && (r.URL.Query().Has("signature") || isRead(r) && len(linkCookies(r)) > 0):
		return nil, errNoSecret
	case g.secret == nil:
		return nil, signing.ErrUnsigned
	}
	grant, err := g.secret.VerifyRequest(r, time.Now())
	switch {
	case errors.Is(err, signing.ErrUnsigned) && isRead(r):
		return g.checkLinkCookies(r)
	case err != nil:
		return nil, err
	case grant.Folder == "":
		return &authz.Link{Name: grant.Name, Upload: r.Method == http.MethodPut}, nil
	}
	link := &authz.Link{Folder: grant.Folder}
	// Wget keeps cookies, and would make the query part of each file's name.
	if !strings.HasPrefix(r.UserAgent(), "Wget/") {
		link.Query = grant.Query
	}
	if !slices.Contains(linkCookies(r), grant.Query) {
		// It has no Path, so the client returns it only for the folder of this request.
		link.SetCookie = newCookie(r, linkCookieName, grant.Query).String()
	}
	return link, nil
}

// checkLinkCookies looks for a cookie whose folder link covers the request. Invalid ones are ignored,
// since a browser sends them automatically.
func (g *Gate) checkLinkCookies(r *http.Request) (*authz.Link, error) {
	for _, query := range linkCookies(r) {
		grant, err := g.secret.Verify(&url.URL{Path: r.URL.Path, RawQuery: query}, time.Now())
		if err == nil && grant.Folder != "" {
			return &authz.Link{Folder: grant.Folder}, nil
		}
	}
	return nil, signing.ErrUnsigned
}

func linkCookies(r *http.Request) (queries []string) {
	cookies := r.CookiesNamed(linkCookieName)
	for _, cookie := range cookies[:min(len(cookies), maxLinkCookies)] {
		queries = append(queries, cookie.Value)
	}
	return queries
}
