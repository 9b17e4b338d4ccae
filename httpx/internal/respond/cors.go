package respond

import (
	"net/http"

	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/parse"
	"github.com/ringserve/ringserve/internal/siteurl"
)

const (
	allowedFields = "Range, If-Range, If-Match, If-None-Match, If-Modified-Since, If-Unmodified-Since, " +
		"Accept, Cache-Control, Pragma, Content-Type, Want-Repr-Digest, X-Requested-With"
	exposedFields = "Accept-Ranges, Content-Range, Content-Length, Content-Encoding, Content-Disposition, " +
		"Date, ETag, Repr-Digest, Retry-After, Unreadable-Entries"

	// preflightSeconds is how long a browser may keep the answer to a preflight.
	preflightSeconds = "7200"
)

// CORS says which other origins' pages may read responses, by the Fetch standard's protocol.
type CORS struct {
	named map[string]bool // These may send credentials.
	all   bool            // Any origin may read, without credentials.
}

// NewCORS returns nil if there are no origins.
func NewCORS(origins []string) (c *CORS, err error) {
	if len(origins) > 0 {
		c = &CORS{named: map[string]bool{}}
	}
	for _, text := range origins {
		switch origin, err := siteurl.Origin(text); {
		case err != nil:
			return nil, err
		case origin == "*":
			c.all = true
		default:
			c.named[origin] = true
		}
	}
	return c, nil
}

// namedOrigin returns the request's Origin if that is one of those that were named, or else nil.
func (c *CORS) namedOrigin(r *parse.Request) []byte {
	if len(c.named) > 0 {
		if origin := lastValue(r, "origin"); c.named[string(origin)] {
			return origin
		}
	}
	return nil
}

// addFields completes any response. One that has its own Access-Control-Allow-Origin, from a handler
// or a rule, keeps its own policy.
func (c *CORS) addFields(fields *message.Fields, r *parse.Request) {
	if fields.Index("Access-Control-Allow-Origin") >= 0 {
		return
	}
	if len(c.named) > 0 {
		// A request without an Origin gets this too, or a cache would give its response to one that has.
		fields.Add("Vary", "Origin")
	}
	switch origin := c.namedOrigin(r); {
	case origin != nil:
		fields.End(append(fields.Begin("Access-Control-Allow-Origin"), origin...))
		fields.Delete("Access-Control-Allow-Credentials")
		fields.Add("Access-Control-Allow-Credentials", "true")
	case c.all:
		fields.Add("Access-Control-Allow-Origin", "*")
	default:
		return
	}
	fields.Add("Access-Control-Expose-Headers", exposedFields)
}

// answerPreflight answers an allowed origin that asks whether it may read, and reports whether it
// did. The answer is the same for every path, so no access rule applies.
func (x *Exchange) answerPreflight() bool {
	c, r := x.service.CORS, x.request
	if r.Method != parse.Options {
		return false
	}
	method, named := string(lastValue(r, "access-control-request-method")), c.namedOrigin(r) != nil
	if method != http.MethodGet && method != http.MethodHead || !named && !c.all {
		return false
	}
	x.plan.Plain(r, http.StatusNoContent)
	fields := x.answerWithText()
	fields.Add("Access-Control-Allow-Methods", "GET, HEAD")
	if named {
		fields.Add("Access-Control-Allow-Headers", allowedFields+", Authorization")
	} else {
		fields.Add("Access-Control-Allow-Headers", allowedFields)
	}
	fields.Add("Access-Control-Max-Age", preflightSeconds)
	return true
}
