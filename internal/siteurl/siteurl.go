// Package siteurl checks the parts of URLs that settings and proxies give: prefixes, origins and paths.
package siteurl

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	maxPrefix = 1024
	maxHost   = 260 // The longest DNS name, with a dot and a port.

	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

	// prefixBytes leaves out whatever has a meaning in a cookie, a Refresh field or HTML.
	prefixBytes = alphanumeric + "/%-._~@+=:"
)

var (
	errPrefixShape = errors.New(`a prefix is a path such as /files, of at most 1024 bytes, with no empty, "." or ".." segment`)
	errPrefixByte  = errors.New("in a prefix, all but letters, digits and /-._~@+=: must be percent-encoded")
	errPrefixCode  = errors.New("a prefix has a bad percent-encoding, or one of a slash, a dot or a control character")
)

// IsHost reports whether text is a host's name or address, with or without a port.
func IsHost(text string) bool {
	u, err := url.Parse("//" + text)
	return err == nil && u.Hostname() != "" && len(text) <= maxHost && strings.Trim(text, alphanumeric+"-._:[]") == ""
}

// Prefix checks an encoded path that is to go before the paths of a site, and returns it without a
// slash at its end. The result cannot lead to another host, or end a field or an attribute.
func Prefix(text []byte) ([]byte, error) {
	text = bytes.TrimSuffix(text, []byte("/"))
	switch {
	case len(text) == 0:
		return nil, nil
	case text[0] != '/' || len(text) > maxPrefix:
		return nil, errPrefixShape
	case len(bytes.Trim(text, prefixBytes)) > 0:
		return nil, errPrefixByte
	}
	for segment := range bytes.SplitSeq(text[1:], []byte("/")) {
		if !isName(string(segment)) {
			return nil, errPrefixShape
		}
		if bytes.IndexByte(segment, '%') >= 0 {
			decoded, err := url.PathUnescape(string(segment))
			if err != nil || !isName(decoded) || strings.ContainsFunc(decoded, unicode.IsControl) {
				return nil, errPrefixCode
			}
		}
	}
	return text, nil
}

// isName reports whether a decoded segment names something in a folder.
func isName(segment string) bool {
	return segment != "" && segment != "." && segment != ".." && !strings.ContainsAny(segment, "/\x00")
}

// Origin returns an origin as a browser's Origin field spells it. It returns "*" as it is.
func Origin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	origin := strings.ToLower(strings.TrimSuffix(text, "/"))
	u, err := url.Parse(origin)
	if err != nil || origin != u.Scheme+"://"+u.Host || !IsHost(u.Host) {
		return "", fmt.Errorf("%q is not an origin; give * or a scheme and a host, such as https://example.org", text)
	}
	return strings.TrimSuffix(origin, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

// FileName checks the decoded path of a file of a site, and returns it without its first slash.
func FileName(path string) (string, error) {
	name, absolute := strings.CutPrefix(path, "/")
	if !absolute || slices.ContainsFunc(strings.Split(name, "/"), func(segment string) bool { return !isName(segment) }) {
		return "", fmt.Errorf("%q is not the path of a file of the site; start at the site's root, as in /assets/name", path)
	}
	return name, nil
}
