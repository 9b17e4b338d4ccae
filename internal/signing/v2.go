package signing

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	v2Prefix  = "v2."
	rightRead = "read"

	rightArchive = "archive" // It gives the scope's ?tar, and nothing else.
	rightCreate  = "create"  // It lets a PUT make the scope, if that does not exist.
	namePrefix   = "name:"   // It is followed by the download's name, in hex.
)

// rightsPattern is the syntax of a list of rights. A right only ever adds to a link, and any
// limit on it is part of its own word, so a release can ignore the words that it does not know.
var rightsPattern = regexp.MustCompile(`^[a-z0-9:.-]+(,[a-z0-9:.-]+)*$`)

// claims is what a version 2 link signs. Its query states all of it.
type claims struct {
	expires string // Unix seconds.
	rights  string
	scope   string // A decoded path. If it ends in a slash, it includes all beneath it.
}

// FolderLink returns a version 2 link that reads a folder and all beneath it.
func (s Secret) FolderLink(name string, expires time.Time) string {
	c := claims{strconv.FormatInt(expires.Unix(), 10), rightRead, asFolder(name)}
	link := url.URL{Path: c.scope, RawQuery: s.queryV2(c)}
	return link.String()
}

// NamedLink returns a version 2 link to one file or archive, which is to be saved under saveAs.
func (s Secret) NamedLink(name string, archive bool, saveAs string, expires time.Time) string {
	right := rightRead
	if archive {
		right = rightArchive
	}
	c := claims{strconv.FormatInt(expires.Unix(), 10), right + "," + namePrefix + hex.EncodeToString([]byte(saveAs)), path.Clean("/" + name)}
	return formatLink(name, archive, s.queryV2(c))
}

// UploadLink returns a version 2 link that creates one file.
func (s Secret) UploadLink(name string, expires time.Time) string {
	c := claims{strconv.FormatInt(expires.Unix(), 10), rightCreate, path.Clean("/" + name)}
	return formatLink(c.scope, false, s.queryV2(c))
}

// downloadName returns the name that a list of rights holds, or "".
func downloadName(rights []string) string {
	for _, right := range rights {
		if encoded, isName := strings.CutPrefix(right, namePrefix); isName {
			if name, err := hex.DecodeString(encoded); err == nil {
				return string(name)
			}
		}
	}
	return ""
}

// asFolder cleans a path, and ends it with one slash.
func asFolder(name string) string { return strings.TrimSuffix(path.Clean("/"+name), "/") + "/" }

func (s Secret) queryV2(c claims) string {
	scope := strings.ReplaceAll(url.QueryEscape(c.scope), "%2F", "/")
	return "expires=" + c.expires + "&rights=" + c.rights + "&scope=" + scope + "&signature=" + s.signatureV2(c)
}

// signatureV2 must never change. The scope comes last, since it may hold a newline.
func (s Secret) signatureV2(c claims) string {
	mac := hmac.New(sha256.New, s)
	fmt.Fprintf(mac, "ringserve-link-v2\n%s\n%s\n%s", c.expires, c.rights, c.scope)
	return fmt.Sprintf("%s%x", v2Prefix, mac.Sum(nil))
}

// verifyV2 checks everything but the time.
func (s Secret) verifyV2(link *url.URL, query url.Values, upload bool) (Grant, error) {
	c := claims{query.Get("expires"), query.Get("rights"), query.Get("scope")}
	if !hmac.Equal([]byte(query.Get("signature")), []byte(s.signatureV2(c))) || !rightsPattern.MatchString(c.rights) {
		return Grant{}, ErrAltered
	}
	rights, needed := strings.Split(c.rights, ","), rightRead
	switch {
	case upload && !slices.Contains(rights, rightCreate):
		return Grant{}, errNoUpload
	case upload:
		return Grant{}, alteredUnless(!strings.HasSuffix(link.Path, "/") && path.Clean("/"+link.Path) == c.scope)
	case c.rights == rightCreate:
		return Grant{}, errUploadOnly
	case slices.Contains(rights, rightRead) && strings.HasSuffix(c.scope, "/"):
		return Grant{Folder: c.scope, Query: s.queryV2(c)}, alteredUnless(strings.HasPrefix(asFolder(link.Path), c.scope))
	case asksForArchive(link.RawQuery):
		needed = rightArchive
	}
	return Grant{Name: downloadName(rights)}, alteredUnless(slices.Contains(rights, needed) && path.Clean("/"+link.Path) == c.scope)
}
