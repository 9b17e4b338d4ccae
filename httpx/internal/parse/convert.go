package parse

import (
	"cmp"
	"net/http"
	"strings"
)

// Convert overwrites r with a request that net/http has read, and returns 0 or 414. The
// path is that of h.URL, so a handler in front may have changed it. r keeps h.Header.
func (r *Request) Convert(h *http.Request) (status int) {
	target := cmp.Or(h.RequestURI, h.URL.RequestURI())
	*r = Request{
		Line: []byte(h.Method + " " + target + " " + h.Proto), MethodName: []byte(h.Method), Target: []byte(target),
		Path: []byte(h.URL.EscapedPath()), Query: []byte(h.URL.RawQuery), HasQuery: h.URL.RawQuery != "" || h.URL.ForceQuery,
		Host: []byte(h.Host), ContentLength: max(h.ContentLength, 0), Chunked: h.ContentLength < 0, KeepAlive: !h.Close,
		Major: h.ProtoMajor, Minor: h.ProtoMinor, header: h.Header,
	}
	r.Method = methodOf(r.MethodName)
	if len(r.Path) == 0 && h.Method != http.MethodConnect {
		r.Path = rootPath
	}
	for name, values := range h.Header {
		if kept := r.keptField([]byte(name)); kept != nil && len(values) > 0 {
			*kept = append([]byte{}, strings.Join(values, ", ")...) // An empty value is not an absent one.
		}
	}
	if len(r.Target) > MaxTarget {
		return http.StatusRequestURITooLong
	}
	return 0
}
