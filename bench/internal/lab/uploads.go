package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringserve/ringserve/bench/internal/dataset"
	"github.com/ringserve/ringserve/bench/internal/host"
	"github.com/ringserve/ringserve/bench/internal/load"
	"github.com/ringserve/ringserve/bench/internal/report"
	"github.com/ringserve/ringserve/bench/internal/servers"
)

// quickUploadDivisor shrinks the uploads of a quick run. They must stay whole MiB, which dd counts in.
const quickUploadDivisor = 64

func uploadWorkloads() []workload {
	return []workload{uploads("upload", 1, 4*gib), uploads("upload-crowd", 50, 64*mib)}
}

// uploads returns a workload in which each client stores one file.
func uploads(name string, clients int, size int64) workload {
	about := "one PUT of " + humanize.IBytes(uint64(size))
	if clients > 1 {
		about = fmt.Sprintf("%d clients at once, each with %s", clients, about)
	}
	return workload{
		name: name, about: about + ", timed to the last answer", kind: servers.Upload,
		files:   dataset.Series(servers.UploadPrefix, clients, size),
		clients: load.Group{Clients: clients, Upload: true, Once: true, OwnAddress: true},
		columns: report.UploadColumns, toTheEnd: true, duration: 5 * time.Minute,
		notes: []string{"ringserve syncs each file before it answers. nginx does not, so nginx-sync adds a sync after its last answer."},
	}
}

func (w workload) uploading() bool { return w.kind == servers.Upload }

// uploadSize returns the bytes that a round stores.
func (w workload) uploadSize() int64 {
	if !w.uploading() {
		return 0
	}
	return int64(len(w.files)) * w.files[0].Size
}

// checkUploads says why an upload workload cannot run here, or returns nil.
func (l *lab) checkUploads(w workload) error {
	if l.agent != nil {
		return errors.New("with --load-on, everyone on the network could write to this machine")
	}
	const minFree = gib // By default ringserve leaves up to this much free.
	return l.data.CheckRoom(w.uploadSize() + minFree)
}

func (l *lab) uploadFolder() string { return filepath.Join(l.Data, servers.UploadPrefix) }

// runUploads runs a round in an empty upload folder. The file system is synced before it and after the
// folder's removal, so that no round pays for another's writes.
func (t *trial) runUploads(ctx context.Context) (err error) {
	if err := os.Mkdir(t.uploadFolder(), 0o755); err != nil {
		return fmt.Errorf("%w; remove it, unless another run is using it", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(t.uploadFolder()), t.data.Sync()) }()
	if err := errors.Join(giveToServer(t.uploadFolder()), t.data.Sync()); err != nil {
		return err
	}
	if t.server.Name == servers.DiskLimit {
		return t.measureDisk(ctx)
	}
	if err := t.runServer(ctx); err != nil || t.counting {
		return err
	}
	return t.data.CheckUploads(ctx, t.files)
}

// measureDisk times dd, which takes a server's turn in each round.
func (t *trial) measureDisk(ctx context.Context) error {
	if t.counting {
		return nil
	}
	t.entry.Setup = t.server.Setup(t.job())
	start := time.Now()
	if err := t.runTool(ctx, t.entry.Setup.Command); err != nil {
		return err
	}
	size := float64(t.uploadSize())
	t.entry.Rounds = append(t.entry.Rounds, report.Figures{
		report.Throughput: size / mib / time.Since(start).Seconds(), report.CPUPerGiB: report.Millis(t.toolCPU) * gib / size,
	})
	return nil
}

// syncUploads syncs the stored files and their folder, for a server that does not.
func (t *trial) syncUploads(ctx context.Context) error {
	var names []string
	for _, f := range t.files {
		names = append(names, filepath.Join(t.Data, f.Path))
	}
	return t.runTool(ctx, servers.SyncCommand(append(names, t.uploadFolder())))
}

// runTool runs a program to its end, as the server's user and on its CPUs. Its CPU time counts as the server's.
func (t *trial) runTool(ctx context.Context, command []string) error {
	cmd := t.launch(ctx, command)
	if out, err := cmd.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(string(out), "\n")
		return fmt.Errorf("%s: %w: %s", command[0], err, first)
	}
	t.toolCPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return nil
}

// giveToServer lets the servers' user write in a folder.
func giveToServer(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, host.Nobody, host.Nobody)
}

// withoutUnable leaves out the servers whose installed program cannot do the work, and notes why.
func (c comparison) withoutUnable(ctx context.Context) comparison {
	c.servers = slices.DeleteFunc(slices.Clone(c.servers), func(s servers.Server) bool {
		reason := s.Lacks(ctx, c.kind)
		if reason != "" {
			c.notes = append(c.notes, s.Name+" is left out, since "+reason)
		}
		return reason != ""
	})
	return c
}
