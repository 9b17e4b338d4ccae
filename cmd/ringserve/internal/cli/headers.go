package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/ringserve/ringserve/httpx"
)

// A Header is a field to add to responses.
type Header struct{ name, value string }

func (h Header) String() string { return h.name + ": " + h.value }

// Headers is a repeatable flag of response fields.
type Headers []Header

func (h *Headers) Decode(ctx *kong.DecodeContext) error {
	return appendValues(ctx, h, func(text string) (Header, error) {
		name, value, found := strings.Cut(text, ":")
		header := Header{http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)}
		if !found {
			return header, fmt.Errorf("%q is not a header; use 'NAME: VALUE', such as 'Cache-Control: max-age=3600'", text)
		}
		return header, httpx.Rule{Prefix: "/", Header: Headers{header}.HTTP()}.Check()
	})
}

func (h Headers) HTTP() http.Header {
	fields := http.Header{}
	for _, header := range h {
		fields.Add(header.name, header.value)
	}
	return fields
}
