package upload

import (
	"errors"
	"math"
	"sync"
)

// ErrNoSpace means that a change would leave less than Space.MinFree.
var ErrNoSpace = errors.New("the disk has too little free space")

// checkInterval is how many bytes may be written between two looks at the free space.
const checkInterval = 1 << 20

// A Space keeps part of each file system free. A process has one, which its trees share.
// It asks the file system each time, so it also counts what others have taken.
type Space struct {
	// MinFree is in bytes. Zero means 1 GiB, or a twentieth of the file system if that is less. A negative value means none.
	MinFree int64

	locks sync.Map // Each device has its own deviceLocks, so that one that hangs delays no other.
}

type deviceLocks struct {
	reserving sync.Mutex   // It keeps two files from both being given the same room.
	adding    sync.RWMutex // It keeps names from being added while a folder is checked and moved.
}

func (s *Space) locksOf(device uint64) *deviceLocks {
	locks, _ := s.locks.LoadOrStore(device, new(deviceLocks))
	return locks.(*deviceLocks)
}

// room returns how many more bytes may be written to the file system of n.
func (s *Space) room(n Node) (int64, error) {
	free, total, err := n.Space()
	if err != nil || total == 0 {
		return math.MaxInt64, err
	}
	floor := max(s.MinFree, 0)
	if s.MinFree == 0 {
		floor = min(1<<30, total/20)
	}
	if free < floor {
		return 0, ErrNoSpace
	}
	return free - floor, nil
}

// Room returns how many more bytes the disk can take now. It holds nothing back for the caller.
func (s *Staged) Room() (int64, error) { return s.tree.space.room(s.file) }

// Reserve takes the space for a whole new file at once. Exactly that many bytes must then be written.
// It is for writers who are trusted, since it costs them nothing.
func (s *Staged) Reserve(size int64) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	locks := s.tree.space.locksOf(info.Device)
	locks.reserving.Lock()
	defer locks.reserving.Unlock()
	switch room, err := s.Room(); {
	case err != nil || size == 0:
		return err
	case size > room:
		return ErrNoSpace
	}
	before, _, _ := s.file.Space()
	// Writes within the size can run side by side, but a kept file is cut to the bytes that have arrived.
	if err := s.file.Allocate(size, s.kept); err != nil {
		return err
	}
	after, _, err := s.file.Space()
	s.reserved = after < before // Some file systems reserve nothing.
	return err
}

// CheckSpace returns ErrNoSpace if the disk has become too full for a file that has not reserved its space.
// A writer calls it as it goes, with the bytes that it has written so far.
func (s *Staged) CheckSpace(written int64) error {
	if s.reserved || written-s.checkedAt < checkInterval {
		return nil
	}
	s.checkedAt = written
	_, err := s.Room()
	return err
}
