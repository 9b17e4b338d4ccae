package respond

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/letters"
)

const (
	maxSearchBytes = 256
	maxSearchWords = 16
)

var (
	errSearchEncoding = errors.New("the search is not percent-encoded correctly; write a percent sign as %25")
	errLongSearch     = fmt.Errorf("a search may have %d words, and %d bytes", maxSearchWords, maxSearchBytes)
)

// A searchQuery is the value of ?search.
type searchQuery struct {
	text  string   // As it was typed.
	words []string // Folded. There are none unless a search is asked for.
}

func parseSearch(query []byte) (searchQuery, error) {
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		value, found := bytes.CutPrefix(pair, []byte("search="))
		if !found {
			continue
		}
		text, err := url.QueryUnescape(string(value))
		if err != nil {
			return searchQuery{}, errSearchEncoding
		}
		if len(text) > maxSearchBytes || len(strings.Fields(text)) > maxSearchWords {
			return searchQuery{}, errLongSearch
		}
		return searchQuery{text, strings.Fields(letters.Fold(text))}, nil
	}
	return searchQuery{}, nil
}

// matches reports whether a name has all the words. A folder's name ends in a slash, as it does in a listing.
func (q *searchQuery) matches(name string, isDir bool) bool {
	name = letters.Fold(name)
	if isDir {
		name += "/"
	}
	for _, word := range q.words {
		if !strings.Contains(name, word) {
			return false
		}
	}
	return true
}
