package host

import (
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

type mount struct{ root, point, kind, source, options string }

func mounts() (all []mount) {
	for line := range strings.Lines(read("/proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		if a, b := strings.Fields(before), strings.Fields(after); len(a) > 4 && len(b) > 2 {
			all = append(all, mount{a[3], strings.ReplaceAll(a[4], `\040`, " "), b[0], b[1], b[2]})
		}
	}
	return all
}

func mountOf(dir string) (found mount) {
	dir, _ = filepath.EvalSymlinks(dir)
	for _, m := range mounts() {
		if strings.HasPrefix(dir+"/", strings.TrimSuffix(m.point, "/")+"/") && len(m.point) >= len(found.point) {
			found = m
		}
	}
	return found
}

// A Disk is a whole block device, since cgroups cannot limit a partition.
type Disk struct{ sysfs, number string }

// DiskOf returns the disk that holds dir.
func DiskOf(dir string) (Disk, error) {
	var st unix.Stat_t
	if err := unix.Stat(dir, &st); err != nil {
		return Disk{}, err
	}
	dev := st.Dev
	if unix.Major(dev) == 0 && unix.Stat(mountOf(dir).source, &st) == nil {
		dev = st.Rdev // Btrfs reports an anonymous device for its files.
	}
	sysfs, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(dev), unix.Minor(dev)))
	if err != nil {
		return Disk{}, fmt.Errorf("no block device is visible under %s; choose another folder with --data", dir)
	}
	if read(sysfs+"/partition") != "" {
		sysfs = filepath.Dir(sysfs)
	}
	return Disk{sysfs, read(sysfs + "/dev")}, nil
}

func (d Disk) String() string {
	name := strings.TrimSpace(filepath.Base(d.sysfs) + " " + read(d.sysfs+"/device/model"))
	return fmt.Sprintf("%s, read-ahead %s KiB", name, read(d.sysfs+"/queue/read_ahead_kb"))
}

// Reads returns what the disk has read for the whole machine.
func (d Disk) Reads() (bytes, operations int64) {
	f := strings.Fields(read(d.sysfs + "/stat"))
	if len(f) < 3 {
		return 0, 0
	}
	return number(f[2]) * 512, number(f[0])
}
