package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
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

var (
	contract = []string{"internal/aio", "internal/aio/host", "internal/fifo"}

	// helpers may be imported by any package above the engines.
	helpers = []string{"internal/asynclog", "internal/control", "internal/fifo", "internal/plural", "internal/ports", "internal/private", "internal/redact"}

	// belowConn is what a protocol uses without a socket.
	belowConn = slices.Concat(helpers, []string{"internal/transfer", "internal/files", "internal/fair", "internal/loop"})

	belowHTTP = slices.Concat(belowConn, []string{"httpx/internal/", "internal/authz", "internal/digestfile", "internal/signing", "internal/siteurl", "internal/upload"})
	onConn    = slices.Concat(belowHTTP, []string{"conn", "internal/connapi"})
)

// The first rule that fits counts.
var rules = []rule{
	{folder: "timers/"},
	{folder: "ring/proactor/", ours: append(contract, "ring")},
	{folder: "ring/examples/", ours: []string{"ring"}},
	{folder: "ring/bench"},
	{folder: "ring"},
	{folder: "fallback_epoll/", ours: contract},

	{folder: "internal/engines/", ours: []string{"internal/aio", "internal/aio/host", "ring/proactor", "fallback_epoll"}},
	{folder: "internal/loop/", ours: []string{"internal/aio", "internal/fifo", "timers"}},
	{folder: "internal/disk/", ours: helpers},
	{folder: "internal/fair/", ours: slices.Concat(helpers, []string{"internal/loop", "internal/disk"})},
	{folder: "internal/files/", ours: slices.Concat(helpers, []string{"internal/aio", "internal/loop", "internal/disk", "internal/fair"})},
	{folder: "internal/transfer/", ours: slices.Concat(belowConn, []string{"internal/aio", "internal/disk", "internal/files/"})},
	{folder: "internal/connapi/", ours: belowConn},
	{folder: "internal/aio/", ours: contract},
	{folder: "internal/fusetest/", ours: []string{"internal/testenv"}},
	{folder: "internal/muxtest/", ours: []string{"conn"}},
	{folder: "internal/relay/", ours: []string{"conn"}},
	{folder: "internal/", ours: helpers},

	{folder: "conn/internal/"},
	{folder: "conn", ours: slices.Concat(belowConn, []string{"conn/internal/", "internal/aio", "internal/connapi", "internal/disk", "internal/engines"})},

	{folder: "httpx/internal/h1/", ours: onConn, libraries: true},
	{folder: "httpx/internal/h2/", ours: onConn, libraries: true},
	{folder: "httpx/internal/", ours: belowHTTP, libraries: true},
	{folder: "httpx", ours: onConn, libraries: true},

	{folder: "cmd/ringserve/", ours: []string{"timers/", "ring/", "fallback_epoll/", "conn/", "httpx/", "internal/"}, libraries: true},
	{folder: "cmd/ringserve-bench/", ours: []string{"bench/"}, libraries: true},
	{folder: "bench/", ours: []string{"ring", "internal/ports"}, libraries: true},
}

// layers are ordered from the top down. A package must not depend on one in
// a layer above its own, either directly or through other packages.
var layers = [][]string{
	{"httpx"},
	{"httpx/internal/h1", "httpx/internal/h2"},
	{"conn"},
	{"httpx/internal/nethttp"},
	{"httpx/internal/respond"},
	{"httpx/internal/site", "httpx/internal/bridge"},
	{"internal/transfer"},
	{"internal/files"},
	{"internal/fair"},
	{"internal/disk"},
	{"internal/loop"},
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
		// The rule for internal as a whole does not let its packages import each other.
		sameFolder := rules[i].folder != "internal/" && covers(rules[i].folder, name)
		return sameFolder || slices.ContainsFunc(rules[i].ours, func(pattern string) bool { return covers(pattern, name) })
	}
	first, _, _ := strings.Cut(imported, "/")
	return rules[i].libraries || !strings.Contains(first, ".") && imported != "C" || covers("golang.org/x/sys/", imported)
}

// A graph gives the import paths in each folder's code, apart from its tests.
type graph map[string][]string

// top is the top of the repository, seen from this folder.
const top = "../.."

func needsSource(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(top + "/go.mod"); err != nil {
		testenv.Missing(t, "needs the source tree: %v", err)
	}
}

func isCode(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

func readImports(t *testing.T) graph {
	t.Helper()
	needsSource(t)
	imports := graph{}
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !isCode(name) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(top, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		folder := path.Dir(name)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if !slices.Contains(imports[folder], imported) {
				imports[folder] = append(imports[folder], imported)
			}
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("read the imports of %d folders, error %v", len(imports), err)
	}
	return imports
}

// chains returns one chain of imports from folder to each of our packages that it depends on.
func (g graph) chains(folder string) map[string]string {
	found := map[string]string{folder: folder}
	for queue := []string{folder}; len(queue) > 0; queue = queue[1:] {
		for _, imported := range g[queue[0]] {
			if name, ours := strings.CutPrefix(imported, module); ours && found[name] == "" {
				found[name] = found[queue[0]] + " -> " + name
				queue = append(queue, name)
			}
		}
	}
	return found
}

// upwardChains returns the chains of imports that lead from a layer to a higher one.
func (g graph) upwardChains() (upward []string) {
	for i, layer := range layers {
		for _, folder := range layer {
			chains := g.chains(folder)
			for _, higher := range slices.Concat(layers[:i]...) {
				if chain, depends := chains[higher]; depends {
					upward = append(upward, chain)
				}
			}
		}
	}
	return upward
}

func TestImportDirections(t *testing.T) {
	imports := readImports(t)
	for _, folder := range slices.Sorted(maps.Keys(imports)) {
		for _, imported := range imports[folder] {
			if !allowed(folder, imported) {
				t.Errorf("%s must not import %s", folder, imported)
			}
		}
	}
}

func TestNoLayerDependsOnAHigherOne(t *testing.T) {
	imports := readImports(t)
	for _, folder := range slices.Concat(layers...) {
		if imports[folder] == nil {
			t.Errorf("there is no package %s", folder)
		}
	}
	for _, chain := range imports.upwardChains() {
		t.Errorf("a package depends on a higher one: %s", chain)
	}
}

func TestIndirectDependenciesAreFound(t *testing.T) {
	imports := graph{
		"httpx/internal/site":   {"fmt", module + "httpx/internal/folder", module + "internal/files"},
		"httpx/internal/folder": {module + "conn"},
	}
	want := []string{"httpx/internal/site -> httpx/internal/folder -> conn"}
	if got := imports.upwardChains(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRulesRefuse(t *testing.T) {
	for folder, imported := range map[string]string{
		"httpx":                  module + "internal/aio",
		"httpx/internal/plan":    module + "ring/proactor",
		"httpx/internal/folder":  module + "conn",
		"httpx/internal/respond": module + "internal/connapi",
		"conn":                   module + "fallback_epoll",
		"conn/internal/tlswire":  module + "internal/loop",
		"internal/transfer":      module + "conn",
		"internal/files":         module + "internal/transfer",
		"internal/loop":          module + "internal/disk",
		"internal/control":       module + "internal/loop",
		"internal/disk":          "github.com/dustin/go-humanize",
		"ring":                   module + "internal/aio",
		"internal/aio":           module + "internal/engines",
		"bench/internal/lab":     module + "httpx",
		"unlisted":               "fmt",
	} {
		if allowed(folder, imported) {
			t.Errorf("%s may import %s", folder, imported)
		}
	}
}
