// Package archive lays out a tar or a zip without reading a file, so that its length, its tag
// and the place of every member are known before a byte is sent. It does no I/O.
//
// The layout depends only on names, sizes, mtimes and the owner's execute bit, so replicas agree.
// A zip also has each file's CRC-32, which the sender computes and gives to Record.
package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/folder"
)

const (
	maxMembers = 250_000

	// Top is the index of the top folder, which contains all other members.
	Top = 0

	memberSize = 72 // The size of a member in memory, without its name.
)

var ErrTooMany = fmt.Errorf("this folder has more than %d files and folders in all, so fetch those within it one by one", maxMembers)

// An Archive is built with Add and Finish, and its bytes never change after that. Loops may then share it.
type Archive struct {
	Format Format

	Partial bool // Protected entries were left out, which a client with more rights would get.

	// Unreadable counts the files and folders that were left out because the server may not read them.
	Unreadable int

	encoding encoding
	zip      *zipFormat // It is the encoding, or nil.
	began    time.Time
	versions [32]byte // For a zip, a hash of which files its checksums are of.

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

// end returns the offset in the archive at which the content ends.
func (m *member) end() int64 { return m.content + m.size }

func (m *member) permissions() uint32 {
	if m.dir || m.executable {
		return 0o755
	}
	return 0o644
}

// New returns an archive that holds only its top folder. A zip uses the cache, and adds to it.
func New(format Format, name string, cache *Checksums) *Archive {
	a := &Archive{Format: format, began: time.Now(), members: []member{{name: name, dir: true}}}
	a.encoding = tarFormat{a}
	if format == Zip {
		a.zip = &zipFormat{Archive: a, entries: make([]zipMember, 1), cache: cache}
		a.encoding = a.zip
	}
	return a
}

// Reserve makes room for more members at once. Growing by steps would leave four times their size as garbage.
func (a *Archive) Reserve(members int) {
	a.members = slices.Grow(a.members, members)
	if a.zip != nil {
		a.zip.entries = slices.Grow(a.zip.entries, members)
	}
}

// Add puts an entry in a folder that is a member, and returns its number.
func (a *Archive) Add(parent int, e *folder.Entry) (int, error) {
	if len(a.members) > maxMembers {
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
	if a.zip != nil {
		a.zip.entries = append(a.zip.entries, zipMember{})
		if !e.Dir {
			a.zip.entries[len(a.members)-1].version = e.Version
		}
	}
	a.memory += a.Format.MemberSize() + int64(len(m.name))
	return len(a.members) - 1, nil
}

// Finish computes the offsets and the checksum from the same headers that will be sent. It calls pause
// every 1,024 members, and stops if that returns an error.
func (a *Archive) Finish(pause func() error) error {
	if a.zip != nil {
		a.zip.rename()
		a.versions = a.zip.hashVersions()
	}
	hash, scratch := sha256.New(), make([]byte, 0, 1<<10)
	for i := range a.members {
		if i%1024 == 0 {
			if err := pause(); err != nil {
				return err
			}
		}
		identity, err := a.encoding.place(scratch, i)
		if err != nil {
			return err
		}
		if a.size < a.members[i].content || a.size > 1<<62 {
			return fmt.Errorf("%w: their size overflows", ErrTooMany)
		}
		hash.Write(identity)
	}
	a.encoding.finish()
	hash.Sum(a.sum[:0])
	return nil
}

// modified returns a member's mtime in the archive.
func (a *Archive) modified(m *member) int64 {
	if m.dir {
		return a.newest
	}
	return m.seconds
}

func (a *Archive) Name() string { return a.members[Top].name }
func (a *Archive) Size() int64  { return a.size }

func (a *Archive) Memory() int64 {
	return a.memory + int64(cap(a.members)-len(a.members))*a.Format.MemberSize()
}

// Sum returns a checksum of the archive. It differs between two archives that have the same bytes, if
// they leave out different numbers of entries, or if they are zips of different copies of the files.
func (a *Archive) Sum() [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%x %x %t %d", a.sum, a.versions, a.Partial, a.Unreadable))
}

// Tag returns the archive's ETag, without quotes.
func (a *Archive) Tag() string { return a.Format.String() + "-" + hex.EncodeToString(a.sum[:16]) }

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

// Matches reports whether a file still has the size and times of its member. In a zip the ctime
// always counts, since a checksum may have been computed before the file was overwritten and its mtime set back.
func (a *Archive) Matches(member int, size int64, modified, changed time.Time) bool {
	m := &a.members[member]
	if a.zip != nil && changed.UnixNano() != a.zip.entries[member].version.Changed.Nano() {
		return false
	}
	return size == m.size && modified.Unix() == m.seconds && modified.Nanosecond() == int(m.nanos) &&
		(!m.undated() || changed.UnixNano() == m.detail)
}

// A Piece is text, or else a span of a member's file.
type Piece struct {
	Text           []byte
	Member         int
	Offset, Length int64
	Use            Use
	Checksum       Checksum // What is known of the file's, to be continued unless Use is Send.
}

// A Use is what the sender must do with a span.
type Use uint8

const (
	Send Use = iota
	SendAndSum
	SumOnly // The span is not at the offset that was asked for. Ask again after Record.
)

// At returns the next piece of the range that has length bytes from offset. Its text may be in scratch.
func (a *Archive) At(offset, length int64, scratch []byte) Piece {
	return a.encoding.at(offset, length, scratch[:0])
}

// memberAt returns the last member that starts at or before an offset.
func (a *Archive) memberAt(offset int64) int {
	return sort.Search(len(a.members), func(i int) bool { return a.members[i].start > offset }) - 1
}

func textPiece(text []byte, limit int64) Piece {
	text = text[:min(int64(len(text)), limit)]
	return Piece{Text: text, Length: int64(len(text))}
}
