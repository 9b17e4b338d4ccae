package cli

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Mount is a further tree, served under a URL prefix.
type Mount struct {
	Prefix string // Starts with a slash, and does not end with one.
	Dir    string
}

func (m Mount) String() string { return m.Prefix + "=" + m.Dir }

// Mounts is a repeatable flag of PREFIX=DIR pairs.
type Mounts []Mount

// Decode implements kong.MapperValue.
func (m *Mounts) Decode(ctx *kong.DecodeContext) error {
	earlier := len(*m)
	if err := appendValues(ctx, m, parseMount); err != nil {
		return err
	}
	// Only the new ones go into the map, since this is called for each of perhaps thousands of flags.
	added := make(map[string]bool)
	for i, mount := range slices.Backward(*m) {
		if added[mount.Prefix] {
			return fmt.Errorf("%s is mounted twice; give each folder its own prefix", mount.Prefix)
		}
		if i >= earlier {
			added[mount.Prefix] = true
		}
	}
	return nil
}

func parseMount(text string) (Mount, error) {
	prefix, dir, _ := strings.Cut(text, "=")
	if dir == "" || !strings.HasPrefix(prefix, "/") || slices.Contains(strings.Split(prefix, "/"), "..") {
		return Mount{}, fmt.Errorf("%q is not a prefix and a folder; use /PREFIX=DIR, such as /iso=/mnt/disk2", text)
	}
	prefix = path.Clean(prefix)
	if prefix == "/" {
		return Mount{}, fmt.Errorf("%q would hide the root; give the folder as ROOT, or use a longer prefix", text)
	}
	return Mount{prefix, dir}, nil
}
