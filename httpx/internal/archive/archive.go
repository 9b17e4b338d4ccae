// Package archive lays out a tar without reading a file, so that its length, its tag
// and every range of it are known before a byte is sent. It does no I/O.
//
// The bytes depend only on names, sizes, mtimes and the owner's execute bit, so replicas
// agree. The format is GNU's, which takes any name as bytes, and any size.
package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/folder"
)

const (
	MaxMembers = 250_000

	// Top is the index of the top folder, which contains all other members.
	Top = 0

	block      = 512
	memberSize = 72 // The size of a member in memory, without its name.
)

var ErrTooMany = fmt.Errorf("this folder has more than %d files and folders in all, so fetch those within it one by one", MaxMembers)

var zeros [2 * block]byte

// An Archive is built with Add and Finish, and never changes after that.
type Archive struct {
	Partial bool // Protected entries were left out, which a client with more rights would get.

	// Unreadable counts the files and folders that were left out because the server may not read them.
	Unreadable int

	members []member
	newest  int64 // The newest file's mtime. Folders get it, since their own changes with hidden and temporary files.
	size    int64
	sum     [32]byte
	memory  int64
}

type member struct {
	name            string
	size            int64
	seconds, detail int64 // The mtime's seconds, and its nanoseconds or, if it is undated, the ctime.
	start, content  int64 // Offsets in the archive.
	parent, nanos   int32
	dir, executable bool
}

// undated reports whether the mtime is a placeholder, which stays the same when the content changes.
func (m *member) undated() bool { return m.seconds == 0 || m.seconds == 1 }

func New(name string) *Archive { return &Archive{members: []member{{name: name, dir: true}}} }

// Reserve makes room for more members at once. Growing by steps would leave four times their size as garbage.
func (a *Archive) Reserve(members int) { a.members = slices.Grow(a.members, members) }

// Add puts an entry in a folder that is a member, and returns its number.
func (a *Archive) Add(parent int, e *folder.Entry) (int, error) {
	if len(a.members) > MaxMembers {
		return 0, ErrTooMany
	}
	m := member{name: e.Name, parent: int32(parent), dir: e.Dir}
	if !e.Dir {
		m.size, m.executable, m.seconds, m.nanos, m.detail = e.Size, e.Executable, e.Modified.Sec, int32(e.Modified.Nsec), e.Modified.Nsec
		if m.undated() {
			m.detail = e.Changed.Nano()
		}
		a.newest = max(a.newest, m.seconds)
	}
	a.members = append(a.members, m)
	a.memory += memberSize + int64(len(m.name))
	return len(a.members) - 1, nil
}

// Finish computes the offsets and the checksum from the same headers that will be sent. It calls pause
// every 1,024 members, and stops if that returns an error.
func (a *Archive) Finish(pause func() error) error {
	hash := sha256.New()
	var header []byte
	for i := range a.members {
		if i%1024 == 0 {
			if err := pause(); err != nil {
				return err
			}
		}
		m := &a.members[i]
		var err error
		header, err = a.appendHeader(header[:0], i)
		if err != nil {
			return err
		}
		m.start, m.content = a.size, a.size+int64(len(header))
		a.size = m.content + m.size + -m.size&(block-1)
		if a.size < m.content || a.size > 1<<62 {
			return fmt.Errorf("%w: their size overflows", ErrTooMany)
		}
		hash.Write(binary.BigEndian.AppendUint64(header, uint64(m.detail)))
	}
	a.size += int64(len(zeros))
	hash.Sum(a.sum[:0])
	return nil
}

func (a *Archive) appendHeader(dst []byte, i int) ([]byte, error) {
	m := &a.members[i]
	header := tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Mode: 0o644, Size: m.size, ModTime: time.Unix(m.seconds, 0)}
	header.Name = string(a.AppendName([]byte(a.members[Top].name), i))
	if m.dir {
		header.Typeflag, header.Name, header.ModTime = tar.TypeDir, header.Name+"/", time.Unix(a.newest, 0)
	}
	if m.dir || m.executable {
		header.Mode = 0o755
	}
	out := bytes.NewBuffer(slices.Grow(dst, block))
	err := tar.NewWriter(out).WriteHeader(&header)
	return out.Bytes(), err
}

func (a *Archive) Name() string  { return a.members[Top].name }
func (a *Archive) Size() int64   { return a.size }
func (a *Archive) Memory() int64 { return a.memory + int64(cap(a.members)-len(a.members))*memberSize }

// Sum returns a checksum of the archive. It differs between two archives that have the same bytes, if
// they leave out different numbers of entries.
func (a *Archive) Sum() [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%x %t %d", a.sum, a.Partial, a.Unreadable))
}

// Tag returns the archive's ETag, without quotes.
func (a *Archive) Tag() string { return "tar-" + hex.EncodeToString(a.sum[:16]) }

// AppendName appends a member's path to top, which is the name of the top folder.
func (a *Archive) AppendName(top []byte, member int) []byte {
	if member == Top {
		return top
	}
	m := &a.members[member]
	top = a.AppendName(top, int(m.parent))
	if len(top) > 0 {
		top = append(top, '/')
	}
	return append(top, m.name...)
}

// Matches reports whether a file still has the size and times of its member.
func (a *Archive) Matches(member int, size int64, modified, changed time.Time) bool {
	m := &a.members[member]
	return size == m.size && modified.Unix() == m.seconds && modified.Nanosecond() == int(m.nanos) &&
		(!m.undated() || changed.UnixNano() == m.detail)
}

// A Piece is text, or else a span of a member's file.
type Piece struct {
	Text           []byte
	Member         int
	Offset, Length int64
}

// At returns the piece that begins at an offset, cut to limit. Its text may be in scratch.
func (a *Archive) At(offset, limit int64, scratch []byte) Piece {
	i := sort.Search(len(a.members), func(i int) bool { return a.members[i].start > offset }) - 1
	m, end := &a.members[i], a.size
	if i+1 < len(a.members) {
		end = a.members[i+1].start
	}
	var text []byte
	switch {
	case offset < m.content:
		text, _ = a.appendHeader(scratch[:0], i) // The same call succeeded in Finish.
		text = text[offset-m.start:]
	case offset < m.content+m.size:
		return Piece{Member: i, Offset: offset - m.content, Length: min(m.content+m.size-offset, limit)}
	default:
		text = zeros[:min(end-offset, int64(len(zeros)))]
	}
	text = text[:min(int64(len(text)), limit)]
	return Piece{Text: text, Length: int64(len(text))}
}
