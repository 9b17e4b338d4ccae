package site

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/ringserve/ringserve/httpx/internal/glob"
)

const (
	maxAgentLists  = 256  // The most different lists of user agents in all the rules.
	maxAgentLength = 1024 // Only this much of a User-Agent field is compared.
)

// regexpSyntax matches how regular expressions begin or end. As a pattern, one would silently match no client.
var regexpSyntax = regexp.MustCompile(`^([~^]|\.[*+]|\(\?)|\$$`)

// An agentList is a rule's list of user agents, as one more than its index in agentLists.patterns.
type agentList int

const anyAgent agentList = 0

// An agentSet has a bit for each list that a user agent is in.
type agentSet [maxAgentLists / 64]uint64

// agentLists holds the lists of all the rules. A request's user agent is compared with each of them once,
// however many files are then checked for it.
type agentLists struct {
	patterns [][]agentPattern
	byText   map[string]agentList
}

// An agentPattern is the texts between a pattern's stars, in lower case.
type agentPattern [][]byte

func (a *agentLists) add(texts []string) (agentList, error) {
	key := fmt.Sprintf("%q", texts)
	if list, known := a.byText[key]; known || len(texts) == 0 {
		return list, nil
	}
	if len(a.patterns) == maxAgentLists {
		return 0, fmt.Errorf("there are over %d different lists of user agents; put those with the same effect in one rule", maxAgentLists)
	}
	var patterns []agentPattern
	for _, text := range texts {
		unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
		if text == "" || len(text) > glob.MaxLength || unprintable || strings.TrimSpace(text) != text {
			return 0, fmt.Errorf("%.80q is not a pattern such as *spider*, of up to %d printable ASCII characters without a blank at either end", text, glob.MaxLength)
		}
		if strings.Contains(text, "|") || strings.Contains(text, "*,") {
			return 0, fmt.Errorf(`%.80q looks like a list; write one as ["*spider*", "*bot*"]`, text)
		}
		if regexpSyntax.MatchString(text) {
			return 0, fmt.Errorf("%.80q looks like a regular expression; * is the only wildcard, as in *bot*", text)
		}
		patterns = append(patterns, bytes.Split([]byte(strings.ToLower(text)), []byte("*")))
	}
	if a.byText == nil {
		a.byText = map[string]agentList{}
	}
	a.patterns = append(a.patterns, patterns)
	a.byText[key] = agentList(len(a.patterns))
	return a.byText[key], nil
}

func (p agentPattern) matches(agent []byte) bool {
	rest, ok := bytes.CutPrefix(agent, p[0])
	if len(p) == 1 {
		return ok && len(rest) == 0
	}
	for _, part := range p[1 : len(p)-1] {
		if ok {
			_, rest, ok = bytes.Cut(rest, part)
		}
	}
	return ok && bytes.HasSuffix(rest, p[len(p)-1])
}

// SetAgent gives the view its request's User-Agent field. A request without one counts as "-".
func (v *View) SetAgent(field []byte) {
	if len(v.Site.agents.patterns) == 0 {
		return
	}
	var buffer [maxAgentLength]byte
	agent := buffer[:copy(buffer[:], field)]
	if len(agent) == 0 {
		agent = append(agent, '-')
	}
	for i, c := range agent {
		if 'A' <= c && c <= 'Z' {
			agent[i] = c + ('a' - 'A')
		}
	}
	v.agentIn = agentSet{}
	for i, patterns := range v.Site.agents.patterns {
		for _, p := range patterns {
			if p.matches(agent) {
				v.agentIn[i/64] |= 1 << (i % 64)
				break
			}
		}
	}
}

// isAgentOf reports whether a rule is for the view's user agent, and records if the answer depends on that.
func (v *View) isAgentOf(r *rule) bool {
	if r.agents == anyAgent {
		return true
	}
	v.agentMatters = true
	i := r.agents - 1
	return v.agentIn[i/64]&(1<<(i%64)) != 0
}

// VariesByAgent reports whether another user agent could get another response. That for a folder may
// depend on any entry, so a rule anywhere counts for it.
func (v *View) VariesByAgent(folder bool) bool {
	return v.agentMatters || folder && len(v.Site.agents.patterns) > 0
}
