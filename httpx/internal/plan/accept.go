package plan

import "github.com/ringserve/ringserve/httpx/internal/parse"

// PrefersHTML reports whether the Accept field of a request names text/html, and gives no
// other type more weight. It also works for a request that was refused as too long or malformed.
func PrefersHTML(r *parse.Request) bool {
	html, others := 0, 0
	r.EachValue("accept", func(list []byte) {
		for len(list) > 0 {
			var member []byte
			member, list = parse.Cut(list, ',')
			kind, parameters := parse.Cut(member, ';')
			if parse.EqualFold(kind, "text/html") {
				html = mediaWeight(parameters)
			} else if len(kind) > 0 {
				others = max(others, mediaWeight(parameters))
			}
		}
	})
	return html > 0 && html >= others
}

// mediaWeight returns a media range's weight, which may follow other parameters (RFC 9110 section 12.5.1).
func mediaWeight(parameters []byte) (thousandths int) {
	for len(parameters) > 0 {
		if name, _ := parse.Cut(parameters, '='); parse.EqualFold(name, "q") {
			break
		}
		_, parameters = parse.Cut(parameters, ';')
	}
	return parseWeight(parameters)
}
