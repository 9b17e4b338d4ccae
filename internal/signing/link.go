// Package signing makes and checks links that expire. They need only a shared secret.
package signing

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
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

// These are the errors that Verify returns.
var (
	ErrUnsigned = errors.New("the link is not signed")
	ErrAltered  = errors.New("the link is incomplete, or has been altered")
	ErrExpired  = errors.New("the link has expired")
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
	query := link.Query()
	if !query.Has("signature") {
		return Grant{}, ErrUnsigned
	}
	var grant Grant
	var valid bool
	if strings.HasPrefix(query.Get("signature"), v2Prefix) {
		grant, valid = s.verifyV2(link, query)
	} else {
		valid = hmac.Equal([]byte(query.Get("signature")), []byte(s.signature(link.Path, asksForArchive(link.RawQuery), query.Get("expires"))))
	}
	expires, err := strconv.ParseInt(query.Get("expires"), 10, 64)
	switch {
	case err != nil || !valid:
		return Grant{}, ErrAltered
	case now.Unix() > expires:
		return Grant{}, ErrExpired
	}
	return grant, nil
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
