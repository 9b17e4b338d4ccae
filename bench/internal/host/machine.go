// Package host is what the lab needs from Linux: processes and their resource usage, CPUs, cgroups, a
// network namespace and a count of system calls.
package host

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Machine is what a reader needs to know about where figures came from.
type Machine struct {
	Kernel      string `json:"kernel"`
	Arch        string `json:"arch"`
	CPU         string `json:"cpu"`
	CPUs        int    `json:"cpus"`
	Virtual     bool   `json:"virtual"`
	Governor    string `json:"governor,omitempty"`
	Memory      int64  `json:"memory_bytes"`
	Storage     string `json:"storage"`
	Descriptors int    `json:"descriptor_limit"`
}

// Describe returns this machine, with the storage under dir.
func Describe(dir string) Machine {
	cpuinfo := read("/proc/cpuinfo")
	m := Machine{
		Kernel:      read("/proc/sys/kernel/osrelease"),
		Arch:        runtime.GOARCH,
		CPU:         strings.TrimLeft(field(cpuinfo, "model name"), ":\t "),
		CPUs:        runtime.NumCPU(),
		Virtual:     strings.Contains(cpuinfo, " hypervisor"),
		Governor:    read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
		Memory:      number(field(read("/proc/meminfo"), "MemTotal:")) << 10,
		Storage:     mountOf(dir).kind,
		Descriptors: Descriptors(),
	}
	if disk, err := DiskOf(dir); err == nil {
		m.Storage += " on " + disk.String()
	}
	return m
}

// Descriptors is the hard limit on a process's open files.
func Descriptors() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // This cannot fail.
	return int(min(limit.Max, 1<<20))
}

// read returns one of the kernel's text files, or nothing.
func read(name string) string {
	text, _ := os.ReadFile(name)
	return strings.TrimSpace(string(text))
}

func write(name, text string) error {
	f, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text)
	return err
}

// field returns the rest of the first line that starts with prefix.
func field(text, prefix string) string {
	for line := range strings.Lines(text) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

// number returns the integer that text starts with, or zero.
func number(text string) int64 {
	word, _, _ := strings.Cut(text, " ")
	n, _ := strconv.ParseInt(word, 10, 64)
	return n
}
