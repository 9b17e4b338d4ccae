package archive

import (
	"encoding/binary"
	"errors"
	"math"
	"sort"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/httpx/internal/digest"
)

// These are from section 4 of PKWARE's APPNOTE.TXT.
const (
	localSignature      = 0x04034b50
	descriptorSignature = 0x08074b50
	centralSignature    = 0x02014b50
	end64Signature      = 0x06064b50
	locatorSignature    = 0x07064b50
	endSignature        = 0x06054b50

	zip64Field     = 0x0001
	timestampField = 0x5455 // Info-ZIP's, which has the Unix time.

	hasDescriptor = 1 << 3
	nameIsUTF8    = 1 << 11

	plainVersion = 20
	zip64Version = 45
	madeOnUnix   = 3 << 8
	dosFolder    = 0x10

	// inZip64 stands in a 32-bit field for a value that a ZIP64 field holds.
	inZip64 = math.MaxUint32
)

const zipMemberSize = 80

var (
	le = binary.LittleEndian

	errLongName = errors.New("a path is too long for a zip")
)

// zipFormat stores the members without compression. Each file's CRC-32 follows its content, in a data
// descriptor, so the length and the tag need none. The central directory repeats them all.
type zipFormat struct {
	*Archive
	entries []zipMember // One for each member.
	renamed map[int]string
	cache   *Checksums

	directory, directorySize int64 // The central directory's offset and length.

	mu sync.Mutex // It guards the entries' checksums. The loops take it.
}

type zipMember struct {
	version  digest.Version
	central  int64 // The offset of its record within the central directory.
	checksum Checksum
}

func (z *zipFormat) place(scratch []byte, i int) (identity []byte, err error) {
	m, e := &z.members[i], &z.entries[i]
	if len(z.appendPath(scratch, i)) > math.MaxUint16 {
		return nil, errLongName
	}
	m.start, m.content = z.size, z.size+int64(len(z.appendLocal(scratch, i)))
	z.size = m.end() + int64(len(appendDescriptor(scratch, m, 0)))
	record := z.appendCentral(scratch, i, 0)
	e.central = z.directorySize
	z.directorySize += int64(len(record))
	if m.size > 0 {
		e.checksum = z.cache.get(e.version)
	}
	return le.AppendUint64(le.AppendUint64(record, uint64(m.seconds)), uint64(m.detail)), nil
}

func (z *zipFormat) finish() {
	z.directory = z.size
	z.size += z.directorySize + int64(len(z.appendEnd(nil)))
}

func (z *zipFormat) at(offset, limit int64, scratch []byte) Piece {
	if end := z.directory + z.directorySize; offset >= end {
		return textPiece(z.appendEnd(scratch)[offset-end:], limit)
	}
	i := z.memberAt(offset)
	if offset >= z.directory {
		i = z.recordAt(offset)
	}
	m, known := &z.members[i], z.checksumOf(i)
	switch {
	case offset < m.content:
		return textPiece(z.appendLocal(scratch, i)[offset-m.start:], limit)
	case offset+limit > m.end() && known.Length < min(offset-m.content, m.size):
		// The range goes on to the checksum, and leaves out bytes that it needs.
		return Piece{Member: i, Offset: known.Length, Length: min(offset-m.content, m.size) - known.Length, Use: SumOnly, Checksum: known}
	case offset < m.end():
		piece := Piece{Member: i, Offset: offset - m.content, Length: min(m.end()-offset, limit), Checksum: known}
		if piece.Offset <= known.Length && known.Length < piece.Offset+piece.Length {
			piece.Use = SendAndSum
		}
		return piece
	case offset < z.directory:
		return textPiece(appendDescriptor(scratch, m, known.crc)[offset-m.end():], limit)
	}
	return textPiece(z.appendCentral(scratch, i, known.crc)[offset-z.directory-z.entries[i].central:], limit)
}

// recordAt returns the member whose record in the central directory has an offset, or the last before that.
func (z *zipFormat) recordAt(offset int64) int {
	return sort.Search(len(z.entries), func(i int) bool { return z.directory+z.entries[i].central > offset }) - 1
}

// appendLocal appends a member's local header. It states the size even though a descriptor
// follows, since a reader of a stream has no other sure way to find the end of stored bytes.
func (z *zipFormat) appendLocal(dst []byte, i int) []byte {
	m := &z.members[i]
	var wide []int64
	if m.size >= inZip64 {
		wide = []int64{m.size, m.size}
	}
	dst = z.appendCommonFields(le.AppendUint32(dst, localSignature), m, 0, wide)
	return z.appendNameAndExtra(dst, len(dst)-4, i, wide)
}

