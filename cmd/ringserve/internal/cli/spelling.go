package cli

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// Nearest returns the name that typed is probably a misspelling or the beginning of, or "".
// Of two that are equally near it returns the lesser, so the order of names does not matter.
func Nearest(typed string, names iter.Seq[string]) (nearest string) {
	length := utf8.RuneCountInString(typed)
	allowed := min(length/3, 2)
	best := allowed + 1
	for name := range names {
		distance := allowed + 2
		if length >= 3 && strings.HasPrefix(name, typed) {
			distance = allowed + 1
		}
		if extra := utf8.RuneCountInString(name) - length; max(extra, -extra) <= allowed {
			if edits := editDistance([]rune(typed), []rune(name)); edits <= allowed {
				distance = edits
			}
		}
		if distance < best || distance == best && (nearest == "" || name < nearest) {
			nearest, best = name, distance
		}
	}
	return nearest
}

// editDistance counts insertions, deletions, substitutions and swaps of adjacent characters.
func editDistance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			row[j+1] = min(substitution, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
