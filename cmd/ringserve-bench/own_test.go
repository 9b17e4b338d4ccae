package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// runBriefly runs one short round, checks that no entry failed, and returns the output and its folder.
func runBriefly(t *testing.T, entries int, args ...string) (text, out string) {
	t.Helper()
	out = t.TempDir()
	cmd, tmp := lab(t, append(args, "--rounds=1", "--warmup=10ms", "--duration=50ms", "--out", out)...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	checkClean(t, tmp)
	if sections := measuredSections(t, out); len(sections) != 1 || len(sections[0].Entries) != entries {
		t.Fatalf("%+v\n%s", sections, output)
	}
	return string(output), out
}

func checkSays(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestTreeAndReplay(t *testing.T) {
	t.Parallel()
	_, tree := lab(t) // The servers' user can enter this folder.
	log := filepath.Join(t.TempDir(), "<i>.log")
	line := func(client, target string, status, size int) string {
		return fmt.Sprintf("%s - - [01/Jan/2026:00:00:00 +0000] \"GET %s HTTP/1.1\" %d %d\n", client, target, status, size)
	}
	for name, content := range map[string]string{
		tree + "/a b%.txt": "0123456789", tree + "/empty": "", tree + "/.secret": "x",
		log: line("a", "/a%20b%25.txt", 200, 10) + line("b", "/a%20b%25.txt", 206, 4) + line("a", "/empty", 200, 0) + line("b", "/../gone", 200, 1),
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := runBriefly(t, 1, "--servers=go", "--tree", tree)
	checkSays(t, text, "2 files of", `"/.secret"`)
	text, out := runBriefly(t, 1, "--servers=go", "--tree", tree, "--replay", log)
	checkSays(t, text, "3 requests of", "2 clients for 2 files", "missing, or a link out of the tree (line 4)")
	if page, _ := os.ReadFile(out + "/report.html"); !bytes.Contains(page, []byte("&lt;i&gt;.log")) || bytes.Contains(page, []byte("<i>")) {
		t.Error("the page does not show the log's name as text")
	}
	if files, _ := os.ReadDir(tree); len(files) != 3 {
		t.Errorf("the tree now holds %v", files)
	}
	text, _ = runBriefly(t, 1, "--servers=go", "--replay", log)
	checkSays(t, text, "4 requests of", "for 3 files")
}

func TestCompare(t *testing.T) {
	t.Parallel()
	// This stands in for ringserve, which takes seconds to build. The lab runs a copy of it beside its own.
	program := script(t, "server", `for root; do :; done; exec "${0%/*}/ringserve-bench" go-server "$3" "$root"`)
	text, out := runBriefly(t, 2, "compare", "--body copy", "--workloads", "hot-small", program+" --loops=1", "--ringserve", program)
	checkSays(t, text, "server --loops=1 against --body copy")
	page, _ := os.ReadFile(out + "/report.html")
	checkSays(t, string(page), "/bin/ringserve -q", "--body copy /", "/bin/ringserve-2 -q", "--loops=1 /")
}

func TestAgentAndDiff(t *testing.T) {
	t.Parallel()
	text, out := runBriefly(t, 1, "--servers=go", "--workloads=hot-small", "--load-on", os.Args[0], "--address=127.0.0.1")
	checkSays(t, text, "Load came from")
	cmd, _ := lab(t, "diff", "testdata/released.json", out)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Error(err)
	}
	checkSays(t, string(output), "hot-small  go  requests a second", "Only in A: hot-small (epoll)")
}
