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
	if err := appendValues(ctx, m, parseMount); err != nil {
		return err
	}
	seen := make(map[string]bool)
	for _, mount := range *m {
		if seen[mount.Prefix] {
			return fmt.Errorf("%s is mounted twice; give each folder its own prefix", mount.Prefix)
		}
		seen[mount.Prefix] = true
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
