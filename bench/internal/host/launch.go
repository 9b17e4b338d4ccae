package host

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Nobody is the user and group that servers run as when the lab is root.
const Nobody = 65534

// Launch confines this process and replaces it with a server, which therefore sees
// its CPUs and limits from its first instruction. It returns only on failure.
func Launch(cpus []int, cgroups, command []string) error {
	runtime.LockOSThread() // Only this thread's settings survive the exec.
	for _, dir := range cgroups {
		if err := write(dir+"/cgroup.procs", strconv.Itoa(os.Getpid())); err != nil {
			return err
		}
	}
	if err := unix.SchedSetaffinity(0, cpuSet(cpus)); err != nil {
		return fmt.Errorf("pin to CPUs %v: %w", cpus, err)
	}
	limit := uint64(Descriptors())
	if err := syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		return fmt.Errorf("raise the descriptor limit: %w", err)
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	// This comes last, since a change of user clears it. It ends the server even if the lab is killed.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGTERM), 0, 0, 0); err != nil {
		return err
	}
	return fmt.Errorf("run %s as user %d: %w", command[0], os.Geteuid(), syscall.Exec(command[0], command, os.Environ()))
}

func dropPrivileges() error {
	if os.Geteuid() != 0 {
		// This drops the capabilities that the lab got in its user namespace. A kernel that refuses
		// the call granted none.
		_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
		return nil
	}
	if err := syscall.Setgroups(nil); err != nil {
		return err
	}
	if err := syscall.Setgid(Nobody); err != nil {
		return err
	}
	return syscall.Setuid(Nobody)
}
