package signing

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"
)

// These are version 2 links with a name, which must always verify. Never change them. OpenSSL
// computed the signatures.
const (
	frozenNamed        = "/private/a%20b?expires=32503680000&rights=read,name:c3a92e69736f&scope=/private/a+b&signature=v2.611858850bbc726e46164f0a6d743bcdb29348852e8830940ee3dd8f42295df5"
	frozenNamedArchive = "/?tar&expires=32503680000&rights=archive,name:612e746172&scope=/&signature=v2.60e5d276d10f3f76d850e28beda955a826f1b55c9b46133fd74f67b768b8e0b6"
)

func TestNamedLinksAreFrozen(t *testing.T) {
	secret, expires := Secret(frozenSecret), time.Unix(32503680000, 0)
	if got := secret.NamedLink("private//a b", false, "é.iso", expires); got != frozenNamed {
		t.Errorf("the link is %s, want %s", got, frozenNamed)
	}
	if got := secret.NamedLink("/", true, "a.tar", expires); got != frozenNamedArchive {
		t.Errorf("the link is %s, want %s", got, frozenNamedArchive)
	}
}

func TestVerifyNamedLinks(t *testing.T) {
	for link, name := range map[string]string{
		frozenNamed: "é.iso", frozenNamedArchive: "a.tar",

		// These have been altered.
		strings.Replace(frozenNamed, "69736f", "657865", 1):       "",
		strings.Replace(frozenNamed, ",name:c3a92e69736f", "", 1): "",
		strings.Replace(frozenNamed, "?", "/?tar&", 1):            "",
		strings.Replace(frozenNamedArchive, "tar&", "", 1):        "",
		"/private" + frozenNamedArchive:                           "",
	} {
		parsed, err := url.ParseRequestURI(link)
		if err != nil {
			t.Fatal(err)
		}
		grant, err := Secret(frozenSecret).Verify(parsed, time.Now())
		if grant != (Grant{Name: name}) || errors.Is(err, ErrAltered) != (name == "") {
			t.Errorf("%s gives %q, error %v; want the name %q", link, grant, err, name)
		}
	}
}
