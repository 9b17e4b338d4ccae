package host

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Process is a server with all that it starts, in a process group of their own.
type Process struct {
	cmd     *exec.Cmd
	members []int
}

// Start runs cmd. The caller must Stop it.
func Start(cmd *exec.Cmd) (*Process, error) {
	// Orphans are reparented to this process, so that Stop can wait for them too.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &Process{cmd: cmd}, cmd.Start()
}

// Exited reports whether the first process has ended. It is left unreaped, so that its id cannot be
// reused before Stop.
func (p *Process) Exited() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, p.cmd.Process.Pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo != 0
}

// Stop kills the group, waits for all of it, and says how the first process ended.
func (p *Process) Stop() string {
	group := -p.cmd.Process.Pid
	_ = unix.Kill(group, unix.SIGKILL)
	_ = p.cmd.Wait()
	for {
		if _, err := unix.Wait4(group, nil, 0, nil); err != nil && err != unix.EINTR {
			return p.cmd.ProcessState.String()
		}
	}
}

// FindMembers finds the group's processes, for the methods below. It is slow, so it should be called
// outside a measured window.
func (p *Process) FindMembers() {
	p.members = p.members[:0]
	for _, pid := range numbered("/proc") {
		if group, err := unix.Getpgid(pid); err == nil && group == p.cmd.Process.Pid {
			p.members = append(p.members, pid)
		}
	}
}

// CPU returns the time used by the group's processes and the children they have reaped.
func (p *Process) CPU() (total time.Duration) {
	for _, pid := range p.members {
		total += ProcessTime(pid)
		stat := read(fmt.Sprintf("/proc/%d/stat", pid))
		if f := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(f) > 14 {
			total += time.Duration(number(f[13])+number(f[14])) * tick
		}
	}
	return total
}

// AwaitIdle returns once the processes have used almost no CPU time for a moment, or after the limit.
// A server can answer before it has finished starting.
func (p *Process) AwaitIdle(limit time.Duration) {
	const interval = 20 * time.Millisecond
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		before := p.CPU()
		time.Sleep(interval)
		if p.CPU()-before < interval/50 {
			return
		}
	}
}

// Switches holds how often each thread has left its CPU, by its own choice or not.
type Switches map[int]int64

// Switches reads the counts of the group's threads. Since Linux 5.12 io_uring's workers are among them.
func (p *Process) Switches() Switches {
	s := Switches{}
	for _, pid := range p.members {
		for _, tid := range threads(pid) {
			status := read(fmt.Sprintf("/proc/%d/task/%d/status", pid, tid))
			s[tid] = number(field(status, "voluntary_ctxt_switches:")) + number(field(status, "nonvoluntary_ctxt_switches:"))
		}
	}
	return s
}

// Since returns the switches after an earlier reading. It misses those of threads that have ended.
func (s Switches) Since(earlier Switches) (total int64) {
	for tid, count := range s {
		total += max(count-earlier[tid], 0)
	}
	return total
}

// ResetPeaks makes PeakMemory leave out what the processes have already given back.
func (p *Process) ResetPeaks() {
	for _, pid := range p.members {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0) // If this fails, the peak is only higher.
	}
}

// PeakMemory returns the sum of the processes' highest resident sizes. They share the
// pages of their program and libraries, so those count only for the one that has most.
func (p *Process) PeakMemory() (bytes int64) {
	var shared int64
	for _, pid := range p.members {
		status := read(fmt.Sprintf("/proc/%d/status", pid))
		mapped := number(field(status, "RssFile:"))
		bytes, shared = bytes+number(field(status, "VmHWM:"))-mapped, max(shared, mapped)
	}
	return (bytes + shared) << 10
}

func threads(pid int) []int { return numbered(fmt.Sprintf("/proc/%d/task", pid)) }

func numbered(dir string) (ids []int) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if id, err := strconv.Atoi(e.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
