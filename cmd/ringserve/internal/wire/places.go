package wire

import "github.com/ringserve/ringserve/cmd/ringserve/internal/link"

// What a serving process asks of the supervisor about the places in its plan.
const (
	// Inspect is for a process that cannot see them itself, as after a chroot. It takes
	// indexes into Plan.Places.
	Inspect link.Method[[]int, []Finding] = "inspect"

	// Renew takes a reason, and returns once another process serves in the caller's stead.
	Renew link.Method[string, link.None] = "renew"
)

// A PlaceKind says what counts as a change to a place.
type PlaceKind string

const (
	Served   PlaceKind = "served"     // A root, a mount or a folder of programs. The server is unhealthy without it.
	Followed PlaceKind = "followed"   // A file that the sandbox allows, and that is lost once another has its name.
	Awaited  PlaceKind = "awaited"    // A file that a restart could not use. Any change to it counts.
	NotALink PlaceKind = "not-a-link" // A protected path. It changes only by becoming a link.
)

// A Place is a path that a serving process depends on, as the process found it.
type Place struct {
	Kind     PlaceKind
	Path     Path
	Absolute Path // It stands for a relative Path once the current folder has been removed.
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
