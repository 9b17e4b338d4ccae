// Package sign makes and checks links that expire. They need only a shared secret.
package sign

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

// What Verify can say of a link.
var (
	ErrUnsigned = errors.New("the link is not signed")
	ErrAltered  = errors.New("the link is incomplete, or has been altered")
	ErrExpired  = errors.New("the link has expired")
)

// Link returns an encoded path with its query. With archive, it is for the folder's ?tar.
func (s Secret) Link(name string, archive bool, expires time.Time) string {
	link := url.URL{Path: path.Clean("/" + name)}
	if link.Path != "/" && (archive || strings.HasSuffix(name, "/")) {
		link.Path += "/"
	}
	if archive {
		link.RawQuery = "tar&"
	}
	seconds := strconv.FormatInt(expires.Unix(), 10)
	link.RawQuery += "expires=" + seconds + "&signature=" + s.signature(name, archive, seconds)
	return link.String()
}

// Verify returns nil for a link that is good at the given time.
func (s Secret) Verify(link *url.URL, now time.Time) error {
	query := link.Query()
	if !query.Has("signature") {
		return ErrUnsigned
	}
	expires, err := strconv.ParseInt(query.Get("expires"), 10, 64)
	want := s.signature(link.Path, asksForArchive(link.RawQuery), query.Get("expires"))
	switch {
	case err != nil || !hmac.Equal([]byte(query.Get("signature")), []byte(want)):
		return ErrAltered
	case now.Unix() > expires:
		return ErrExpired
	}
	return nil
}

// signature is version 1, which must verify for good. The path comes last, since it may hold a newline.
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
		if key, _ = url.QueryUnescape(key); key == "tar" {
			return true
		}
	}
	return false
}
