package respond

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/parse"
)

// answerChallenge answers a certificate authority's HTTP-01 request, and reports whether it did. No
// rule applies, since an authority has no account and does not publish its addresses. Only the
// authority knows the path, and only while it validates.
func (x *Exchange) answerChallenge() bool {
	body := x.service.AnswerChallenge(x.request.Path)
	if body == nil || x.request.Method != parse.Get {
		return false
	}
	x.closes = true
	x.plan.Plain(x.request, http.StatusOK)
	x.sendUncached(0, "text/plain; charset=utf-8", body)
	return true
}
