package media

import (
	"bytes"
	"strings"
)

// plainText does not have Compresses set: in a mirror, Packages.gz beside Packages is a separate
// download.
var plainText = Type{Name: "text/plain; charset=utf-8"}

// textNames are files that are text by convention, and have no extension to say so.
var textNames = strings.Fields(`
	readme license licence copying copyright notice authors contributors maintainers credits thanks
	changelog changes news history todo install version manifest makefile dockerfile containerfile
	checksum checksums md5sum md5sums sha1sum sha1sums sha224sums sha256sum sha256sums sha384sums
	sha512sum sha512sums b2sums keys release inrelease packages sources`)

// textPrefixes begin such names as README.Debian and LICENSE-MIT. They count only in
// capitals, since license.dat may be anything.
var textPrefixes = []string{"README.", "README-", "LICENSE.", "LICENSE-", "COPYING.", "COPYING-"}

// isTextName reports whether the last segment of a path names a text file.
func isTextName(path []byte) bool {
	name := path[bytes.LastIndexByte(path, '/')+1:]
	for _, known := range textNames {
		if len(name) == len(known) && bytes.EqualFold(name, []byte(known)) {
			return true
		}
	}
	for _, prefix := range textPrefixes {
		if bytes.HasPrefix(name, []byte(prefix)) {
			return true
		}
	}
	return bytes.HasSuffix(name, []byte("-CHECKSUM"))
}
