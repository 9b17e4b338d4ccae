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
	path, named := p.Files.DigestFile, p.Files.DigestFile != ""
	switch {
	case !p.Files.Digests && named:
		return errors.New("--digest-file: nothing would use it; add --digests")
	case !p.Files.Digests:
		return nil
	case !named:
		path = cachedDigests()
	}
	if path != "" {
		p.config.Withhold = append(p.config.Withhold, path)
	}
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) (err error) {
		if !named && path != "" {
			_ = os.MkdirAll(filepath.Dir(path), 0o700) // Or else the open fails, and says why.
		}
		p.config.DigestFile, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
		if err != nil && named {
			return fmt.Errorf("--digest-file: cannot open %s: %w; name a file, not a link, in a folder that this user can write to", path, cli.Cause(err))
		} else if err != nil {
			log.Warn("digests will be computed again after a restart; to keep them, give --digest-file", "error", err)
		}
		return nil
	})
	return nil
}

// cachedDigests prefers the folder of systemd's CacheDirectory=. It is empty for a user without a home.
func cachedDigests() string {
	if folder := os.Getenv("CACHE_DIRECTORY"); folder != "" {
		return filepath.Join(folder, "digests")
	}
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "ringserve", "digests")
	}
	return ""
}
