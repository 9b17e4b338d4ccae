package servers

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

const (
	// DiskLimit is the name of dd, which is no server. It shows how fast the disk takes the same number of bytes.
	DiskLimit = "dd"
	// SyncedPeer is the name of nginx with a sync after its last answer, since nginx itself does not sync.
	SyncedPeer = "nginx-sync"

	// UploadPrefix is the path beneath which an Upload job's files are stored.
	UploadPrefix = "/ringserve-bench-uploads"
)

// Lacks says why the installed program cannot do a kind of work, or returns nothing.
func (s Server) Lacks(ctx context.Context, kind Kind) string {
	if kind != Upload || s.Name != "nginx" && s.Name != SyncedPeer {
		return ""
	}
	switch built, err := exec.CommandContext(ctx, s.Program, "-V").CombinedOutput(); {
	case err != nil:
		return fmt.Sprintf("%s -V failed: %v", s.Program, err)
	case !bytes.Contains(built, []byte("--with-http_dav_module")):
		return s.Program + " was built without --with-http_dav_module"
	case s.Name == SyncedPeer && find("sync") == "":
		return "sync is not installed"
	}
	return ""
}

// SyncCommand returns the command that calls fsync on each of some files and folders.
func SyncCommand(names []string) []string { return append([]string{find("sync")}, names...) }

// nginxUploads returns the settings of the DAV module. The temporary folder is on the files' own file
// system, so that nginx renames a body and does not copy it.
func nginxUploads(j Job) string {
	buffer := "1m"
	if j.Total > j.Size {
		buffer = "256k" // Each client of a crowd has a buffer, and larger ones cost memory without saving CPU time.
	}
	return fmt.Sprintf("dav_methods PUT; client_max_body_size 0; client_body_buffer_size %s; client_body_temp_path %q;",
		buffer, filepath.Join(j.Root, UploadPrefix, "temp"))
}

func dd(s Server, j Job) Setup {
	return Setup{Command: []string{
		s.Program, "if=/dev/zero", "of=" + filepath.Join(j.Root, j.Path), "bs=1M", fmt.Sprint("count=", j.Total>>20), "conv=fsync",
	}}
}
