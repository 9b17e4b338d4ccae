package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringserve/ringserve/internal/testenv"
)

const module = "github.com/ringserve/ringserve/"

// A rule says what the packages in a folder may import, beside the standard
// library, x/sys and each other. A name that ends in "/" includes what is below it.
type rule struct {
	folder    string
	ours      []string
	libraries bool
}

var contract = []string{"internal/aio", "internal/aio/host", "internal/fifo"}

// The first rule that fits counts.
var rules = []rule{
	{folder: "timers/"},
	{folder: "ring/proactor/", ours: append(contract, "ring")},
	{folder: "ring"},
	{folder: "fallback_epoll/", ours: contract},
	{folder: "conn/", ours: []string{"internal/aio", "internal/engines", "internal/control", "internal/asynclog", "internal/fifo", "timers"}},
	{folder: "httpx/", ours: []string{"conn", "internal/control", "internal/asynclog", "internal/fifo", "internal/redact", "internal/authz", "internal/digestfile"}, libraries: true},
	{folder: "internal/engines/", ours: []string{"internal/aio", "internal/aio/host", "ring/proactor", "fallback_epoll"}},
	{folder: "internal/"},
	{folder: "cmd/ringserve/", ours: []string{"timers/", "ring/", "fallback_epoll/", "conn/", "httpx/", "internal/"}, libraries: true},
	{folder: "cmd/ringserve-bench/", ours: []string{"bench/"}, libraries: true},
	{folder: "bench/", ours: []string{"ring"}, libraries: true},
}

func covers(pattern, name string) bool {
	return name == pattern || strings.HasSuffix(pattern, "/") && strings.HasPrefix(name+"/", pattern)
}

func allowed(folder, imported string) bool {
	i := slices.IndexFunc(rules, func(r rule) bool { return covers(r.folder, folder) })
	if i < 0 {
		return false
	}
	if name, ours := strings.CutPrefix(imported, module); ours {
		return covers(rules[i].folder, name) && (name != "internal/engines" || folder == name) ||
			slices.ContainsFunc(rules[i].ours, func(pattern string) bool { return covers(pattern, name) })
	}
	first, _, _ := strings.Cut(imported, "/")
	return rules[i].libraries || !strings.Contains(first, ".") && imported != "C" || covers("golang.org/x/sys/", imported)
}

func TestImportDirections(t *testing.T) {
	tree := os.DirFS("../..")
	if _, err := fs.Stat(tree, "go.mod"); err != nil {
		testenv.Missing(t, "needs the source tree: %v", err)
	}
	checked := 0
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			if imported, _ := strconv.Unquote(spec.Path.Value); !allowed(path.Dir(name), imported) {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports, error %v", checked, err)
	}
}

func TestRulesRefuse(t *testing.T) {
	for folder, imported := range map[string]string{
		"httpx":               module + "internal/aio",
		"httpx/internal/plan": module + "ring/proactor",
		"conn":                module + "fallback_epoll",
		"internal/disk":       "github.com/dustin/go-humanize",
		"ring":                module + "internal/aio",
		"internal/aio":        module + "internal/engines",
		"bench/internal/lab":  module + "httpx",
		"newcomer":            "fmt",
	} {
		if allowed(folder, imported) {
			t.Errorf("%s may import %s", folder, imported)
		}
	}
}
