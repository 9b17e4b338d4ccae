package plan

import (
	"bytes"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// PrefersHTML reports whether the Accept field of a request names text/html, and gives no
// other type more weight. It reads the head's own lines, so that it also works for a head
// that was refused as too long or malformed.
func PrefersHTML(head []byte) bool {
	html, others := 0, 0
	for line := range bytes.Lines(head) {
		name, list := parse.Cut(bytes.TrimRight(line, "\r\n"), ':')
		if len(name) == 0 {
			break
		}
		if !parse.EqualFold(name, "accept") {
			continue
		}
		for len(list) > 0 {
			var member []byte
			member, list = parse.Cut(list, ',')
			kind, parameters := parse.Cut(member, ';')
			if parse.EqualFold(kind, "text/html") {
				html = parseWeight(parameters)
			} else {
				others = max(others, parseWeight(parameters))
			}
		}
	}
	return html > 0 && html >= others
}
