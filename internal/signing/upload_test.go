package signing

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// frozenCreateQuery must always verify. Never change it. OpenSSL computed the signature.
const frozenCreateQuery = "expires=32503680000&rights=create&scope=/inbox/a+b.pdf&signature=v2.a288fc9b235233ad06a76836c92aed317fa11bf440e5d26de4ec20f2245e5234"

func TestAnUploadLinkIsFrozen(t *testing.T) {
	got := Secret(frozenSecret).UploadLink("inbox//a b.pdf", time.Unix(32503680000, 0))
	if want := "/inbox/a%20b.pdf?" + frozenCreateQuery; got != want {
		t.Errorf("the link is %s, want %s", got, want)
	}
}

func TestOnlyAnUploadLinkUploads(t *testing.T) {
	secret, now := Secret(frozenSecret), time.Now()
	const link = "/inbox/a%20b.pdf?" + frozenCreateQuery
	for _, c := range []struct {
		method, link string
		err          error
	}{
		{"PUT", link, nil},
		{"GET", link, errUploadOnly},
		{"HEAD", link, errUploadOnly},
		{"DELETE", link, ErrUnsigned},
		{"MOVE", link, ErrUnsigned},
		{"MKCOL", link, ErrUnsigned},
		{"PUT", "/inbox/other?" + frozenCreateQuery, ErrAltered},
		{"PUT", "/inbox/a%20b.pdf/?" + frozenCreateQuery, ErrAltered},
		{"PUT", "/inbox/a%20b.pdf/inner?" + frozenCreateQuery, ErrAltered},
		{"GET", strings.Replace(link, "create", "read", 1), ErrAltered},
		{"PUT", secret.UploadLink("/inbox/a", now.Add(-time.Minute)), ErrExpired},
		{"PUT", secret.Link("/inbox/a", false, now), errNoUpload},
		{"PUT", secret.NamedLink("/inbox/a", false, "b", now), errNoUpload},
		{"PUT", "/private/a%20b/new?" + frozenFolderQuery, errNoUpload},
		{"PUT", "/private/file?" + frozenMixedQuery, errNoUpload},
		{"PUT", "/private/new?" + frozenUploadQuery, errNoUpload},
	} {
		grant, err := secret.VerifyRequest(httptest.NewRequest(c.method, c.link, nil), now)
		if !errors.Is(err, c.err) || grant != (Grant{}) {
			t.Errorf("%s %s gives %+v and %v, want %v", c.method, c.link, grant, err, c.err)
		}
	}
}
