// Package folder reads a folder's entries. The result is the same for every client. Its calls block.
package folder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx/internal/digest"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/internal/files"
)

const (
	MaxEntries = 500_000

	batchLength = 1024
	entrySize   = 104 // This is at least the size of an Entry in memory, without its names.
	direntSize  = 24
)

var ErrTooMany = fmt.Errorf("this folder has more than %d entries", MaxEntries)

// An Entry is a file or a folder. For a symbolic link, it describes the link's target.
type Entry struct {
	Name string
	Real string // For a link, the target's name as files.File.RealName gives it.
	digest.Version
	Link, Dir, Executable, Unreadable bool
}

func (e *Entry) ModTime() time.Time { return time.Unix(e.Modified.Unix()) }

// Contents has its entries in the order of Compare.
type Contents struct {
	Real    string
	Entries []Entry

	sum    [32]byte
	memory int64
}

func (c *Contents) Sum() [32]byte { return c.sum }
func (c *Contents) Memory() int64 { return c.memory }

// Read returns a folder's entries. It leaves out special files, links that the root does not follow,
// and whatever cannot be examined, so one bad entry never fails the folder. It charges its memory with
// share.Charge.
func Read(ctx context.Context, root *files.Root, name string) (*Contents, error) {
	dir, actual, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	// The names come first, so that the entries, which are far larger, are allocated only once.
	c := &Contents{Real: actual}
	batches, count, err := c.readNames(ctx, dir)
	if err == nil {
		err = c.charge(ctx, int64(count)*entrySize)
	}
	if err != nil {
		return nil, err
	}
	c.Entries = make([]Entry, 0, count)
	for _, batch := range batches {
		if err := c.addEntries(ctx, root, name, int(dir.Fd()), batch); err != nil {
			return nil, err
		}
	}
	c.finish()
	return c, share.Charge(ctx, -int64(count)*direntSize)
}

// A dirent is an entry's name and type, as readdir gives them.
type dirent struct {
	name string
	kind fs.FileMode
}

func (c *Contents) readNames(ctx context.Context, dir *os.File) (batches [][]dirent, count int, err error) {
	for {
		found, err := dir.ReadDir(batchLength)
		if errors.Is(err, io.EOF) {
			return batches, count, nil
		} else if err != nil {
			return nil, 0, errors.Unwrap(err)
		}
		count += len(found)
		if count > MaxEntries {
			return nil, 0, ErrTooMany
		}
		batch, names := make([]dirent, len(found)), int64(0)
		for i, f := range found {
			batch[i] = dirent{f.Name(), f.Type()}
			names += stringMemory(f.Name())
		}
		batches = append(batches, batch)
		if err := c.charge(ctx, names); err != nil {
			return nil, 0, err
		}
		if err := share.Charge(ctx, int64(len(batch))*direntSize); err != nil {
			return nil, 0, err
		}
	}
}

func (c *Contents) addEntries(ctx context.Context, root *files.Root, folder string, fd int, batch []dirent) error {
	var targets int64
	for _, found := range batch {
		var err error
		e := Entry{Name: found.name}
		if found.kind == fs.ModeSymlink {
			err = e.follow(root, path.Join(folder, e.Name))
		} else {
			err = e.examine(fd, found.kind.IsDir())
		}
		if isResourceError(err) {
			return err
		} else if err == nil {
			c.Entries = append(c.Entries, e)
			targets += stringMemory(e.Real)
		}
	}
	return c.charge(ctx, targets)
}

// charge accounts for memory that the contents keep. It also fails once ctx has ended.
func (c *Contents) charge(ctx context.Context, size int64) error {
	c.memory += size
	return cmp.Or(ctx.Err(), share.Charge(ctx, size))
}

// stringMemory rounds up as Go's allocator does for strings of a name's length.
func stringMemory(s string) int64 { return int64(len(s)+15) &^ 15 }

// isResourceError reports whether the server has run out of descriptors or memory. Such an error must
// not be treated as a missing entry.
func isResourceError(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

func (e *Entry) examine(dir int, isFolder bool) error {
	flags := unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT
	if isFolder {
		flags |= unix.AT_STATX_DONT_SYNC // It may be the mount point of a file system that hangs.
	}
	if err := e.stat(dir, e.Name, flags); err != nil || !e.Unreadable {
		return err
	}
	e.Unreadable = unix.Faccessat(dir, e.Name, unix.R_OK, 0) != nil
	return nil
}

func (e *Entry) follow(root *files.Root, name string) (err error) {
	var target *os.File
	target, e.Real, err = root.Open(name)
	if err != nil {
		return err
	}
	defer target.Close()
	err = e.stat(int(target.Fd()), "", unix.AT_EMPTY_PATH)
	e.Link, e.Unreadable = true, false
	return err
}

// stat fills in e. It sets Unreadable for a file that is not readable by everybody, which the caller
// then checks exactly.
func (e *Entry) stat(dir int, name string, flags int) error {
	version, mode, err := digest.Stat(dir, name, flags)
	kind := mode & unix.S_IFMT
	if err == nil && kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return files.ErrSpecialFile
	}
	e.Version, e.Dir = version, kind == unix.S_IFDIR
	if e.Dir {
		e.Size = 0
	} else {
		e.Executable, e.Unreadable = mode&unix.S_IXUSR != 0, mode&0o444 != 0o444
	}
	return err
}

func (c *Contents) finish() {
	slices.SortFunc(c.Entries, func(a, b Entry) int { return Compare(&a, &b) })
	hash, record := sha256.New(), []byte(c.Real+"\x00")
	for i := range c.Entries {
		e := &c.Entries[i]
		record = append(append(append(append(record, e.Name...), 0), e.Real...), 0)
		for _, n := range [...]int64{int64(e.Device), int64(e.Inode), e.Size, e.Modified.Nano(), e.Changed.Nano()} {
			record = binary.LittleEndian.AppendUint64(record, uint64(n))
		}
		hash.Write(record)
		record = record[:0]
	}
	hash.Write(record)
	hash.Sum(c.sum[:0])
}
