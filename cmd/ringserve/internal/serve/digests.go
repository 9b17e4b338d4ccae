package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
)

func (p *preparation) addDigests() error {
	named := p.Files.DigestFile
	switch {
	case !p.Files.Digests && named != "":
		return errors.New("--digest-file: nothing would use it; add --digests")
	case !p.Files.Digests:
		return nil
	case named != "":
		p.config.Withhold = append(p.config.Withhold, named)
	}
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) (err error) {
		if named != "" {
			if p.config.DigestFile, err = openDigests(named); err != nil {
				return fmt.Errorf("--digest-file: cannot open %s: %w; name a file, not a link, in a folder that this user can write to", named, cli.Cause(err))
			}
		} else if p.config.DigestFile, err = openCachedDigests(); err != nil {
			log.Warn("digests will be computed again after a restart; to keep them, give --digest-file", "error", err)
		}
		return nil
	})
	return nil
}

func openDigests(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
}

// openCachedDigests prefers the folder of systemd's CacheDirectory=.
func openCachedDigests() (*os.File, error) {
	folder := os.Getenv("CACHE_DIRECTORY")
	if folder == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		folder = filepath.Join(cache, "ringserve")
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	return openDigests(filepath.Join(folder, "digests"))
}
