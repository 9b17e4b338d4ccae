package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (f *labFlags) ownLoad() bool { return f.Tree != "" || f.Replay != "" }

// checkOwnLoad checks --tree, --replay and --evict, and makes the tree's path absolute.
func (f *labFlags) checkOwnLoad() error {
	switch {
	case f.ownLoad() && len(f.Workloads) > 0:
		return errors.New("--tree and --replay take the place of --workloads")
	case f.Evict && !f.ownLoad():
		return errors.New("--evict needs --tree or --replay")
	case f.Tree == "":
		return nil
	case f.Data != "":
		return errors.New("--tree takes the place of --data")
	}
	if info, err := os.Stat(f.Tree); err != nil || !info.IsDir() {
		return fmt.Errorf("--tree: %s is not a folder", f.Tree)
	}
	f.Tree = resolve(f.Tree)
	for _, written := range [][2]string{{"--out", f.Out}, {"TMPDIR", scratchParent()}} {
		if strings.HasPrefix(resolve(written[1])+"/", strings.TrimSuffix(f.Tree, "/")+"/") {
			return fmt.Errorf("%s lies in the tree, to which the lab never writes; choose another folder with %s", written[1], written[0])
		}
	}
	return nil
}

// scratchParent is by default not /tmp, which is often in memory.
func scratchParent() string { return cmp.Or(os.Getenv("TMPDIR"), "/var/tmp") }

// resolve returns the absolute path without links, of a name whose end may not exist yet.
func resolve(name string) string {
	name, _ = filepath.Abs(name) // This fails only if the working folder is gone, which later calls report.
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); name != "" && parent != name {
		return filepath.Join(resolve(parent), filepath.Base(name))
	}
	return name
}
