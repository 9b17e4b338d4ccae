// Package digest computes files' SHA-256 in the background, and keeps them.
//
// A digest belongs to one Version of a file. Any write changes a file's ctime, which no
// program can set back, so a digest is never given for other bytes than it was made from.
package digest

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/digestfile"
)

// maxUnsaved bounds the bytes of lines that are kept while writes to the file fail. It holds about
// 8,000 lines.
const maxUnsaved = 1 << 20

// generation is how many digests are added before the previous generation is dropped.
const generation = 500_000

type Sum = [32]byte

// A Version identifies a file's content. Any change to the file gives it another Version.
type Version struct {
	Device, Inode     uint64
	Size              int64
	Modified, Changed unix.Timespec
}

// hasRealTime is false for the placeholder times of an image. That may be rebuilt with other bytes and the
// same Version, so its digests are not saved.
func (v Version) hasRealTime() bool { return v.Changed.Sec > 1 }

// Stat calls statx, and returns the file's Version and mode.
func Stat(dir int, name string, flags int) (v Version, mode uint16, err error) {
	var s unix.Statx_t
	err = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Statx(dir, name, flags, unix.STATX_BASIC_STATS, &s)
	}
	when := func(t unix.StatxTimestamp) unix.Timespec { return unix.Timespec{Sec: t.Sec, Nsec: int64(t.Nsec)} }
	return Version{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino, int64(s.Size), when(s.Mtime), when(s.Ctime)}, s.Mode, err
}

// A store's file has digestfile.FirstLine, and then a line for each digest: the seven
// numbers of its Version, in order, and the digest in hex. Several processes may append to
// it. A line that is not whole is skipped.
type store struct {
	log        *slog.Logger
	generation int

	mu           sync.RWMutex // It is never held during I/O, since the loops take it.
	newer, older map[Version]Sum

	writing sync.Mutex
	file    *os.File // It is nil if digests are not saved.
	unsaved []byte   // Whole lines that go with the next write.
	failing bool     // The last write failed.
}

// Find returns the digest of v, if it is known. It never waits for I/O.
func (s *store) Find(v Version) (sum Sum, known bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	sum, known = s.newer[v]
	if !known {
		sum, known = s.older[v]
	}
	return sum, known
}

// remember stores a digest in memory. If that drops a generation, it returns the digests that remain.
func (s *store) remember(v Version, sum Sum) (left map[Version]Sum) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newer[v] = sum
	if len(s.newer) == s.generation {
		s.newer, s.older, left = map[Version]Sum{}, s.newer, s.newer
	}
	return left
}

func (s *store) add(v Version, sum Sum) {
	s.writing.Lock()
	defer s.writing.Unlock()
	left := s.remember(v, sum)
	if s.file == nil {
		return
	}
	var err error
	switch {
	case left != nil:
		err = s.rewrite(left)
	case v.hasRealTime():
		err = s.save(v, sum)
	default:
		return
	}
	s.report(err)
}

// report logs only the first failure of a series, and its end.
func (s *store) report(err error) {
	switch {
	case err != nil && !s.failing:
		s.log.Error("cannot save digests; will try again with the next one", "error", err)
	case err == nil && s.failing:
		s.log.Info("digests are being saved again")
	}
	s.failing = err != nil
}

// save appends a line, after those of earlier writes that failed.
func (s *store) save(v Version, sum Sum) error {
	if len(s.unsaved) < maxUnsaved {
		s.unsaved = appendLine(s.unsaved, v, sum)
	}
	if err := digestfile.Complete(s.file); err != nil {
		return err
	}
	n, err := s.file.Write(s.unsaved)
	s.unsaved = slices.Delete(s.unsaved, 0, bytes.LastIndexByte(s.unsaved[:n], '\n')+1)
	return err
}

func (s *store) rewrite(kept map[Version]Sum) error {
	if err := s.file.Truncate(0); err != nil {
		return err
	}
	s.unsaved = nil
	text := []byte(digestfile.FirstLine)
	for v, sum := range kept {
		if v.hasRealTime() {
			text = appendLine(text, v, sum)
		}
		if len(text) > 1<<20 {
			if _, err := s.file.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	_, err := s.file.Write(text)
	return err
}

func appendLine(dst []byte, v Version, sum Sum) []byte {
	return fmt.Appendf(dst, "%d %d %d %d %d %d %d %x\n", int64(v.Device), int64(v.Inode), v.Size, v.Modified.Sec, v.Modified.Nsec, v.Changed.Sec, v.Changed.Nsec, sum)
}

// load reads the saved digests. It fails only for a file that holds something else. Digests that
// cannot be read are computed again, and writes that fail are tried again.
func (s *store) load() error {
	err := digestfile.Complete(s.file)
	if errors.Is(err, digestfile.ErrUnknown) {
		return fmt.Errorf("cannot use %s: %w; name another", s.file.Name(), err)
	}
	s.report(err)
	lines := bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.log.Error("cannot read all saved digests, so some will be computed again", "error", err)
			}
			return nil
		}
		if v, sum, ok := parseLine(line); ok {
			s.remember(v, sum)
		}
	}
}

func parseLine(line string) (v Version, sum Sum, ok bool) {
	var n [7]int64
	words := strings.Fields(line)
	if len(words) != len(n)+1 || len(words[len(n)]) != hex.EncodedLen(len(sum)) {
		return v, sum, false
	}
	_, err := hex.Decode(sum[:], []byte(words[len(n)]))
	for i := 0; i < len(n) && err == nil; i++ {
		n[i], err = strconv.ParseInt(words[i], 10, 64)
	}
	return Version{uint64(n[0]), uint64(n[1]), n[2], unix.Timespec{Sec: n[3], Nsec: n[4]}, unix.Timespec{Sec: n[5], Nsec: n[6]}}, sum, err == nil
}
