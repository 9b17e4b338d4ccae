package site

import (
	"bytes"
	"errors"
	"path"
	"strings"
)

func (s *Set) addProtection(config Config) error {
	for _, prefix := range config.Protect {
		if !strings.HasPrefix(prefix, "/") || config.Authorize == nil {
			return errors.New("httpx: Protect needs prefixes that start with a slash, and Authorize")
		}
		s.protected = append(s.protected, nameOf(prefix))
	}
	s.authorize, s.signInPath = config.Authorize, config.SignInPath
	return nil
}

// isChallenge is true of the files by which certificates are renewed, whose reader has no
// Account. The name is from the top of a site.
func isChallenge(name []byte) bool {
	token, ok := bytes.CutPrefix(name, []byte(".well-known/acme-challenge/"))
	return ok && !bytes.Contains(token, []byte("/"))
}

func (s *Set) protects(name []byte) bool {
	for _, prefix := range s.protected {
		if _, covered := CutFolder(name, prefix); covered {
			return (!isChallenge(name) || s.RouteFor(name, false) != nil) && !s.signsIn(name)
		}
	}
	return false
}

// signsIn is true of the sign-in page, and the routes beside it in a folder of their own.
func (s *Set) signsIn(name []byte) bool {
	folder := nameOf(path.Dir(s.signInPath))
	_, beside := CutFolder(name, folder)
	return s.signInPath != "" && (folder != "" && beside || string(name) == nameOf(s.signInPath)) && s.RouteFor(name, false) != nil
}

// Account returns what a page needs to offer signing in or out. Any of it may be empty.
func (v *View) Account() (signInPath, user, signOutPath string) {
	if v.Terms.Link != nil {
		return v.Site.signInPath, "", ""
	}
	return v.Site.signInPath, v.User, v.Terms.SignOutPath
}
