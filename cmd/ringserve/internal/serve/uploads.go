package serve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/cmd/ringserve/internal/cli"
	"github.com/ringserve/ringserve/cmd/ringserve/internal/sandbox"
)

// writingThreads covers the writes and syncs that one busy disk has under way.
const writingThreads = 12

// uploadFlags holds the flags that let clients write.
type uploadFlags struct {
	Upload     cli.Prefixes `placeholder:"PREFIX" sep:"none" help:"Let users put, move and delete files beneath this path, whose folder must exist. Repeatable."`
	OpenUpload bool         `help:"Let anyone add files beneath --upload, but never replace or remove one."`
	MaxUpload  cli.Size     `placeholder:"SIZE" min:"1B" max:"1EiB" unset:"no limit" help:"The largest file that may be uploaded."`
	MinFree    cli.Floor    `placeholder:"SIZE" min:"0" max:"1EiB" unset:"1GiB, or a twentieth of the disk if that is less" help:"Refuse uploads that would leave less free space than this."`
	WebDAV     bool         `name:"webdav" help:"Let WebDAV clients mount the site. It is read-only without --upload."`
}

// hasUploads reports whether the flags or any site name an upload prefix.
func (p *preparation) hasUploads() bool {
	return len(p.Uploads.Upload) > 0 || slices.ContainsFunc(p.invocation.Sites, func(s *cli.Site) bool { return len(s.Upload) > 0 })
}

func (p *preparation) addUploads() error {
	flags := p.Uploads
	p.config.WebDAV = flags.WebDAV
	switch {
	case !p.hasUploads() && flags.OpenUpload:
		return errors.New("--open-upload: nothing may be written; add --upload, such as --upload /incoming")
	case !p.hasUploads():
		return nil
	case p.config.Authorize == nil && !flags.OpenUpload:
		return errors.New("--upload: nobody could write; add --auth, --htpasswd or --accounts for users, or --open-upload to let anyone add files")
	}
	p.config.Upload, p.config.OpenUpload = flags.Upload, flags.OpenUpload
	p.config.MaxUpload, p.config.MinFree = int64(flags.MaxUpload), int64(flags.MinFree)
	p.service.BlockingThreads = writingThreads
	p.hooks.UploadsMayBeMissing = p.restart
	p.hooks.ReceiveUploadFolders = func(folders []string) { p.uploadFolders = folders }
	return nil
}

// openUploadFolders widens the sandbox to the folders that httpx has found, and keeps the server's own files in them from clients.
func (p *preparation) openUploadFolders() error {
	if !p.hasUploads() {
		return nil
	}
	for _, folder := range p.uploadFolders {
		if err := p.stampPlace(folder); err != nil {
			return fmt.Errorf("--upload: %w", err)
		}
		p.service.Serving = append(p.service.Serving, "uploads to "+folder+" from "+p.uploaders())
		p.service.AfterSandbox = append(p.service.AfterSandbox, func() error {
			return p.doWithout(p.checkWritable(folder), "uploads to it fail")
		})
	}
	for _, path := range p.ownFiles() {
		path = eventualPath(path)
		if slices.ContainsFunc(p.uploadFolders, func(folder string) bool { return encloses(folder, path) }) {
			p.config.Withhold = append(p.config.Withhold, path)
		}
	}
	reason := "--upload widens it to writing in " + cmp.Or(strings.Join(p.uploadFolders, ", "), "no folder")
	p.service.Sandbox.More = append(p.service.Sandbox.More, sandbox.Writable(reason, p.uploadFolders...))
	return nil
}

func (p *preparation) uploaders() string {
	if p.Uploads.OpenUpload {
		return "anyone"
	}
	return "users"
}

// ownFiles returns the files that the server reads or writes for itself, beside the secrets, which are always withheld.
func (p *preparation) ownFiles() []string {
	program, _ := os.Executable() // It is empty without /proc.
	paths := slices.Concat(
		[]string{program, p.Logging.AccessLog, p.Errors.ErrorLog, p.Process.PIDFile, p.Process.Control, p.Files.MimeTypes, p.Access.GeoIP},
		p.Listening.TLSCert, p.networkFiles.Paths(), slices.Collect(maps.Keys(p.service.SiteLogs)),
	)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// checkWritable runs as the user who serves, after any chroot.
func (p *preparation) checkWritable(folder string) error {
	inside := filepath.Join("/", strings.TrimPrefix(folder, p.service.Sandbox.Jail))
	switch err := unix.Faccessat(unix.AT_FDCWD, inside, unix.R_OK|unix.W_OK|unix.X_OK, unix.AT_EACCESS); {
	case errors.Is(err, unix.EROFS):
		return fmt.Errorf("--upload: cannot write in %s: %w; under systemd, add it to the unit's ReadWritePaths", folder, err)
	case err != nil:
		// The cause is not wrapped, since a permission error would be explained as one of reading.
		return fmt.Errorf("--upload: the user who serves cannot write in %s: %s; give that user the folder, with chown", folder, err.Error())
	}
	return nil
}
