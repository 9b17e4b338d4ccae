// Package folder reads what a folder holds, the same for every client. It blocks.
package folder

import (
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

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/httpx/internal/digest"
)

const (
	MaxEntries = 500_000
	entrySize  = 104 // Without its names.
)

var ErrTooMany = fmt.Errorf("this folder has more than %d entries", MaxEntries)

// An Entry is a file or a folder. For a link it is what that leads to.
type Entry struct {
	Name string
	Real string // Set only for a link, as conn.File.RealName.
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

// Read leaves out special files, links that the root does not follow, and whatever
// cannot be examined: one bad entry never fails the folder.
func Read(ctx context.Context, root *conn.Root, name string) (*Contents, error) {
	dir, actual, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	c, fd := &Contents{Real: actual}, int(dir.Fd())
	for seen := 0; ctx.Err() == nil; {
		batch, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			c.finish()
			return c, nil
		} else if err != nil {
			return nil, errors.Unwrap(err)
		}
		if seen += len(batch); seen > MaxEntries {
			return nil, ErrTooMany
		}
		for _, found := range batch {
			e := Entry{Name: found.Name()}
			if found.Type() == fs.ModeSymlink {
				err = e.follow(root, path.Join(name, e.Name))
			} else {
				err = e.examine(fd, found.IsDir())
			}
			if scarce(err) {
				return nil, err
			} else if err == nil {
				c.Entries = append(c.Entries, e)
			}
		}
	}
	return nil, ctx.Err()
}

// scarce is a failure of the server's, which must not pass for an entry's absence.
func scarce(err error) bool {
	return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM)
}

func (e *Entry) examine(dir int, isFolder bool) error {
	flags := unix.AT_SYMLINK_NOFOLLOW | unix.AT_NO_AUTOMOUNT
	if isFolder {
		flags |= unix.AT_STATX_DONT_SYNC // It may be the top of a file system that hangs.
	}
	if err := e.stat(dir, e.Name, flags); err != nil || !e.Unreadable {
		return err
	}
	e.Unreadable = unix.Faccessat(dir, e.Name, unix.R_OK, 0) != nil
	return nil
}

func (e *Entry) follow(root *conn.Root, name string) (err error) {
	var target *os.File
	if target, e.Real, err = root.Open(name); err != nil {
		return err
	}
	defer target.Close()
	err = e.stat(int(target.Fd()), "", unix.AT_EMPTY_PATH)
	e.Link, e.Unreadable = true, false
	return err
}

// stat sets Unreadable for a file that not everybody can read.
func (e *Entry) stat(dir int, name string, flags int) error {
	version, mode, err := digest.Stat(dir, name, flags)
	kind := mode & unix.S_IFMT
	if err == nil && kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return conn.ErrSpecialFile
	}
	if e.Version, e.Dir = version, kind == unix.S_IFDIR; e.Dir {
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
		c.memory += int64(len(e.Name) + len(e.Real))
	}
	hash.Write(record)
	hash.Sum(c.sum[:0])
	c.memory += int64(cap(c.Entries)) * entrySize
}
