package sandbox

import (
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A PathRule is a Landlock rule that also works on 9p, because Enter can see its paths.
type PathRule struct {
	landlock.FSRule
	paths []string
}

// PathAccess is [landlock.PathAccess], for a PathRule.
func PathAccess(access landlock.AccessFSSet, paths ...string) PathRule {
	return PathRule{landlock.PathAccess(access, paths...), paths}
}

// IgnoreIfMissing passes over paths that do not exist.
func (r PathRule) IgnoreIfMissing() PathRule { return PathRule{r.FSRule.IgnoreIfMissing(), r.paths} }

// keepOpenOn9P opens those of the rules' paths that are on 9p, and never closes them.
// A rule is tied to an inode. Without a cache, 9p makes a new inode at each look-up
// of a name that nobody has open, so the rule would match nothing.
func keepOpenOn9P(rules []landlock.Rule) {
	mounts, _ := procfs.GetMounts() // Without /proc, no mount is known to be 9p.
	devices := map[string]bool{}
	for _, mount := range mounts {
		if mount.FSType == "9p" {
			devices[mount.MajorMinorVer] = true
		}
	}
	if len(devices) == 0 {
		return
	}
	for _, rule := range rules {
		withPaths, _ := rule.(PathRule)
		for _, path := range withPaths.paths {
			var stat unix.Stat_t
			if unix.Stat(path, &stat) == nil && devices[fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))] {
				_, _ = unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0) // Landlock reports a path that cannot be opened.
			}
		}
	}
}
