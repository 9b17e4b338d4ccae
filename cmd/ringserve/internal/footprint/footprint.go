// Package footprint gives back the memory that only start-up has used.
//
// Initialising every library and reading the configuration maps nearly the whole program, though a
// plain server never runs most of it again. Pages that are unmapped stay in the page cache until the
// kernel needs the memory, and those that are used again come back with a minor fault.
package footprint

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// A Program is the address ranges that hold unmodified, read-only pages of files.
type Program []mapping

type mapping struct{ start, end uintptr }

// Find reads /proc, so it must be called before a sandbox is entered. Without /proc the result is empty.
func Find() Program {
	smaps, _ := os.ReadFile("/proc/self/smaps")
	return parse(string(smaps))
}

// parse leaves out any mapping with private copies of pages, such as relocated data, since those would be lost.
func parse(smaps string) (program Program) {
	var current mapping
	var readOnlyFile bool
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			permissions, inode := fields[1], fields[4]
			readOnlyFile = err == nil && (permissions == "r--p" || permissions == "r-xp") && inode != "0"
		case readOnlyFile && len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0":
			program = append(program, current)
		}
	}
	return program
}

// Trim frees the heap's garbage and unmaps the program's pages. A failure only leaves the process larger.
func (p Program) Trim() {
	debug.FreeOSMemory()
	for _, m := range p {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}
