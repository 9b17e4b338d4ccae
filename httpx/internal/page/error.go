package page

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ringserve/ringserve/internal/plural"
)

// A Problem is the content of an error page. Only Status is required.
type Problem struct {
	Status  int
	Path    string        // The requested path, decoded.
	Why     error         // It replaces the status's usual explanation.
	Until   time.Time     // When the refusal ends.
	Wait    time.Duration // How long that is from now.
	Nearest *Link

	Prefix string // It is the same as in Folder.

	SignIn, User, SignOut string // These are the same as in Folder.
	Next                  string // The URL to return to after signing in or out.
}

// A Link leads to a folder.
type Link struct {
	Path string // The path is decoded, and has a slash at each end.
	Href string
}

// A wording explains a status to a visitor.
type wording struct {
	Heading, Explanation string
	Retry                bool // The same request may succeed later.
}

var wordings = map[int]wording{
	http.StatusBadRequest:                   {"The request is not valid", "Check the address for a typing error, such as a % that is not part of an escape.", false},
	http.StatusForbidden:                    {"This is not available to you", "The server does not allow access to this address.", false},
	http.StatusNotFound:                     {"Nothing was found here", "It may have been moved or removed, or the address may be mistyped.", false},
	http.StatusMethodNotAllowed:             {"This address only serves files", "It does not accept forms or uploads.", false},
	http.StatusRequestTimeout:               {"The request took too long", "The server did not receive all of it in time.", true},
	http.StatusPreconditionFailed:           {"The file has changed", "Start the download again from the beginning.", false},
	http.StatusRequestURITooLong:            {"The address is too long", "Check that the link was copied correctly.", false},
	http.StatusRequestedRangeNotSatisfiable: {"That part of the file does not exist", "Start the download again from the beginning.", false},
	http.StatusTooManyRequests:              {"You have reached a limit", "The server limits how much each visitor may use.", true},
	http.StatusRequestHeaderFieldsTooLarge:  {"The request is too large", "Clearing this site's cookies may help.", false},
	http.StatusServiceUnavailable:           {"The server is busy", "Try again in a moment.", true},
}

func wordingFor(p Problem) wording {
	w, known := wordings[p.Status]
	switch {
	case known:
	case p.Status >= http.StatusInternalServerError:
		w = wording{"The server could not answer", "If this goes on, tell the server's operator.", true}
	default:
		w = wording{"The request was refused", "The server cannot do what was asked.", false}
	}
	if p.Why != nil {
		why := p.Why.Error()
		w.Explanation = strings.ToUpper(why[:1]) + why[1:] + "."
	}
	return w
}

// Error returns an error page, and the Content-Security-Policy to send with it.
func Error(p Problem) (body []byte, policy string) {
	page := struct {
		*assets
		Problem
		wording
		StatusLine, End string
	}{assets: errorAssets(), Problem: p, wording: wordingFor(p), StatusLine: fmt.Sprint(p.Status, " ", http.StatusText(p.Status))}
	if !p.Until.IsZero() {
		page.End = fmt.Sprintf("This lasts until %s, which is in %s.", p.Until.UTC().Format("2 January 2006, 15:04:05 UTC"), duration(p.Wait))
	}
	var out bytes.Buffer
	if err := page.template.Execute(&out, page); err != nil {
		panic("page: the error template is broken: " + err.Error())
	}
	return out.Bytes(), page.policy
}

// duration gives a wait in words, rounded up to seconds, minutes, or from two days to hours.
func duration(wait time.Duration) string {
	in := func(unit time.Duration) int { return int((wait + unit - 1) / unit) }
	both := func(large int, largeUnit string, small int, smallUnit string) string {
		if small == 0 {
			return plural.Count(large, largeUnit)
		}
		return plural.Count(large, largeUnit) + " and " + plural.Count(small, smallUnit)
	}
	switch minutes, hours := in(time.Minute), in(time.Hour); {
	case wait < time.Minute:
		return plural.Count(in(time.Second), "second")
	case minutes < 60:
		return plural.Count(minutes, "minute")
	case hours < 48:
		return both(minutes/60, "hour", minutes%60, "minute")
	default:
		return both(hours/24, "day", hours%24, "hour")
	}
}
