package page

import (
	"fmt"
	"strings"
	"testing"
)

func showMarkdown(source string) *shownReadme {
	return (&Readme{Name: "README.md", Content: []byte(source)}).show("")
}

func TestMarkdownHasNoRawHTMLOrScriptURL(t *testing.T) {
	for _, source := range []string{
		"<script>x</script>", "a <img src=x onerror=x>", "[a](javascript:x)", "[a](JaVaScRiPt:x)", "[a](&#106;avascript:x)", "[a](javascript&colon;x)",
		"<javascript:x>", "![a](javascript:x)", "[a]\n\n[a]: vbscript:x", "[a](data:text/html,x)", "[a](< javascript:x>)", "|a|\n|-:|\n|b|",
	} {
		html := strings.ToLower(string(showMarkdown(source).HTML))
		for _, part := range []string{"<script", "onerror", `="javascript`, `="vbscript`, `="data:`, `=" `, "style="} {
			if html == "" || strings.Contains(html, part) {
				t.Errorf("%q gives %q", source, html)
			}
		}
	}
}

func TestAReadmeAsPeopleSaveIt(t *testing.T) {
	want := showMarkdown("# é\n\nb\n").HTML
	for _, source := range []string{"\uFEFF# é\r\n\r\nb", "# é\r\rb\r", "\xff\xfe#\x00 \x00\xe9\x00\n\x00\n\x00b\x00"} {
		if got := showMarkdown(source).HTML; got != want || got == "" {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
}

func TestMarkdownThatExpandsIsShownAsText(t *testing.T) {
	for name, source := range map[string]string{
		"references": "[a]: /" + strings.Repeat("x", 10_000) + "\n\n" + strings.Repeat("[a] ", 100),
		"open links": strings.Repeat("[a](", 16_000),
		"table":      strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + "\n" + strings.Repeat("b\n", 5000),
	} {
		if shown := showMarkdown(source); shown.HTML != "" || shown.Text != source {
			t.Errorf("%s: %d bytes of HTML, and %d of text", name, len(shown.HTML), len(shown.Text))
		}
	}
}

func TestMarkdownThatIsSlowToParseIsShownAsText(t *testing.T) {
	for name, source := range map[string]string{
		"empty lines in a deep list": strings.Repeat("- ", 400) + "a" + strings.Repeat("\n", 30_000),
		"a deep list":                strings.Repeat("- ", 8000) + "a",
		"deep quotes with tabs":      strings.Repeat(">\t", 8000) + "a",
		"emphasis that never closes": strings.Repeat("*a_ ", 8000),
		"brackets on many lines":     strings.Repeat("[\n", 4000) + strings.Repeat("]\n", 4000),
		"backticks":                  strings.Repeat("\\``", 8000),
	} {
		if shown := showMarkdown(source); shown.HTML != "" || shown.Text != source {
			t.Errorf("%s: %d bytes of HTML, and %d of text", name, len(shown.HTML), len(shown.Text))
		}
	}
}

func TestOrdinaryMarkdownOfTheLargestSizeIsRendered(t *testing.T) {
	for _, part := range []string{
		"- [**a_name**](https://example.org/a_name) - What `it` is for, in a few words.\n",
		"Heading\n" + strings.Repeat("-", 120) + "\n\nSome *text*.\n\n1. One\n   - Two\n     > Three\n\n",
	} {
		if showMarkdown(strings.Repeat(part, MaxReadme/len(part))).HTML == "" {
			t.Errorf("repeats of %q are shown as text", part)
		}
	}
}

func TestTheMarkdownCacheIsBounded(t *testing.T) {
	const size = 60_000
	for i := range 200 {
		showMarkdown(fmt.Sprint("    ", i, strings.Repeat("a", size)))
	}
	if kept := len(rendered.results); kept*size > maxCacheMemory {
		t.Errorf("%d results are kept", kept)
	}
}
