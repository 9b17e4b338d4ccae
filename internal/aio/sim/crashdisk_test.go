package sim_test

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/ringserve/ringserve/internal/upload"
)

// A crashDisk is a file system that promises only what POSIX does. A file's bytes last once the file is synced,
// and a change of names once its folders are. Anything else may or may not survive, in any combination.
type crashDisk struct {
	random  *rand.Rand
	top     *crashInode
	inodes  uint64
	changes []*nameChange

	beforeStep    func()
	faults        bool // Syncs fail, and the process is killed.
	killed        bool // Every call fails, until the next process starts.
	syncFailed    bool
	refusesMoves  bool // As under the first version of Landlock.
	ignoresSyncOf upload.Kind
}

type crashInode struct {
	upload.Info
	entries      map[string]*crashInode
	data, synced []byte
	syncedTime   time.Time
	dirty        []bool // A sync that fails clears these too, as on Linux, so the next succeeds and writes nothing.
	lockedBy     *crashNode
}

// A nameChange is atomic.
type nameChange struct {
	edits    []nameEdit
	unsynced map[*crashInode]bool
}

type nameEdit struct {
	folder *crashInode
	name   string
	inode  *crashInode // It is nil for a removal.
}

func (e nameEdit) applyTo(entries map[string]*crashInode) {
	entries[e.name] = e.inode
	if e.inode == nil {
		delete(entries, e.name)
	}
}

func (d *crashDisk) newInode(kind upload.Kind) *crashInode {
	d.inodes++
	return &crashInode{Info: upload.Info{Kind: kind, Inode: d.inodes, Mode: 0o644}, entries: map[string]*crashInode{}}
}

func (d *crashDisk) change(edits ...nameEdit) {
	c := &nameChange{edits, map[*crashInode]bool{}}
	for _, e := range edits {
		e.applyTo(e.folder.entries)
		c.unsynced[e.folder] = true
	}
	d.changes = append(d.changes, c)
}

// step comes before each call that changes something.
func (d *crashDisk) step() error {
	d.beforeStep()
	d.killed = d.killed || d.faults && d.random.IntN(40) == 0
	if d.killed {
		return syscall.ESRCH
	}
	return nil
}

// afterPowerLoss returns a disk with what one loss of power could leave now, and its files by name.
func (d *crashDisk) afterPowerLoss() (*crashDisk, map[string]string) {
	folders := map[*crashInode]map[string]*crashInode{}
	for _, c := range d.changes {
		if len(c.unsynced) > 0 && d.random.IntN(2) == 0 {
			continue
		}
		for _, e := range c.edits {
			if folders[e.folder] == nil {
				folders[e.folder] = map[string]*crashInode{}
			}
			e.applyTo(folders[e.folder])
		}
	}
	after, files := &crashDisk{random: d.random, beforeStep: func() {}}, map[string]string{}
	var visit func(name string, n *crashInode) *crashInode
	visit = func(name string, n *crashInode) *crashInode {
		left := after.newInode(n.Kind)
		for _, child := range slices.Sorted(maps.Keys(folders[n])) {
			left.entries[child] = visit(path.Join(name, child), folders[n][child])
		}
		if n.Kind == upload.File {
			left.data, left.ModTime = n.survivingBytes(d.random), n.syncedTime
			left.dirty, files[name] = make([]bool, len(left.data)), string(left.data)
		}
		return left
	}
	after.top = visit("", d.top)
	return after, files
}

// survivingBytes has the old size or the new, with none, some or all of the writes since the last sync.
func (n *crashInode) survivingBytes(random *rand.Rand) []byte {
	size, share := len(n.synced), random.IntN(3)
	if random.IntN(2) == 0 {
		size = len(n.data)
	}
	return n.onDisk(size, func() bool { return random.IntN(2) < share })
}

func (n *crashInode) onDisk(size int, isWritten func() bool) []byte {
	data := make([]byte, size)
	copy(data, n.synced)
	for i := range min(size, len(n.data)) {
		if n.dirty[i] && isWritten() {
			data[i] = n.data[i]
		}
	}
	return data
}

// A crashNode is an upload.Node on a crashDisk.
type crashNode struct {
	disk *crashDisk
	*crashInode
}

func (n *crashNode) Close() error { n.Unlock(); return nil }

func (n *crashNode) Space() (free, total int64, err error) { return 1 << 40, 1 << 41, nil }
func (n *crashNode) Allocate(int64, bool) error            { return n.disk.step() }

