package accounts

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/ringserve/ringserve/internal/authz"
)

const maxNext = 4096

// prefixOf returns what the client's URLs have before the paths of the site.
func prefixOf(r *http.Request) string { return authz.PublicURLOf(r).Prefix }

// localTarget returns next if it starts with the site's prefix and cannot lead to another host, and
// else the site's root. It encodes what browsers would drop or take for a slash.
func localTarget(prefix, next string) string {
	if !strings.HasPrefix(next, prefix+"/") || strings.HasPrefix(next, "//") || len(next) > maxNext {
		return prefix + "/"
	}
	var target strings.Builder
	for _, c := range []byte(next) {
		if c <= ' ' || c >= 0x7f || c == '\\' {
			fmt.Fprintf(&target, "%%%02X", c)
		} else {
			target.WriteByte(c)
		}
	}
	return target.String()
}

// folderOf returns a local target itself if it is a folder's page, and else the folder that holds it.
func folderOf(target string) string {
	path, _, _ := strings.Cut(target, "?")
	return path[:strings.LastIndexByte(path, '/')+1]
}

// redirect sends target as it is, where http.Redirect would rewrite it after it was checked.
func redirect(w http.ResponseWriter, target string) {
	w.Header().Set("Location", target)
	w.WriteHeader(http.StatusSeeOther)
}
