package site

import (
	"fmt"
	"strings"

	"github.com/ringserve/ringserve/internal/files"
)

func (s Settings) check() error {
	switch {
	case strings.ContainsAny(s.Index, "/\x00") || s.Index == "." || s.Index == "..":
		return fmt.Errorf("index %q is not the name of a file in a folder", s.Index)
	case len(s.SymlinksInto) > 0 && s.Symlinks != "" && s.Symlinks != files.SymlinksBeneath:
		return fmt.Errorf("httpx: SymlinksInto needs SymlinksBeneath, and Symlinks is %q", s.Symlinks)
	}
	return nil
}
