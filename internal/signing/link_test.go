package signing

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"
)

// These are version 1 links, which must always verify. Never change them. OpenSSL computed the
// signatures.
const (
	frozenSecret  = "0123456789abcdef0123456789abcdef"
	frozenLink    = "/private/a%20b?expires=32503680000&signature=v1.daed3f63a6163ab203c0240d7d008721c15848f1ebfc305b1a6ff578ed78c436"
	frozenArchive = "/private/?tar&expires=32503680000&signature=v1.77e6c1868eff0df255f753731f42605ce0fea3a115a8b5bb7b8f6294b70509f0"
)

func TestVerify(t *testing.T) {
	secret, now := Secret(frozenSecret), time.Now()
	listing := secret.Link("/private/", false, now.Add(time.Hour))
	for link, want := range map[string]error{
		frozenLink: nil, frozenArchive: nil, listing: nil, listing + "&json": nil,
		secret.Link("a//100% ?#\xff\n", false, now): nil,

		"/private/a%20b": ErrUnsigned,
		secret.Link("/a", false, now.Add(-time.Second)): ErrExpired,

		listing + "&tar": ErrAltered, listing + "&%74ar=": ErrAltered, listing + "&tar=%": ErrAltered,
		strings.Replace(frozenArchive, "tar&", "", 1):  ErrAltered,
		strings.Replace(frozenLink, "a%20b", "c", 1):   ErrAltered,
		strings.Replace(frozenLink, "=325", "=326", 1): ErrAltered,
		strings.Replace(frozenLink, "v1.", "v2.", 1):   ErrAltered,
		frozenLink[:len(frozenLink)-1]:                 ErrAltered,
		Secret("another").Link("/a", false, now):       ErrAltered,
	} {
		parsed, err := url.ParseRequestURI(link)
		if err == nil {
			_, err = secret.Verify(parsed, now)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", link, err, want)
		}
	}
}
