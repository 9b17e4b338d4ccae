package page

import "github.com/ringserve/ringserve/internal/plural"

// A Search makes a listing the result of one.
type Search struct {
	Words string
	CutBy Limit // It is empty if the search was complete.
}

// A Limit is why a search may have missed something. Its value is in the JSON.
type Limit string

const (
	ResultLimit  Limit = "results"
	TimeLimit    Limit = "time"
	EntryLimit   Limit = "entries"
	DepthLimit   Limit = "depth"
	UnreadFolder Limit = "error"
)

var limitTexts = map[Limit]string{
	ResultLimit:  "there are more matches than it can show. Add a word, or search in a subfolder.",
	TimeLimit:    "it ran out of time. Search in a subfolder.",
	EntryLimit:   "there are too many files and folders here. Search in a subfolder.",
	DepthLimit:   "some folders lie too deep. Search in a subfolder.",
	UnreadFolder: "a folder was too large, or could not be read just now.",
}

// Notice returns the sentence that says why the search was cut short, or "".
func (s *Search) Notice() string {
	if s.CutBy == "" {
		return ""
	}
	return "The search was cut short: " + limitTexts[s.CutBy]
}

func searchSummary(matches int) string {
	if matches == 0 {
		return "Nothing was found."
	}
	return plural.Count(matches, "result")
}