func appendDescriptor(dst []byte, m *member, crc uint32) []byte {
	if m.size == 0 {
		return dst
	}
	dst = le.AppendUint32(le.AppendUint32(dst, descriptorSignature), crc)
	if m.size >= inZip64 {
		return le.AppendUint64(le.AppendUint64(dst, uint64(m.size)), uint64(m.size))
	}
	return le.AppendUint32(le.AppendUint32(dst, uint32(m.size)), uint32(m.size))
}

// appendCentral appends a member's record in the central directory.
func (z *zipFormat) appendCentral(dst []byte, i int, crc uint32) []byte {
	m := &z.members[i]
	var wide []int64
	start, attributes := uint32(m.start), (unix.S_IFREG|m.permissions())<<16
	if m.size >= inZip64 || m.start >= inZip64 {
		wide, start = []int64{m.size, m.size, m.start}, inZip64
	}
	if m.dir {
		attributes = (unix.S_IFDIR|m.permissions())<<16 | dosFolder
	}
	dst = le.AppendUint16(le.AppendUint32(dst, centralSignature), madeOnUnix|zip64Version)
	dst = z.appendCommonFields(dst, m, crc, wide)
	lengthsAt := len(dst) - 4
	dst = append(dst, 0, 0, 0, 0, 0, 0) // The comment's length, the disk and the internal attributes.
	dst = le.AppendUint32(le.AppendUint32(dst, attributes), start)
	return z.appendNameAndExtra(dst, lengthsAt, i, wide)
}

// appendCommonFields appends what a local header and a central record share. The last two fields are
// the lengths that appendNameAndExtra fills in. wide has the values of the ZIP64 field, if there is one.
func (z *zipFormat) appendCommonFields(dst []byte, m *member, crc uint32, wide []int64) []byte {
	version, flags, size := uint16(plainVersion), uint16(nameIsUTF8), uint32(m.size)
	if wide != nil {
		version, size = zip64Version, inZip64
	}
	if m.size > 0 {
		flags |= hasDescriptor
	}
	dst = append(le.AppendUint16(le.AppendUint16(dst, version), flags), 0, 0) // Method 0 is stored.
	dst = le.AppendUint32(le.AppendUint32(dst, dosTime(z.modified(m))), crc)
	return append(le.AppendUint32(le.AppendUint32(dst, size), size), 0, 0, 0, 0)
}

func (z *zipFormat) appendNameAndExtra(dst []byte, lengthsAt, i int, wide []int64) []byte {
	nameAt := len(dst)
	dst = z.appendPath(dst, i)
	extraAt := len(dst)
	if wide != nil {
		dst = le.AppendUint16(le.AppendUint16(dst, zip64Field), uint16(8*len(wide)))
		for _, value := range wide {
			dst = le.AppendUint64(dst, uint64(value))
		}
	}
	dst = append(le.AppendUint16(dst, timestampField), 5, 0, 1) // Five bytes follow, and hold only the mtime.
	dst = le.AppendUint32(dst, uint32(min(max(z.modified(&z.members[i]), 0), math.MaxUint32)))
	le.PutUint16(dst[lengthsAt:], uint16(extraAt-nameAt))
	le.PutUint16(dst[lengthsAt+2:], uint16(len(dst)-extraAt))
	return dst
}

// appendEnd appends what follows the central directory.
func (z *zipFormat) appendEnd(dst []byte) []byte {
	count, size, offset := uint64(len(z.members)), uint64(z.directorySize), uint64(z.directory)
	if count >= math.MaxUint16 || size >= inZip64 || offset >= inZip64 {
		dst = le.AppendUint64(le.AppendUint32(dst, end64Signature), 44) // The length of the rest of this record.
		dst = le.AppendUint16(le.AppendUint16(dst, madeOnUnix|zip64Version), zip64Version)
		for _, value := range [...]uint64{0, count, count, size, offset} { // The zero is two numbers of disks.
			dst = le.AppendUint64(dst, value)
		}
		dst = le.AppendUint32(le.AppendUint32(dst, locatorSignature), 0)
		dst = le.AppendUint32(le.AppendUint64(dst, offset+size), 1) // There is one disk.
	}
	shortCount := uint16(min(count, math.MaxUint16))
	dst = le.AppendUint32(le.AppendUint32(dst, endSignature), 0)
	dst = le.AppendUint16(le.AppendUint16(dst, shortCount), shortCount)
	dst = le.AppendUint32(le.AppendUint32(dst, uint32(min(size, inZip64))), uint32(min(offset, inZip64)))
	return append(dst, 0, 0) // There is no comment.
}

// dosTime returns the nearest date and time that MS-DOS has. It is in UTC, so that replicas agree.
func dosTime(seconds int64) uint32 {
	const first, last = 315_532_800, 4_354_819_198 // From 1980 to 2107.
	t := time.Unix(min(max(seconds, first), last), 0).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return uint32(year-1980)<<25 | uint32(int(month)<<21|day<<16|hour<<11|minute<<5|second/2)
}
