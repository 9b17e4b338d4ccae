package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Budget is what a server may read each second, and the memory it may fill,
// page cache included. A rate of zero is no limit.
type Budget struct {
	Bytes      int64 `json:"bytes_per_second"`
	Operations int64 `json:"reads_per_second"`
	Memory     int64 `json:"memory_bytes"`
}

// A Cgroup holds one server to a budget, on cgroup v1 or v2.
type Cgroup struct {
	disk       Disk
	io, memory string // These are folders. On v2 they are the same.
	v2         bool
}

// NewCgroup makes an empty cgroup. The caller must Remove it.
func NewCgroup(disk Disk, b Budget) (*Cgroup, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a disk budget needs root, to make a cgroup")
	}
	g, err := placeCgroup(mounts(), read("/proc/self/cgroup"))
	if err != nil {
		return nil, err
	}
	g.disk = disk
	for _, dir := range g.Dirs() {
		if err == nil {
			err = os.Mkdir(dir, 0o755)
		}
	}
	if err == nil {
		err = g.limit(b)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make a cgroup: %w", err), g.Remove())
	}
	return g, nil
}

// placeCgroup chooses the folders. On v1 they are beneath this process's own, so
// that its limits still hold. On v2 a cgroup with processes cannot have limited
// children, so the folder is beneath the nearest ancestor that can.
func placeCgroup(mounts []mount, membership string) (*Cgroup, error) {
	name := "ringserve-bench-" + strconv.Itoa(os.Getpid())
	own := func(m mount, controller string) string {
		for line := range strings.Lines(membership) {
			if f := strings.SplitN(strings.TrimSpace(line), ":", 3); len(f) == 3 && slices.Contains(strings.Split(f[1], ","), controller) {
				return filepath.Join(m.point, filepath.Clean("/"+strings.TrimPrefix(f[2], m.root)))
			}
		}
		return m.point
	}
	var g Cgroup
	for _, m := range mounts {
		switch options := strings.Split(m.options, ","); {
		case m.kind == "cgroup" && slices.Contains(options, "blkio"):
			g.io = filepath.Join(own(m, "blkio"), name)
		case m.kind == "cgroup" && slices.Contains(options, "memory"):
			g.memory = filepath.Join(own(m, "memory"), name)
		case m.kind == "cgroup2":
			for dir := own(m, ""); len(dir) >= len(m.point) && dir != "/"; dir = filepath.Dir(dir) {
				enabled := strings.Fields(read(dir + "/cgroup.subtree_control"))
				if slices.Contains(enabled, "io") && slices.Contains(enabled, "memory") {
					return &Cgroup{io: dir + "/" + name, memory: dir + "/" + name, v2: true}, nil
				}
			}
		}
	}
	if g.io == "" || g.memory == "" {
		return nil, errors.New("no cgroup has the io and memory controllers; on cgroup v2, write +io +memory to /sys/fs/cgroup/cgroup.subtree_control")
	}
	return &g, nil
}

// Dirs are the folders that a process must join.
func (g *Cgroup) Dirs() []string { return slices.Compact([]string{g.io, g.memory}) }

func (g *Cgroup) limit(b Budget) error {
	limit, swap := "/memory.limit_in_bytes", "/memory.swappiness"
	if g.v2 {
		limit, swap = "/memory.max", "/memory.swap.max"
	}
	_ = write(g.memory+swap, "0") // Kernels without swap lack this file.
	return errors.Join(write(g.memory+limit, fmt.Sprint(b.Memory)), g.throttle(b.Bytes, b.Operations))
}

func (g *Cgroup) throttle(bytes, operations int64) error {
	if g.v2 {
		return write(g.io+"/io.max", g.disk.number+" rbps="+rateV2(bytes)+" riops="+rateV2(operations))
	}
	return errors.Join(
		write(g.io+"/blkio.throttle.read_bps_device", fmt.Sprint(g.disk.number, " ", bytes)),
		write(g.io+"/blkio.throttle.read_iops_device", fmt.Sprint(g.disk.number, " ", operations)))
}

func rateV2(rate int64) string {
	if rate == 0 {
		return "max"
	}
	return fmt.Sprint(rate)
}

// Unthrottle lifts the limits so that queued reads finish. A process cannot exit before they do.
func (g *Cgroup) Unthrottle() error { return g.throttle(0, 0) }

// Reads returns what the cgroup has asked of the disk, before requests are merged.
func (g *Cgroup) Reads() (bytes, operations int64) {
	if g.v2 {
		stat := strings.ReplaceAll(field(read(g.io+"/io.stat"), g.disk.number+" "), " ", "\n")
		return number(field(stat, "rbytes=")), number(field(stat, "rios="))
	}
	prefix := g.disk.number + " Read "
	return number(field(read(g.io+"/blkio.throttle.io_service_bytes"), prefix)),
		number(field(read(g.io+"/blkio.throttle.io_serviced"), prefix))
}

// Remove deletes the cgroup, once its last threads have gone.
func (g *Cgroup) Remove() (failed error) {
	for _, dir := range g.Dirs() {
		err := unix.Rmdir(dir)
		for tries := 0; err == unix.EBUSY && tries < 1000; tries++ {
			time.Sleep(10 * time.Millisecond)
			err = unix.Rmdir(dir)
		}
		if err != nil && err != unix.ENOENT && err != unix.EROFS {
			failed = errors.Join(failed, fmt.Errorf("remove %s: %w", dir, err))
		}
	}
	return failed
}
