// Package signing makes and checks links that expire. They need only a shared secret.
package signing

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"
)

// MinSecret is the least number of bytes in a secret.
const MinSecret = 32

// User is who a request is from if a link admits it. No account can have this name.
const User = "(link)"

// A Secret signs links.
type Secret []byte

// These are the errors of Verify that its callers tell apart.
var (
	ErrUnsigned = errors.New("the link is not signed")
	ErrAltered  = errors.New("the link is incomplete, or has been altered")
	ErrExpired  = errors.New("the link has expired")
)

var (
	errNoUpload   = errors.New("the link is for downloading, and uploads nothing")
	errUploadOnly = errors.New("the link is for uploading one file by PUT, as with curl -T, and downloads nothing")
)

// Link returns a version 1 link: an encoded path with its query. With archive, it is for the folder's ?tar.
func (s Secret) Link(name string, archive bool, expires time.Time) string {
	seconds := strconv.FormatInt(expires.Unix(), 10)
	return formatLink(name, archive, "expires="+seconds+"&signature="+s.signature(name, archive, seconds))
}

// formatLink returns the link to one path, or to its archive, with a query that signs it.
func formatLink(name string, archive bool, query string) string {
	link := url.URL{Path: path.Clean("/" + name), RawQuery: query}
	if link.Path != "/" && (archive || strings.HasSuffix(name, "/")) {
		link.Path += "/"
	}
	if archive {
		link.RawQuery = "tar&" + query
	}
	return link.String()
}

// A Grant is what a valid link lets its holder read.
type Grant struct {
	// Folder is set if the link covers a folder with all beneath it. It is decoded, and ends in a slash.
	Folder string

	// Query is set with Folder. It signs any path beneath that.
	Query string

	// Name is what the download is to be saved as. It may be empty.
	Name string
}

// Verify checks that a link lets its holder read its own path at the given time.
func (s Secret) Verify(link *url.URL, now time.Time) (Grant, error) {
	return s.verify(link, now, false)
}

// VerifyRequest is Verify for a GET or HEAD. For a PUT it checks that the link creates its path, and the Grant is empty.
// A request with another method counts as unsigned.
func (s Secret) VerifyRequest(r *http.Request, now time.Time) (Grant, error) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPut {
		return Grant{}, ErrUnsigned
	}
	return s.verify(r.URL, now, r.Method == http.MethodPut)
}

func (s Secret) verify(link *url.URL, now time.Time, upload bool) (grant Grant, err error) {
	query := link.Query()
	switch signature := query.Get("signature"); {
	case !query.Has("signature"):
		err = ErrUnsigned
	case strings.HasPrefix(signature, v2Prefix):
		grant, err = s.verifyV2(link, query, upload)
	case upload:
		err = errNoUpload
	default:
		err = alteredUnless(hmac.Equal([]byte(signature), []byte(s.signature(link.Path, asksForArchive(link.RawQuery), query.Get("expires")))))
	}
	switch expires, badTime := strconv.ParseInt(query.Get("expires"), 10, 64); {
	case err != nil:
		return Grant{}, err
	case badTime != nil:
		return Grant{}, ErrAltered
	case now.Unix() > expires:
		return Grant{}, ErrExpired
	}
	return grant, nil
}

func alteredUnless(valid bool) error {
	if valid {
		return nil
	}
	return ErrAltered
}

// signature computes a version 1 signature, whose format must never change. The path comes last, since
// it may hold a newline.
func (s Secret) signature(name string, archive bool, expires string) string {
	kind := "plain"
	if archive {
		kind = "tar"
	}
	mac := hmac.New(sha256.New, s)
	fmt.Fprintf(mac, "ringserve-link-v1\n%s\n%s\n%s", expires, kind, path.Clean("/"+name))
	return fmt.Sprintf("v1.%x", mac.Sum(nil))
}

// asksForArchive also sees the pairs that url.ParseQuery drops, such as "tar=%".
func asksForArchive(query string) bool {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		if key == "tar" {
			return true
		}
	}
	return false
}
