package banner

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ringserve/ringserve/conn"
)

// Confinement describes the sandbox of a serving process.
type Confinement struct {
	Off        bool
	Landlock   int      // Its version, or zero where it is missing.
	Widened    []string // The reason for each widening of the sandbox.
	NewRings   error    // Why further rings could not be forbidden.
	User, Jail string
}

func (c Confinement) line(engine conn.Engine) string {
	var layers, notes []string
	switch {
	case c.Off:
	case c.Landlock == 0:
		notes = append(notes, "Landlock is missing: the kernel lacks it, or a filter blocks it")
	default:
		notes = slices.Compact(slices.Clone(c.Widened))
		layers = append(layers, fmt.Sprint("landlock-v", c.Landlock))
	}
	if !c.Off && engine == conn.Uring {
		layers = append(layers, "restricted-rings")
	}
	if c.NewRings != nil {
		notes = append(notes, "new rings are not forbidden: seccomp: "+c.NewRings.Error())
	}
	if len(layers) == 0 {
		layers = []string{"off"}
	}
	line := "sandbox=" + strings.Join(layers, ",")
	if c.User != "" {
		line += " user=" + c.User
	} else if os.Geteuid() == 0 {
		notes = append(notes, "serving as root; see --user")
	}
	if c.Jail != "" {
		line += " chroot=" + c.Jail
	}
	if len(notes) > 0 {
		line += " (" + strings.Join(notes, "; ") + ")"
	}
	return line
}
