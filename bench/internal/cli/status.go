package cli

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A statusLine shows progress on standard error: in place on a terminal, and
// otherwise line by line.
type statusLine struct{ terminal bool }

func newStatusLine() statusLine {
	_, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS)
	return statusLine{err == nil}
}

func (s statusLine) show(text string) {
	s.clear()
	if !s.terminal {
		text += "\n"
	}
	fmt.Fprint(os.Stderr, text)
}

func (s statusLine) clear() {
	if s.terminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
