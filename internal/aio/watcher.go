package aio

// A WatchID names a watched file or folder. Two names of one inode give the same ID.
type WatchID int32

// A Watcher reports changes to files and folders of a local file system. A change that was
// complete before a call of Drain is reported by that call, or was by an earlier one.
type Watcher interface {
	// Limit returns how many watches the whole process may have.
	Limit() int

	// Add watches what name is beneath the open folder root, and does not follow a link at the
	// end of name. A file changes when it is written to, renamed, unlinked or given other
	// attributes; a folder, only in the last three ways. Add may block, so it belongs in a lane.
	Add(root int, name string, isFolder bool) (WatchID, error)

	// Remove ends a watch. It also belongs in a lane.
	Remove(WatchID)

	// Drain calls changed for each change since the last call. It returns true if anything may
	// have changed: a file system was mounted or unmounted, or notices were lost.
	Drain(changed func(WatchID)) (anything bool)
}
