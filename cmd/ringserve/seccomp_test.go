package main

import (
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter is a seccomp program, less the last line that allows everything else.
// It does not check the architecture, since it confines nothing hostile.
type filter []unix.SockFilter

const (
	registerProbe   = 8
	registerRingFDs = 20 // Linux 5.18. Provided-buffer rings came next.
)

var filters = map[string]filter{
	"docker":      calls(unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_REGISTER, refuse(unix.EPERM)),
	"podman":      calls(unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_REGISTER, refuse(unix.ENOSYS)),
	"systemd":     calls(unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_REGISTER, unix.SECCOMP_RET_KILL_PROCESS),
	"no-enter":    calls(unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_ENTER, refuse(unix.EPERM)),
	"no-probe":    registrations(registerProbe, registerProbe, refuse(unix.EINVAL)),
	"older-ring":  registrations(registerRingFDs, 255, refuse(unix.EINVAL)),
	"no-landlock": calls(unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_RESTRICT_SELF, refuse(unix.ENOSYS)),
	"linux-4.19":  calls(unix.SYS_RSEQ+1, 1<<16, refuse(unix.ENOSYS)), // On both architectures rseq was its last.
}

func refuse(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	callNumber     = 0
	secondArgument = 24
)

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func within(offset, first, last, action uint32) filter {
	return filter{
		load(offset),
		{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: first, Jf: 2},
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: last, Jt: 1},
		verdict(action),
	}
}

func calls(first, last, action uint32) filter { return within(callNumber, first, last, action) }

func registrations(first, last, action uint32) filter {
	opcodes := within(secondArgument, first, last, action)
	return append(filter{
		load(callNumber),
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_IO_URING_REGISTER, Jf: uint8(len(opcodes))},
	}, opcodes...)
}

// filtered runs the child under one of filters, by way of the test binary.
func (p *process) filtered(name string) *process {
	if filters[name] == nil {
		p.t.Fatalf("there is no filter %q", name)
	}
	p.cmd.Args = append([]string{"filtered", name, p.cmd.Path}, p.cmd.Args...)
	p.cmd.Path = "/proc/self/exe"
	return p
}

// execFiltered returns only if it fails. The filter is the thread's, and outlasts the exec.
func execFiltered(name, path string, args []string) error {
	runtime.LockOSThread()
	lines := slices.Concat(filters[name], filter{verdict(unix.SECCOMP_RET_ALLOW)})
	program := unix.SockFprog{Len: uint16(len(lines)), Filter: &lines[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return unix.Exec(path, args, os.Environ())
}
