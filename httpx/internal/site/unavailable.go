package site

import (
	"cmp"
	"fmt"
	"path/filepath"
	"syscall"
)

// errUnavailable wraps EAGAIN, so that its status is 503.
var errUnavailable = fmt.Errorf("the folder that is served here is missing: %w", syscall.EAGAIN)

// addUnavailable adds a mount without a root. It still hides what its prefix covers in
// the mount above, and its path still takes part in working out protected places.
func (s *Site) addUnavailable(prefix, path string) {
	// Links are not followed, since the file system may be one that hangs.
	full, _ := filepath.Abs(path) // It fails only if the current folder is gone, and then nothing is beneath it.
	s.mounts = append(s.mounts, &Mount{prefix: prefix, path: nameOf(cmp.Or(full, path))})
}

func (m *Mount) Unavailable() bool { return m.Root == nil }
