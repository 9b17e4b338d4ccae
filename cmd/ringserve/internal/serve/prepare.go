package serve

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/httpx"
)

// config checks what the flags name on disk, while an error can still name the flag.
func (c *Command) config() (httpx.Config, error) {
	cfg := httpx.Config{
		Root:             c.Root,
		Mounts:           make(map[string]string),
		Symlinks:         c.Files.Symlinks,
		Hidden:           c.Files.Hidden,
		NoListing:        c.Files.NoListing,
		Index:            c.Files.Index,
		MaxHead:          int(c.Requests.MaxHead),
		HeadTimeout:      c.Requests.HeadTimeout,
		KeepAliveTimeout: cmp.Or(c.Requests.KeepaliveTimeout, c.Limits.IdleTimeout),
		RedirectHTTPS:    c.RedirectHTTPS,
		LogFormat:        c.Logging.LogFormat,
	}
	if c.RedirectHTTPS && (len(c.Listening.ListenTLS) == 0 || len(c.Listening.Listen) == 0) {
		return cfg, errors.New("--redirect-https needs both kinds of address, such as --listen :80 --listen-tls :443")
	}
	if strings.Contains(cfg.Index, "/") || cfg.Index == "." || cfg.Index == ".." {
		return cfg, fmt.Errorf("--index: %q is a path; give a file's name, such as index.html", cfg.Index)
	}
	if err := checkRoot(c.Root); err != nil {
		return cfg, fmt.Errorf("cannot serve %s: %w; %s", c.Root, cli.Cause(err), remedy(err, "a folder or a file"))
	}
	for _, mount := range c.Files.Mount {
		if err := checkFolder(mount.Dir); err != nil {
			return cfg, fmt.Errorf("--mount: cannot serve %s: %w; %s", mount.Dir, cli.Cause(err), remedy(err, "a folder"))
		}
		cfg.Mounts[mount.Prefix] = mount.Dir
	}
	if path := c.Files.MimeTypes; path != "" {
		var err error
		if cfg.MediaTypes, err = readMediaTypes(path); err != nil {
			return cfg, fmt.Errorf("--mime-types: cannot read %s: %w; %s",
				path, cli.Cause(err), remedy(err, `a file of lines such as "text/plain txt log"`))
		}
	}
	return cfg, nil
}

func remedy(err error, wanted string) string {
	if errors.Is(err, fs.ErrPermission) {
		return "let this user read it, or run as one who can"
	}
	return "name " + wanted
}

func checkRoot(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return checkFolder(path)
	case !info.Mode().IsRegular():
		return errors.New("it is a device, pipe or socket")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

// checkFolder asks only for the right to enter: a folder that cannot be listed can still be served.
func checkFolder(path string) error {
	_, err := os.Stat(path + "/.")
	return err
}

func readMediaTypes(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return httpx.ReadMediaTypes(file)
}
