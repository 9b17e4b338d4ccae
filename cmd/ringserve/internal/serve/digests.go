package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/internal/digestfile"
)

func (p *preparation) addDigests() error {
	path, named := p.Files.DigestFile, p.Files.DigestFile != ""
	switch {
	case !p.Files.Digests && named:
		return errors.New("--digest-file: nothing would use it; add --digests")
	case !p.Files.Digests:
		return nil
	case !named:
		path = defaultDigestFile()
	}
	if path != "" {
		p.config.Withhold = append(p.config.Withhold, path)
	}
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		if !named && path != "" {
			_ = os.MkdirAll(filepath.Dir(path), 0o700) // If this fails, the open below reports why.
		}
		var err error
		p.config.DigestFile, err = openDigests(path)
		if err != nil && !named && !errors.Is(err, digestfile.ErrUnknown) {
			log.Warn("digests may be computed again after a restart; to keep them, give --digest-file", "error", err)
			return nil
		}
		return p.doWithout(err, "digests are kept in memory")
	})
	return nil
}

// openDigests opens the digest file. If only a write failed, it returns both the file and the error,
// since the file can still be read and later writes may work.
func openDigests(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, digestOpenError(path, err)
	}
	switch err := digestfile.Complete(file); {
	case errors.Is(err, digestfile.ErrUnknown):
		_ = file.Close()
		return nil, digestFormatError(path, err)
	case err != nil:
		return file, fmt.Errorf("--digest-file: cannot write %s: %w; make room, or name another file", path, cli.Cause(err))
	}
	return file, nil
}

func digestOpenError(path string, err error) error {
	return fmt.Errorf("--digest-file: cannot open %s: %w; name a file, not a link, in a folder that this user can write to", path, cli.Cause(err))
}

func digestFormatError(path string, err error) error {
	return fmt.Errorf("--digest-file: cannot use %s: %w; remove it, or name another", path, err)
}

// defaultDigestFile prefers the folder of systemd's CacheDirectory=. It returns "" for a user without
// a home.
func defaultDigestFile() string {
	if folder, _, _ := strings.Cut(os.Getenv("CACHE_DIRECTORY"), ":"); folder != "" {
		return filepath.Join(folder, "digests")
	}
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "ringserve", "digests")
	}
	return ""
}
