package glob

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"
)

func TestNamesMatchAsInPathMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts ...string) (text string) {
		for range 1 + random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	matches := 0
	for range 20_000 {
		pattern, name := join("a", "b", ".", "é", "*", "*", "?", "[a-b]", "[^a]", `\*`), join("a", "b", ".", "é", "*")
		parsed, err := ParseName(pattern)
		if err != nil {
			continue
		}
		want, _ := path.Match(pattern, name)
		if got := parsed.Matches([]byte(name)); got != want {
			t.Fatalf("%q against %q: %v", pattern, name, got)
		}
		if want {
			matches++
		}
		if ending := parsed.Ending(); want && ending != "" && ending != string(Ending([]byte(name))) {
			t.Fatalf("%q matches %q, but is filed under %q", pattern, name, ending)
		}
	}
	if matches < 500 {
		t.Fatalf("only %d matches were tried", matches)
	}
}

func TestPaths(t *testing.T) {
	for _, c := range []struct{ pattern, covered, others string }{
		{"/**/*.iso", "a.iso x/y/a.iso .iso a.iso/in", "a.ISO a.isoo iso"},
		{"*.iso", "a.iso x/y/a.iso", "a.img"},
		{"/*.iso", "a.iso", "x/a.iso"},
		{"/a/**/b/c", "a/b/c a/b/b/c a/x/y/b/c/d", "b/c a/b a/b/x/c"},
		{"/a/**", "a a/b", "ab"},
		{"/*/[!x]?/", "a/bc a/bc/d", "a a/xc"},
	} {
		pattern, err := ParsePath(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.covered, false: c.others} {
			for name := range strings.FieldsSeq(names) {
				if pattern.Covers([]byte(name)) != want {
					t.Errorf("%q covers %q: %v", c.pattern, name, !want)
				}
			}
		}
	}
	for _, bad := range []string{"/a**", "/[a", "/[z-a]", "/*.{a,b}", `\.iso$`, "/../a", "*.a, *.b", "a|b", "/a ", "/a\u200b", `a\`, strings.Repeat("a/", MaxLength)} {
		if _, err := ParsePath(bad); err == nil {
			t.Errorf("%.20q is accepted", bad)
		}
	}
}
