package host

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, the same on every architecture that Go runs on.
const tick = 10 * time.Millisecond

// SplitCPUs divides the usable CPUs into halves that share no physical core, if
// there are two. Each half lists every core once before any second thread of one.
func SplitCPUs() (server, load []int, err error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, nil, err
	}
	var all []int
	siblings := map[int]string{}
	for cpu := 0; len(all) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			all = append(all, cpu)
			siblings[cpu] = read(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
		}
	}
	if len(all) == 1 {
		return all, all, nil
	}
	core := func(cpu int) int64 { return number(strings.NewReplacer(",", " ", "-", " ").Replace(siblings[cpu])) }
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(core(a), core(b)) })
	thread := map[int]int{}
	for i := 1; i < len(all); i++ {
		if core(all[i]) == core(all[i-1]) {
			thread[all[i]] = thread[all[i-1]] + 1
		}
	}
	half := len(all) / 2
	if first := half - thread[all[half]]; first > 0 {
		half = first
	}
	server, load = all[:half:half], all[half:]
	for _, side := range [][]int{server, load} {
		slices.SortStableFunc(side, func(a, b int) int { return thread[a] - thread[b] })
	}
	return server, load, nil
}

func cpuSet(cpus []int) *unix.CPUSet {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return &set
}

// PinSelf moves every thread of this process to cpus. Later threads inherit that.
func PinSelf(cpus []int) error {
	for _, tid := range threads(os.Getpid()) {
		if err := unix.SchedSetaffinity(tid, cpuSet(cpus)); err != nil && err != unix.ESRCH {
			return fmt.Errorf("pin to CPUs %v: %w", cpus, err)
		}
	}
	return nil
}

// IdleTime returns how long the machine's CPUs have been idle, how long the
// hypervisor has withheld them, and how many they are. Busy time is best derived
// from these: tickless kernels time idleness exactly, but only sample work.
func IdleTime() (idle, stolen time.Duration, cpus int) {
	stat := read("/proc/stat")
	if f := strings.Fields(field(stat, "cpu ")); len(f) > 7 {
		idle = time.Duration(number(f[3])+number(f[4])) * tick
		stolen = time.Duration(number(f[7])) * tick
	}
	return idle, stolen, strings.Count(stat, "\ncpu")
}

// ProcessTime is the CPU time of all of a process's threads, living or not, and
// so includes io_uring's workers.
func ProcessTime(pid int) time.Duration {
	const schedClock = 2 // The clock's id is made as clock_getcpuclockid does.
	var t unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|schedClock), &t) != nil {
		return 0
	}
	return time.Duration(t.Nano())
}
