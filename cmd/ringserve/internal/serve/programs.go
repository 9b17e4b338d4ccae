package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cgi"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/places"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
)

// programFlags holds the flags for CGI and for applications.
type programFlags struct {
	CGI          cli.Mounts    `name:"cgi" placeholder:"PREFIX=DIR" sep:"none" help:"Run the programs in a folder for the URLs under a prefix. Their source is never served. Repeatable."`
	CGITimeout   time.Duration `name:"cgi-timeout" placeholder:"TIME" default:"30s" min:"10ms" max:"168h" help:"Kill a program, and its children, after this long."`
	CGIProcesses int           `name:"cgi-processes" placeholder:"N" default:"32" min:"1" max:"512" help:"Programs at once. A further request waits a second, and then gets 503."`
	CGIRead      cli.Paths     `name:"cgi-read" placeholder:"PATH" sep:"none" help:"Let programs read this folder or file in the sandbox, such as /etc/cgitrc. Repeatable."`
	CGIWrite     cli.Paths     `name:"cgi-write" placeholder:"PATH" sep:"none" help:"Let programs read and write this folder or file in the sandbox. Repeatable."`

	Proxy cli.Applications `placeholder:"PREFIX=URL" sep:"none" help:"Pass the requests under a prefix to an application at http://HOST:PORT, https://HOST:PORT or unix:/PATH. Repeatable."`
}

func (p *preparation) addPrograms() error {
	flags := p.Programs
	switch {
	case len(flags.CGI) == 0 && len(flags.CGIRead) > 0:
		return errors.New("--cgi-read: there are no programs; add --cgi, or leave this flag out")
	case len(flags.CGI) == 0 && len(flags.CGIWrite) > 0:
		return errors.New("--cgi-write: there are no programs; add --cgi, or leave this flag out")
	case len(flags.CGI) == 0:
		return nil
	case p.Chroot:
		return errors.New("--cgi: programs would find no interpreter or library after --chroot; leave that out, and rely on the sandbox")
	}
	for _, served := range p.service.Sandbox.Trees {
		if parent := filepath.Dir(cgi.TempFolder()); encloses(served, parent) {
			return fmt.Errorf("--cgi: programs' temporary files in %s would be served; set TMPDIR to a folder outside %s", parent, absolute(served))
		}
	}
	gateway := cgi.New(cgi.Config{
		Timeout: flags.CGITimeout, Processes: flags.CGIProcesses,
		Software: "ringserve/" + strings.Trim(cli.Version(), "()"), Documents: p.documentRoot(),
	})
	var dirs []string
	for _, mount := range flags.CGI {
		err := p.tryProgramFolder(mount, func() error {
			dir, err := p.addProgramFolder(gateway, mount)
			if err == nil {
				dirs = append(dirs, dir)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("--cgi: %w", err)
		}
	}
	if err := p.checkProgramPaths("--cgi-read", flags.CGIRead, "name a folder or file that exists"); err != nil {
		return err
	}
	if err := p.checkProgramPaths("--cgi-write", flags.CGIWrite, "make it first, for the user who serves"); err != nil {
		return err
	}
	if !p.Process.NoSandbox {
		p.service.Follow(slices.Concat(cgi.SystemSettings(), flags.CGIRead, flags.CGIWrite)...)
	}
	p.service.BeforeSandbox = append(p.service.BeforeSandbox, func(log *slog.Logger) error {
		if err := gateway.Open(log); err != nil {
			return p.doWithoutPrograms(fmt.Errorf("--cgi: %w", err))
		}
		p.service.AtExit = append(p.service.AtExit, gateway.Close)
		p.service.Sandbox.More = append(p.service.Sandbox.More, sandbox.Allowance{
			Reason: "--cgi widens it to running its own and the system's programs, reading " +
				strings.Join(append([]string{"their libraries and parts of /etc"}, flags.CGIRead...), ", ") + ", and writing " +
				strings.Join(append([]string{cgi.TempFolder()}, flags.CGIWrite...), ", "),
			Rules: gateway.Rules(dirs, flags.CGIRead, flags.CGIWrite),
		})
		return nil
	})
	return nil
}

// checkProgramPaths checks that the paths of a flag exist. A restart goes on without them.
func (p *preparation) checkProgramPaths(flag string, paths []string, advice string) error {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			missing := fmt.Errorf("%s: cannot find %s: %w; %s", flag, path, cli.Cause(err), advice)
			if err := p.doWithout(missing, "programs cannot use that path"); err != nil {
				return err
			}
		}
	}
	return nil
}

// addProgramFolder routes a prefix to a folder of programs, and returns the folder's real path.
func (p *preparation) addProgramFolder(gateway *cgi.Gateway, mount cli.Mount) (dir string, err error) {
	_, err = inspect(mount.Dir, false)
	if err == nil {
		err = p.stampPlace(mount.Dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot run programs from %s: %w; %s", mount.Dir, cli.Cause(err), remedy(err, "a folder"))
	}
	dir = canonical(mount.Dir)
	for _, served := range p.trees.folders {
		if encloses(dir, served) {
			return "", fmt.Errorf("nothing in %s would be served, since programs' source never is; give them a folder of their own", absolute(served))
		}
	}
	if slices.ContainsFunc(p.Files.Mount, func(m cli.Mount) bool { return m.Prefix == mount.Prefix }) {
		return "", fmt.Errorf("%s is also a --mount; give each folder its own prefix", mount.Prefix)
	}
	p.config.Routes[mount.Prefix+"/"] = gateway.Handler(mount.Prefix, dir)
	p.config.Withhold = append(p.config.Withhold, dir)
	p.service.Serving = append(p.service.Serving, "the programs in "+absolute(mount.Dir)+" as "+mount.Prefix+"/")
	return dir, nil
}

// stampPlace lets a reload notice that a path now leads to another folder, which the sandbox would not allow.
func (p *preparation) stampPlace(path string) error {
	stamp, err := places.Stamp(path)
	p.service.Stamps = append(p.service.Stamps, canonical(path)+" "+stamp)
	return err
}

// documentRoot returns the root if one folder serves every host, and otherwise "".
func (p *preparation) documentRoot() string {
	if info, err := os.Stat(p.config.Root); err != nil || !info.IsDir() || p.Files.Vhosts || len(p.config.Sites) > 0 {
		return ""
	}
	return canonical(p.config.Root)
}
