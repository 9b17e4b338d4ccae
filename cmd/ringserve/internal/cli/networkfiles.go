package cli

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/fair"
)

const (
	// maxNetworkFile holds about a million lines.
	maxNetworkFile = 32 << 20

	// maxQuoted is how much of a bad word an error quotes. It is longer than any network.
	maxQuoted = 64
)

// NetworkFiles reads the files that lists of networks name, each once however many lists name it.
type NetworkFiles struct {
	// Tolerate, if it is set, is given the error of a file that cannot be used. If it returns nil, the
	// file denies every address, and allows and exempts none.
	Tolerate func(path string, err error) error

	Stamps   []string // They change when a file's contents do.
	Warnings []string

	byPath map[string]*networkFile
}

// Paths returns the files that have been read.
func (f *NetworkFiles) Paths() []string { return slices.Sorted(maps.Keys(f.byPath)) }

type networkFile struct {
	networks []netip.Prefix
	err      error
	set      *fair.AddressSet // It is made when a rule first needs it.
}

// A ListKey is the flag or key that a list of networks belongs to.
type ListKey string

const (
	AllowKey  ListKey = "allow"
	DenyKey   ListKey = "deny"
	ExemptKey ListKey = "exempt"
)

var everyAddress = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

// Read reads the files of one list. An empty file is an error for AllowKey, and otherwise a warning.
func (f *NetworkFiles) Read(key ListKey, list Networks) error {
	for _, source := range list {
		if source.path == "" {
			continue
		}
		file := f.read(source.path)
		err := file.err
		if err == nil && len(file.networks) == 0 {
			if key == AllowKey {
				err = fmt.Errorf("%s lists no networks, so it would allow nobody", source.path)
			} else if warning := fmt.Sprintf("%s: %q lists no networks", key, source.path); !slices.Contains(f.Warnings, warning) {
				f.Warnings = append(f.Warnings, warning)
			}
		}
		if err != nil && f.Tolerate != nil {
			err = f.Tolerate(source.path, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *NetworkFiles) read(path string) *networkFile {
	if file := f.byPath[path]; file != nil {
		return file
	}
	file := &networkFile{}
	text, err := ReadAll(path, maxNetworkFile)
	if err != nil {
		file.err = fmt.Errorf("cannot read %s: %w", path, Cause(err))
	} else {
		file.networks, file.err = parseNetworkFile(path, string(text))
	}
	if f.byPath == nil {
		f.byPath = map[string]*networkFile{}
	}
	f.byPath[path], f.Stamps = file, append(f.Stamps, fmt.Sprintf("%x", sha256.Sum256(text)))
	return file
}

// parseNetworkFile takes any number of networks on a line. A comment begins at a #, or at a word that
// begins with a semicolon.
func parseNetworkFile(path, text string) (networks []netip.Prefix, err error) {
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "").Replace(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			if word[0] == ';' {
				break
			}
			network, err := ParseNetwork(strings.TrimSuffix(word[:min(len(word), maxQuoted)], ";"))
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, number, err)
			}
			networks = append(networks, network)
		}
	}
	return networks, nil
}

// Apply reads the files that the flags name, and sets the lists in config.
func (f *NetworkFiles) Apply(flags *Sharing, config *conn.Sharing) error {
	for _, list := range []struct {
		key     ListKey
		sources Networks
		target  *[]netip.Prefix
	}{{AllowKey, flags.Allow, &config.Allow}, {DenyKey, flags.Deny, &config.Deny}, {ExemptKey, flags.Exempt, &config.Exempt}} {
		if err := f.Read(list.key, list.sources); err != nil {
			return fmt.Errorf("--%s: %w", list.key, err)
		}
		networks, files := f.split(list.key, list.sources)
		for _, file := range files {
			networks = append(networks, file.networks...)
		}
		*list.target = networks
	}
	if len(flags.Allow) > 0 && len(config.Allow) == 0 {
		config.Deny = everyAddress // An empty Allow would allow everybody.
	}
	return nil
}

// Matcher returns a function that reports whether a list covers an address. Read must have been given the list.
func (f *NetworkFiles) Matcher(key ListKey, list Networks) func(netip.Addr) bool {
	networks, files := f.split(key, list)
	sets := []*fair.AddressSet{new(fair.NewAddressSet(networks))}
	for _, file := range files {
		if file.set == nil {
			file.set = new(fair.NewAddressSet(file.networks))
		}
		sets = append(sets, file.set)
	}
	return func(address netip.Addr) bool {
		return slices.ContainsFunc(sets, func(set *fair.AddressSet) bool { return set.Contains(address) })
	}
}

// split returns the networks that a list gives itself, and its files.
func (f *NetworkFiles) split(key ListKey, list Networks) (networks []netip.Prefix, files []*networkFile) {
	for _, source := range list {
		if source.path == "" {
			networks = append(networks, source.network)
		} else if file := f.read(source.path); file.err == nil {
			files = append(files, file)
		} else if key == DenyKey {
			networks = append(networks, everyAddress...)
		}
	}
	return networks, files
}