func (n *crashNode) SetModTime(name string, when time.Time) error {
	err := n.disk.step()
	if err == nil && n.entries[name] != nil {
		n.entries[name].ModTime = when
	}
	return err
}

func (n *crashNode) Truncate(size int64) error {
	err := n.disk.step()
	if err == nil {
		n.data, n.dirty = n.data[:size], n.dirty[:size]
	}
	return err
}

func (n *crashNode) Stat() (upload.Info, error) {
	info := n.Info
	info.Size = int64(len(n.data))
	return info, nil
}

func (n *crashNode) Sync() error {
	d := n.disk
	switch err := d.step(); {
	case err != nil || n.Kind == d.ignoresSyncOf:
		return err
	case d.faults && d.random.IntN(20) == 0:
		d.syncFailed = true
		clear(n.dirty)
		return syscall.EIO
	}
	n.synced, n.syncedTime = n.onDisk(len(n.data), func() bool { return true }), n.ModTime
	clear(n.dirty)
	for _, c := range d.changes {
		delete(c.unsynced, n.crashInode)
	}
	return nil
}

func (n *crashNode) TryLock() (bool, error) {
	if n.lockedBy == nil {
		n.lockedBy = n
	}
	return n.lockedBy == n, nil
}

func (n *crashNode) Unlock() {
	if n.lockedBy == n {
		n.lockedBy = nil
	}
}

func (n *crashNode) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(n.data).ReadAt(p, offset)
}

func (n *crashNode) WriteAt(p []byte, offset int64) (int, error) {
	if err := n.disk.step(); err != nil {
		return 0, err
	}
	growth := max(int(offset)+len(p)-len(n.data), 0)
	n.data, n.dirty = append(n.data, make([]byte, growth)...), append(n.dirty, make([]bool, growth)...)
	for i, c := range p {
		n.data[int(offset)+i], n.dirty[int(offset)+i] = c, true
	}
	return len(p), nil
}

func (n *crashNode) Lookup(name string) (upload.Info, error) {
	if n.entries[name] == nil {
		return upload.Info{}, nil
	}
	return (&crashNode{n.disk, n.entries[name]}).Stat()
}

func (n *crashNode) Entries(visit func(string, bool) error) error {
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		if err := visit(name, n.entries[name].Kind == upload.Folder); err != nil {
			return err
		}
	}
	return nil
}

func (n *crashNode) OpenFolder(name string) (upload.Node, error) {
	if name == "." {
		return &crashNode{n.disk, n.crashInode}, nil
	}
	return n.OpenFile(name, os.O_RDONLY, 0)
}

func (n *crashNode) OpenFile(name string, flags int, _ fs.FileMode) (upload.Node, error) {
	if flags&os.O_CREATE != 0 {
		if err := n.create(name, upload.File); err != nil {
			return nil, err
		}
	}
	if n.entries[name] == nil {
		return nil, syscall.ENOENT
	}
	return &crashNode{n.disk, n.entries[name]}, nil
}

func (n *crashNode) MakeFolder(name string, _ fs.FileMode) error {
	return n.create(name, upload.Folder)
}

func (n *crashNode) create(name string, kind upload.Kind) error {
	if err := n.disk.step(); err != nil {
		return err
	}
	if n.entries[name] != nil {
		return syscall.EEXIST
	}
	n.disk.change(nameEdit{n.crashInode, name, n.disk.newInode(kind)})
	return nil
}

func (n *crashNode) Rename(name string, to upload.Node, newName string, replace bool) error {
	target := to.(*crashNode).crashInode
	switch err := n.disk.step(); {
	case err != nil:
		return err
	case n.entries[name] == nil:
		return syscall.ENOENT
	case n.disk.refusesMoves && target != n.crashInode:
		return syscall.EXDEV
	case !replace && target.entries[newName] != nil:
		return syscall.EEXIST
	}
	n.disk.change(nameEdit{n.crashInode, name, nil}, nameEdit{target, newName, n.entries[name]})
	return nil
}

func (n *crashNode) Remove(name string, _ upload.Kind) error {
	switch err := n.disk.step(); {
	case err != nil:
		return err
	case n.entries[name] == nil:
		return syscall.ENOENT
	case len(n.entries[name].entries) > 0:
		return syscall.ENOTEMPTY
	}
	n.disk.change(nameEdit{n.crashInode, name, nil})
	return nil
}
