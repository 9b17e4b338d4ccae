package accounts

import (
	"fmt"
	"net/http"
	"strings"
)

const maxNext = 4096

// localTarget returns next if it can only lead to this site, and else the root. It encodes
// what browsers would drop or take for a slash.
func localTarget(next string) string {
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || len(next) > maxNext {
		return "/"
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
