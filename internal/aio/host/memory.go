package host

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Prepare opens and reads the few files that the package needs for so many loops.
func Prepare(loops int) {
	watchLimit()
	reserveMountTables(loops)
	memory()
	_, _ = nullDevice() // The error is returned again when the device is needed.
}

// Memory is the least of the machine's memory and its control groups' limits.
func (*Immediate) Memory() int64 { return memory() }

var memory = sync.OnceValue(func() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad pointer.
	return groupLimit(os.DirFS("/"), int64(info.Totalram)*int64(info.Unit))
})

// groupLimit lowers limit to that of the process's control group or any ancestor of it. In a container
// the group's own folder is mounted as the top one, which the walk also reaches.
func groupLimit(root fs.FS, limit int64) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		top, names := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if len(fields) < 3 {
			continue
		} else if slices.Contains(strings.Split(fields[1], ","), "memory") {
			top, names = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		} else if fields[1] != "" {
			continue
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			for _, name := range names {
				text, _ := fs.ReadFile(root, path.Join(top, group, name))
				if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
					limit = min(limit, n)
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
