package archive

import (
	"mime"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/letters"
)

// Disposition returns the value of Content-Disposition. A name that needs filename* also gets
// a filename in ASCII, for clients such as curl that read no other (RFC 6266 appendix D).
func (a *Archive) Disposition() string {
	format := func(name string) string {
		return mime.FormatMediaType("attachment", map[string]string{"filename": name + ".tar"})
	}
	exact := format(strings.ToValidUTF8(a.Name(), "_"))
	parameter, encoded := strings.CutPrefix(exact, "attachment; filename*=")
	if !encoded {
		return exact
	}
	ascii := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`"%\;`, r) {
			return '_'
		}
		return r
	}, letters.RemoveAccents(a.Name()))
	return format(ascii) + "; filename*=" + parameter
}
