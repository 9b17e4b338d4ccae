package upload

import (
	"errors"
	"time"
)

// A file's validators are its size and its time. So a replacement must differ from the old file in one
// of them, also where times are coarse, or where a copy or a move keeps its source's time.

// errAlike means that a file needs advanceTime before it replaces another.
var errAlike = errors.New("the two versions have one size and one time")

// timeSteps ends with the resolution of FAT, which is the coarsest.
var timeSteps = []time.Duration{time.Microsecond, 10 * time.Millisecond, time.Second, 2 * time.Second}

func (i Info) isAlike(other Info) bool {
	return i.Kind == File && other.Kind == File && i.Size == other.Size && i.ModTime.Equal(other.ModTime)
}

// advanceTime gives a file the next time that its file system can store, and reports whether it could.
// It waits for that time to come, so that a later version does not go back to an earlier one's.
func advanceTime(folder Node, name string) bool {
	before, err := folder.Lookup(name)
	if err != nil {
		return false
	}
	for _, step := range timeSteps {
		next := before.ModTime.Add(step)
		if folder.SetModTime(name, next) != nil {
			return false
		}
		if after, err := folder.Lookup(name); err == nil && after.ModTime.After(before.ModTime) {
			time.Sleep(min(time.Until(next), step))
			return true
		}
	}
	return false
}
