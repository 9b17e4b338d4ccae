package signing

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"
)

// These are version 2 links, which must always verify. Never change them. OpenSSL computed the
// signatures.
const (
	frozenFolderQuery = "expires=32503680000&rights=read&scope=/private/a+b/&signature=v2.38cd9bc9f6e645eb153fdece46e55a2bba77a05695989691ce4408a0f267375e"

	// These have a right that this release does not know.
	frozenMixedQuery  = "expires=32503680000&rights=read,upload:1024&scope=/private/file&signature=v2.d52f93223f13b64f95e2328fdd1f56ce3ed864478d6456b37e93c099dca6c7b6"
	frozenUploadQuery = "expires=32503680000&rights=upload&scope=/private/&signature=v2.83b62d11d238525300808493a13229ad092e043bc7f6dc0824d99ca1395885e8"
)

func TestVersionTwoIsFrozen(t *testing.T) {
	got := Secret(frozenSecret).FolderLink("private//a b", time.Unix(32503680000, 0))
	if want := "/private/a%20b/?" + frozenFolderQuery; got != want {
		t.Errorf("the link is %s, want %s", got, want)
	}
}

func TestVerifyVersionTwo(t *testing.T) {
	secret, now := Secret(frozenSecret), time.Now()
	folder := Grant{Folder: "/private/a b/", Query: frozenFolderQuery}
	edited := func(old, replacement string) string {
		return "/private/a%20b/?" + strings.Replace(frozenFolderQuery, old, replacement, 1)
	}
	odd := secret.FolderLink("/100% +&;?#\xff\n", now)
	_, oddQuery, _ := strings.Cut(odd, "?")
	root := secret.FolderLink("/", now)
	for _, c := range []struct {
		link  string
		grant Grant
		err   error
	}{
		{"/private/a%20b/?" + frozenFolderQuery, folder, nil},
		{"/private/a%20b?" + frozenFolderQuery, folder, nil},
		{"/private/a%20b/c/d?other=1&" + frozenFolderQuery, folder, nil},
		{"/private/a%20b/c/?tar&" + frozenFolderQuery, folder, nil},
		{odd, Grant{Folder: "/100% +&;?#\xff\n/", Query: oddQuery}, nil},
		{"/any" + root, Grant{Folder: "/", Query: root[2:]}, nil},
		{"/private/file?" + frozenMixedQuery, Grant{}, nil},

		{secret.FolderLink("/a", now.Add(-time.Second)), Grant{}, ErrExpired},
		{"/private/?" + frozenFolderQuery, Grant{}, ErrAltered},
		{"/private/a%20bc?" + frozenFolderQuery, Grant{}, ErrAltered},
		{"/private/a%20b/../c?" + frozenFolderQuery, Grant{}, ErrAltered},
		{edited("a+b/", ""), Grant{}, ErrAltered},
		{edited("=325", "=326"), Grant{}, ErrAltered},
		{edited("=read", "=read,upload"), Grant{}, ErrAltered},
		{edited("v2.", "v1."), Grant{}, ErrAltered},
		{"/private/file/beneath?" + frozenMixedQuery, Grant{}, ErrAltered},
		{"/private/file/?tar&" + frozenMixedQuery, Grant{}, ErrAltered},
		{"/private/?" + frozenUploadQuery, Grant{}, ErrAltered},
	} {
		parsed, err := url.ParseRequestURI(c.link)
		if err != nil {
			t.Fatal(err)
		}
		if grant, err := secret.Verify(parsed, now); grant != c.grant || !errors.Is(err, c.err) {
			t.Errorf("%s gives %q, error %v; want %q, error %v", c.link, grant, err, c.grant, c.err)
		}
	}
}
