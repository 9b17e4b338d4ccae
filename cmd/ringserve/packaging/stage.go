package main

import (
	"debug/buildinfo"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const module = "github.com/ringserve/ringserve"

// An item is a file that is shipped.
type item struct {
	source    string // In sources. The binary has none.
	installed string
}

var items = []item{
	{"", "/usr/bin/ringserve"},
	{"files/ringserve.toml", "/etc/ringserve/ringserve.toml"},
	{"files/ringserve.logrotate", "/etc/logrotate.d/ringserve"},
	{"files/ringserve.needrestart", "/etc/needrestart/conf.d/ringserve.conf"},
	{"files/ringserve.service", "/lib/systemd/system/ringserve.service"},
	{"files/ringserve.socket", "/lib/systemd/system/ringserve.socket"},
	{"templates/ringserve.1", "/usr/share/man/man1/ringserve.1.gz"},
	{"templates/ringserve.bash", "/usr/share/bash-completion/completions/ringserve"},
	{"templates/ringserve.zsh", "/usr/share/zsh/vendor-completions/_ringserve"},
	{"templates/ringserve.fish", "/usr/share/fish/vendor_completions.d/ringserve.fish"},
}

// name returns the item's file name in the staging folder and in an archive.
func (i item) name() string {
	if i.source == "" {
		return "ringserve"
	}
	return path.Base(i.source)
}

func (i item) mode() fs.FileMode {
	if i.source == "" {
		return 0o755
	}
	return 0o644
}

// A stage is a folder that holds every item, for one architecture.
type stage struct {
	dir, arch string
	version   string
	time      time.Time // The commit's time, so that the build is reproducible.
}

func newStage(dir, arch string) (*stage, error) {
	s := &stage{dir: dir, arch: arch, time: time.Now()}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, item := range items {
		var err error
		if item.source == "" {
			err = s.compile(s.path(item.name()))
		} else {
			_, err = s.add(item.source)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

// add renders a source onto the stage, and returns its path.
func (s *stage) add(source string) (string, error) {
	content, err := render(source)
	if err != nil {
		return "", err
	}
	staged := s.path(path.Base(source))
	return staged, os.WriteFile(staged, content, 0o644)
}

// compile takes the version from the binary, so that the package and --version agree.
func (s *stage) compile(binary string) error {
	target := []string{"CGO_ENABLED=0", "GOOS=linux", "GOARCH=" + s.arch}
	if err := runGo(target, "build", "-trimpath", "-buildvcs=auto", "-o", binary, module+"/cmd/ringserve"); err != nil {
		return err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return err
	}
	s.version = packageVersion(info.Main.Version)
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			s.time, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return err
}

// packageVersion respells a module's version so that dpkg orders it as Go does.
func packageVersion(version string) string {
	version, ok := strings.CutPrefix(version, "v")
	if !ok {
		return "0.0.0~0" // Built without the history, so older than any commit.
	}
	return strings.ReplaceAll(strings.Replace(version, "-", "~", 1), "-", ".")
}
