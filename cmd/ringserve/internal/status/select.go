package status

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/ringserve/ringserve/internal/control"
)

// Select truncates lists at these lengths.
const (
	maxTransfers = 1000
	maxOthers    = 100
)

var orders = map[string]func(x, y Transfer) int{
	"fastest": fastestFirst,
	"slowest": func(x, y Transfer) int {
		return cmp.Or(cmp.Compare(y.stallRank(), x.stallRank()), cmp.Compare(x.Rate, y.Rate), oldestFirst(x, y))
	},
	"oldest": oldestFirst,
}

// fastestFirst puts queued transfers below stalled ones, which may be what holds the slots.
func fastestFirst(x, y Transfer) int {
	rank := func(t Transfer) int64 {
		if t.HeldBy == control.HeldByQueue.String() {
			return -1
		}
		return t.Rate
	}
	return cmp.Or(cmp.Compare(rank(y), rank(x)), oldestFirst(x, y))
}

// oldestFirst breaks ties by ID, so that rows keep their places from one request to the next.
func oldestFirst(x, y Transfer) int {
	return cmp.Or(cmp.Compare(y.Seconds, x.Seconds), cmp.Compare(x.ID, y.ID))
}

func (t *Transfer) stallRank() int {
	if t.Stalled {
		return 1
	}
	return 0
}

// A Filter selects and orders transfers. An empty field selects all of them, fastest first.
type Filter struct {
	HeldBy string
	Search string // Part of a path, an address or an ID.
	Order  string
}

// Select returns s with the transfers that match, and then cuts each list that can be long.
func (s Status) Select(filter Filter) (Status, error) {
	if _, known := s.HeldBy[filter.HeldBy]; !known && filter.HeldBy != "" {
		return s, fmt.Errorf("held_by is %q; use client, disk, limit or queue", filter.HeldBy)
	}
	order, known := orders[cmp.Or(filter.Order, "fastest")]
	if !known {
		return s, fmt.Errorf("order is %q; use fastest, slowest or oldest", filter.Order)
	}
	matching, matches := []Transfer{}, matcher(filter.Search)
	for _, t := range s.Transfers {
		if (filter.HeldBy == "" || t.HeldBy == filter.HeldBy) && matches(t) {
			matching = append(matching, t)
		}
	}
	slices.SortFunc(matching, order)
	s.MatchCount = len(matching)
	s.Transfers = matching[:min(len(matching), maxTransfers)]
	s.Clients = s.Clients[:min(len(s.Clients), maxOthers)]
	s.Bans = s.Bans[:min(len(s.Bans), maxOthers)]
	return s, nil
}

// matcher finds a name as it is on disk, as the page shows it, or as a URL has it.
func matcher(search string) func(Transfer) bool {
	typed, decoded := fold(strings.TrimSpace(search)), fold(unescape(strings.TrimSpace(search)))
	return func(t Transfer) bool {
		if typed == "" {
			return true
		}
		return slices.ContainsFunc([]string{unescape(t.Path), t.Path, t.Address, t.ID}, func(text string) bool {
			text = fold(text)
			return strings.Contains(text, typed) || strings.Contains(text, decoded)
		})
	}
}

// fold removes the differences of letter case, of kinds of space, and of how accents are composed.
func fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// unescape returns text itself if it is not percent-encoded.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
