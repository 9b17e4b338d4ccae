package dav

import (
	"bytes"
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"
)

// droppedFor is how long a dropped file seems to exist.
const droppedFor = 10 * time.Minute

// IsDropped reports whether a path's last name is one that Finder writes beside the user's files.
func IsDropped(name []byte) bool {
	base := name[bytes.LastIndexByte(name, '/')+1:]
	return bytes.HasPrefix(base, []byte("._")) || string(base) == ".DS_Store"
}

// A DroppedName is a dropped file as one client sees it.
type DroppedName struct {
	Client     netip.Addr
	Host, Name string
}

// Dropped remembers the files that were dropped lately, since Finder looks for what it has just written.
// A newer name may push out an older one. It never blocks, so the loops may use it.
type Dropped struct {
	seed  maphash.Seed
	slots [4096]atomic.Pointer[droppedFile]
}

type droppedFile struct {
	name DroppedName
	at   time.Time
}

func NewDropped() *Dropped { return &Dropped{seed: maphash.MakeSeed()} }

func (d *Dropped) slot(name DroppedName) *atomic.Pointer[droppedFile] {
	return &d.slots[maphash.Comparable(d.seed, name)%uint64(len(d.slots))]
}

func (d *Dropped) Add(name DroppedName) { d.slot(name).Store(&droppedFile{name, time.Now()}) }

// Find returns when a file was dropped.
func (d *Dropped) Find(name DroppedName) (at time.Time, found bool) {
	if f := d.slot(name).Load(); f != nil && f.name == name && time.Since(f.at) < droppedFor {
		return f.at, true
	}
	return at, false
}

func (d *Dropped) Remove(name DroppedName) {
	if f := d.slot(name).Load(); f != nil && f.name == name {
		d.slot(name).CompareAndSwap(f, nil)
	}
}
