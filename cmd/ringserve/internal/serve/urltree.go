package serve

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/httpx"
)

// Beyond these limits names are looked up one by one, which only makes the guesses less accurate.
const (
	maxFolderNames = 20_000
	maxTreeNames   = 100_000

	// Each site with rules has a tree of its own. They share this many names, so
	// that many sites of one large folder do not each list it.
	maxSitesNames = 1_000_000
)

// A urlTree is the URL paths that some sites serve, merged. It lists a folder at most
// once, and only if a prefix leads through it.
type urlTree struct {
	top       *urlNode
	urlOf     map[string]string // The URL of each root, mount and folder of programs, by its path on disk.
	mounts    []string          // The URLs of the mounts and the folders of programs.
	namesLeft int
	prefixes  int // How many will be looked up. Listing that many names costs less than a look-up for each.
}

// A urlNode is one URL path.
type urlNode struct {
	sources  []source
	children map[string]*urlNode
	mounted  map[int]bool // The sites that have a mount here, which hides what its parent holds.
	programs bool         // It is, or is in, a folder of programs.

	isApplication bool // Every path beneath it goes to a --proxy.

	// The rest is set by list.
	listed    bool
	isProgram bool              // Every path beneath it goes to the program.
	unlisted  []source          // Folders that were not listed to their end.
	probed    map[string]bool   // The names that were looked up in those.
	denied    bool              // One of those cannot be entered.
	byFolded  map[string]string // The children's names, by their folded forms.
}

// A source is a file or folder that one site serves at a node.
type source struct {
	site int
	path string
}

// everySite stands for the site of programs, which all hosts share.
const everySite = -1

// severalSites stands for the sites that serve one folder at one node. No site's mount hides what that holds.
const severalSites = -2

var hostFolder = regexp.MustCompile(`^[a-z0-9_\[][a-z0-9_.:\]-]*$`)

// newURLTree builds the tree of some sites. A site without hosts is the top-level root.
func (p *preparation) newURLTree(sites []httpx.Site, prefixes, maxNames int) *urlTree {
	t := &urlTree{top: &urlNode{}, urlOf: map[string]string{}, namesLeft: maxNames, prefixes: prefixes}
	for i, site := range sites {
		t.addRoot(source{i, site.Root}, p.Files.Vhosts && len(site.Hosts) == 0)
		for _, prefix := range slices.Sorted(maps.Keys(site.Mounts)) {
			t.addMount(prefix, source{i, site.Mounts[prefix]})
		}
	}
	for _, mount := range p.Programs.CGI {
		t.addMount(mount.Prefix, source{everySite, mount.Dir})
	}
	for _, application := range p.Programs.Proxy {
		t.insert(application.Prefix).isApplication = true
	}
	for route := range p.config.Routes {
		t.insert(route)
	}
	return t
}

func (t *urlTree) addRoot(root source, byHost bool) {
	if root.path == "" {
		return
	}
	if info, err := os.Stat(root.path); err == nil && !info.IsDir() {
		t.insert(filepath.Base(root.path))
		t.addDiskPath(root.path, "/"+filepath.Base(root.path))
		t.addDiskPath(filepath.Dir(root.path), "/")
		return
	}
	t.addDiskPath(root.path, "/")
	if !byHost {
		t.top.sources = append(t.top.sources, root)
		return
	}
	hosts, err := os.ReadDir(root.path)
	t.top.denied = errors.Is(err, fs.ErrPermission)
	for _, host := range hosts {
		if hostFolder.MatchString(host.Name()) {
			folder := filepath.Join(root.path, host.Name())
			t.top.sources = append(t.top.sources, source{root.site, folder})
			t.addDiskPath(folder, "/")
		}
	}
}

func (t *urlTree) addMount(prefix string, dir source) {
	node := t.insert(prefix)
	if node.mounted == nil {
		node.mounted = map[int]bool{}
	}
	if dir.site == everySite {
		node.programs, node.sources = true, nil
	}
	node.mounted[dir.site] = true
	node.sources = append(node.sources, dir)
	t.mounts = append(t.mounts, prefix)
	t.addDiskPath(dir.path, prefix)
}

