package wire

import "github.com/ringserve/ringserve/cmd/ringserve/internal/link"

// These are the calls that a serving process makes to the supervisor about the places in its plan.
const (
	// Inspect checks places for a process that cannot see them itself, as after a chroot. It takes
	// indexes into Plan.Places.
	Inspect link.Method[[]int, []Finding] = "inspect"

	// Renew asks for the caller to be replaced. It takes a reason, and returns once the new process
	// serves.
	Renew link.Method[string, link.None] = "renew"
)

// A PlaceKind says what counts as a change to a place.
type PlaceKind string

const (
	Served   PlaceKind = "served"     // A root, a mount or a folder of programs. The server is unhealthy without it.
	Followed PlaceKind = "followed"   // A file that the sandbox allows by inode, so that the process cannot read a replacement.
	Awaited  PlaceKind = "awaited"    // A file that a restart could not use. Any change to it counts.
	NotALink PlaceKind = "not-a-link" // A protected path. It changes only by becoming a link.
)

// A Place is a path that a serving process depends on, with its state when the process started.
type Place struct {
	Kind     PlaceKind
	Path     Path
	Absolute Path // It is used instead of a relative Path once the current folder has been removed.
	Found    Finding

	// These describe a served place as it was when a process last served it.
	Real       Path
	MountPoint Path
	IsFolder   bool
}

// A Finding is the state of a place at one moment.
type Finding struct {
	Problem string // Why the place cannot be used, if it cannot.
	Denied  bool   // The problem is a lack of permission to look.
	Hung    bool   // The problem is that the file system did not answer.
	Device  uint64
	Version Path   // It differs once the place has changed.
	Access  string // The mode and the owner.
}
