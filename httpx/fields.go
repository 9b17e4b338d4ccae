package httpx

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/site"
)

// noStore keeps protected content out of every cache. A browser's Back button ignores no-cache.
const noStore = "private, no-store"

// appendGrantFields completes the head of a response to an authorized request. It replaces
// a handler's own Cache-Control, which could leave the response in a cache after a sign-out.
func appendGrantFields(head []byte, g *site.Grant) []byte {
	for {
		start := bytes.Index(head, []byte("\r\nCache-Control:"))
		if start < 0 {
			break
		}
		length := len("\r\n") + bytes.Index(head[start+len("\r\n"):], []byte("\r\n"))
		head = slices.Delete(head, start, start+length)
	}
	head = append(head, "Cache-Control: "+noStore+"\r\n"...)
	if link := g.Terms.Link; link != nil && link.SetCookie != "" {
		head = append(append(append(head, "Set-Cookie: "...), link.SetCookie...), "\r\n"...)
	}
	return head
}

// appendFields adds to a head those of the rules' fields that it does not have already.
// Cache-Control and Expires are left off errors, which a cache would otherwise keep.
func appendFields(head []byte, fields []message.Field, status int) []byte {
	own := len(head)
	for _, f := range fields {
		start := len(head)
		head = append(append(head, f.Name...), ':')
		caching := f.Name == "Cache-Control" || f.Name == "Expires"
		if caching && status >= http.StatusBadRequest || f.Name != "Vary" && bytes.Contains(head[:own], head[start-1:]) {
			head = head[:start]
			continue
		}
		head = append(append(append(head, ' '), f.Value...), "\r\n"...)
	}
	return head
}