func (t *urlTree) addDiskPath(path, url string) {
	t.urlOf[absolute(path)] = url
	t.urlOf[canonical(path)] = url
}

func (t *urlTree) insert(url string) *urlNode {
	node := t.top
	for _, name := range segments(url) {
		node = node.ensureChild(name)
	}
	return node
}

func segments(url string) []string {
	return slices.DeleteFunc(strings.Split(url, "/"), func(name string) bool { return name == "" || name == "." })
}

func (n *urlNode) ensureChild(name string) *urlNode {
	if n.children == nil {
		n.children = map[string]*urlNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &urlNode{programs: n.programs}
	}
	return n.children[name]
}

func (n *urlNode) addEntry(folder source, name string) {
	child := n.ensureChild(name)
	if child.mounted[folder.site] || child.mounted[everySite] {
		return
	}
	child.sources = append(child.sources, source{folder.site, folder.path + "/" + name})
}

func (t *urlTree) list(n *urlNode) {
	if n.listed {
		return
	}
	n.listed = true
	for _, folder := range mergeSources(n.sources) {
		names, whole, err := readNames(folder.path, max(min(t.namesLeft, maxFolderNames), t.prefixes))
		switch {
		case whole:
		case errors.Is(err, syscall.ENOTDIR):
			n.isProgram = n.programs
		default:
			n.unlisted, n.probed = append(n.unlisted, folder), map[string]bool{}
			names = nil
		}
		t.namesLeft -= len(names)
		for _, name := range names {
			n.addEntry(folder, name)
		}
	}
}

// mergeSources returns one source for each path, so that a folder which many sites serve is listed once.
func mergeSources(sources []source) (merged []source) {
	positions := map[string]int{}
	for _, s := range sources {
		if i, seen := positions[s.path]; !seen {
			positions[s.path], merged = len(merged), append(merged, s)
		} else if merged[i].site != s.site {
			merged[i].site = severalSites
		}
	}
	return merged
}

// readNames stops after limit names, and reports whether it has read them all.
func readNames(path string, limit int) (names []string, whole bool, err error) {
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, false, err
	}
	defer folder.Close()
	names, err = folder.Readdirnames(limit + 1)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err == nil && len(names) <= limit, err
}

// child returns nil if nothing of that name is served.
func (t *urlTree) child(n *urlNode, name string) *urlNode {
	t.list(n)
	if len(n.unlisted) > 0 && !n.probed[name] {
		n.probed[name] = true
		for _, folder := range n.unlisted {
			_, err := os.Lstat(folder.path + "/" + name)
			if err == nil {
				n.addEntry(folder, name)
			}
			n.denied = n.denied || errors.Is(err, fs.ErrPermission)
		}
	}
	return n.children[name]
}

// walk follows names as far as they exist, and returns the rest.
func (t *urlTree) walk(names []string) (_ *urlNode, rest []string) {
	node := t.top
	for i, name := range names {
		child := t.child(node, name)
		if child == nil {
			return node, names[i:]
		}
		node = child
	}
	return node, nil
}

// serves reports whether a URL path leads to something.
func (t *urlTree) serves(names []string) bool {
	node, rest := t.walk(names)
	return len(rest) == 0 || (node.isProgram || t.reachesApplication(names)) && !slices.ContainsFunc(rest, hasStrayCharacter)
}

// reachesApplication reports whether a URL path is beneath the prefix of a --proxy.
func (t *urlTree) reachesApplication(names []string) bool {
	for node := t.top; node != nil && len(names) > 0; node, names = node.children[names[0]], names[1:] {
		if node.isApplication {
			return true
		}
	}
	return false
}

// foldedNames returns the names of a listed node's children, by their folded forms.
func (n *urlNode) foldedNames() map[string]string {
	if n.byFolded == nil {
		n.byFolded = make(map[string]string, len(n.children))
		for _, name := range slices.Sorted(maps.Keys(n.children)) {
			n.byFolded[fold(name)] = name
		}
		delete(n.byFolded, "") // A name of blanks alone resembles nothing.
	}
	return n.byFolded
}
