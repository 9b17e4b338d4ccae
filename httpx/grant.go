package httpx

import (
	"bytes"
	"slices"

	"github.com/ringserve/ringserve/internal/authz"
)

// noStore keeps protected content out of every cache. A browser's Back button ignores no-cache.
const noStore = "private, no-store"

// A grant is what Authorize has allowed a request. The zero value is a stranger's.
type grant struct {
	authorized bool
	user       string
	terms      authz.Terms
	scope      *scope // Nil unless the grant is limited to one folder.
}

// allowsName reports whether the grant covers a protected name in a URL.
func (g *grant) allowsName(name []byte) bool {
	if !g.authorized || g.scope == nil {
		return g.authorized
	}
	_, beneath := cutFolder(name, g.scope.folder)
	_, beneathReal := cutFolder(name, g.scope.realName)
	return beneath || g.scope.resolved && beneathReal
}

// allowsPlace reports whether the grant covers a protected place on disk.
func (g *grant) allowsPlace(path []byte) bool {
	if !g.authorized || g.scope == nil {
		return g.authorized
	}
	for _, place := range g.scope.places {
		if _, beneath := cutFolder(path, place); beneath {
			return true
		}
	}
	return false
}

// scopeKey is equal for two grants on one site only if they cover the same places.
func (g *grant) scopeKey() string {
	if g.scope == nil {
		return ""
	}
	key := "/" + g.scope.folder
	for _, place := range g.scope.places {
		key += "\x00" + place
	}
	return key
}

// appendGrantFields completes the head of a response to an authorized request. It replaces
// a handler's own Cache-Control, which could leave the response in a cache after a sign-out.
func (g *grant) appendGrantFields(head []byte) []byte {
	for {
		start := bytes.Index(head, []byte("\r\nCache-Control:"))
		if start < 0 {
			break
		}
		length := len("\r\n") + bytes.Index(head[start+len("\r\n"):], []byte("\r\n"))
		head = slices.Delete(head, start, start+length)
	}
	head = append(head, "Cache-Control: "+noStore+"\r\n"...)
	if link := g.terms.Link; link != nil && link.SetCookie != "" {
		head = append(append(append(head, "Set-Cookie: "...), link.SetCookie...), "\r\n"...)
	}
	return head
}
