package archive

import (
	"crypto/sha256"
	"hash/crc32"
	"sync"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/digest"
)

const (
	// generationSize is how many checksums of each size class are added before older ones are dropped.
	generationSize = 32_768

	// largeFile divides the classes, so that a tree of small files cannot push out the checksums that cost most.
	largeFile = 1 << 20

	// clockTick is longer than a step of the kernel's clock for files. Within one step, a file can change and keep its times.
	clockTick = 20 * time.Millisecond
)

// A Checksum is the CRC-32 of the first Length bytes of a file. A download that is cut leaves one that its resume continues.
type Checksum struct {
	Length int64
	crc    uint32
}

// Observe adds those of the bytes that the checksum does not cover yet. The offset is at most Length.
func (c *Checksum) Observe(offset int64, bytes []byte) {
	if end := offset + int64(len(bytes)); end > c.Length {
		c.crc, c.Length = crc32.Update(c.crc, crc32.IEEETable, bytes[c.Length-offset:]), end
	}
}

// Checksums remembers the checksums of the files that zips have held lately. The zero value is ready to use.
type Checksums struct {
	mu           sync.Mutex
	small, large generations
}

type generations struct{ newer, older map[digest.Version]Checksum }

func (c *Checksums) classOf(v digest.Version) *generations {
	if v.Size >= largeFile {
		return &c.large
	}
	return &c.small
}

func (c *Checksums) get(v digest.Version) Checksum {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.classOf(v)
	if sum, found := g.newer[v]; found {
		return sum
	}
	return g.older[v]
}

func (c *Checksums) put(v digest.Version, sum Checksum) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.classOf(v)
	if sum.Length < max(g.newer[v].Length, g.older[v].Length) {
		return
	}
	if g.newer == nil || len(g.newer) >= generationSize {
		g.older, g.newer = g.newer, map[digest.Version]Checksum{}
	}
	g.newer[v] = sum
}

// hashVersions tells apart two zips that have the same layout and must not share their checksums.
func (z *zipFormat) hashVersions() (sum [32]byte) {
	hash, record := sha256.New(), make([]byte, 0, 24)
	for i := range z.entries {
		v := &z.entries[i].version
		hash.Write(le.AppendUint64(le.AppendUint64(le.AppendUint64(record, v.Device), v.Inode), uint64(v.Changed.Nano())))
	}
	hash.Sum(sum[:0])
	return sum
}

func (z *zipFormat) checksumOf(member int) Checksum {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.entries[member].checksum
}

// Record keeps the checksum of a piece whose Use was not Send, once its bytes have been observed. It must not
// cover the whole file unless the file was seen to match its member after the last read.
func (a *Archive) Record(member int, sum Checksum) {
	z := a.zip
	e := &z.entries[member]
	z.mu.Lock()
	if sum.Length > e.checksum.Length {
		e.checksum = sum
	}
	z.mu.Unlock()
	if a.began.Sub(time.Unix(e.version.Changed.Unix())).Abs() > clockTick {
		z.cache.put(e.version, sum)
	}
}

// Unsent returns how many bytes a range would now have to read only for their checksums.
func (a *Archive) Unsent(offset, length int64) (unsent int64) {
	z, end := a.zip, offset+length
	if z == nil || offset == 0 || offset >= z.directory+z.directorySize {
		return 0
	}
	// These are the members whose central records the range has. Those after cut begin within it.
	first, last, cut := max(z.recordAt(offset), Top), z.recordAt(end-1), a.memberAt(offset)
	lacks := func(i int) int64 {
		m := &a.members[i]
		return max(min(offset-m.content, m.size)-z.entries[i].checksum.Length, 0)
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	for i := first; i <= min(last, cut); i++ {
		unsent += lacks(i)
	}
	if offset < z.directory && end > a.members[cut].end() && last < cut {
		unsent += lacks(cut) // The range has only its descriptor.
	}
	return unsent
}
