package cli

import (
	"regexp"

	"github.com/alecthomas/kong"
)

// Prefixes is a repeatable flag of URL prefixes.
type Prefixes []string

var nextPrefix = regexp.MustCompile(`, */`)

// Decode splits a list wherever it was written, since "/a,/b" as one prefix would protect neither.
func (p *Prefixes) Decode(ctx *kong.DecodeContext) error {
	var texts Paths
	if err := texts.Decode(ctx); err != nil {
		return err
	}
	for _, text := range texts {
		for i, prefix := range nextPrefix.Split(text, -1) {
			if i > 0 {
				prefix = "/" + prefix
			}
			if err := CheckPrefix(prefix); err != nil {
				return err
			}
			*p = append(*p, prefix)
		}
	}
	return nil
}
