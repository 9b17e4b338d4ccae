// Package digest computes files' SHA-256 in the background, and keeps them.
//
// A digest belongs to one Version of a file. Any write changes a file's ctime, which no
// program can set back, so a digest is never given for other bytes than it was made from.
package digest

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// The file is this line, and then one for each digest: the seven numbers of its Version,
// in order, and the digest in hex. Several processes may append to it. A line that is
// not whole is skipped.
const firstLine = "ringserve-digests 1\n"

// generation is how many digests are added before the ones that came before them are forgotten.
const generation = 500_000

type Sum = [32]byte

// A Version is a file as it is until it next changes.
type Version struct {
	Device, Inode     uint64
	Size              int64
	Modified, Changed unix.Timespec
}

// Stat is statx.
func Stat(dir int, name string, flags int) (v Version, mode uint16, err error) {
	var s unix.Statx_t
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Statx(dir, name, flags, unix.STATX_BASIC_STATS, &s)
	}
	when := func(t unix.StatxTimestamp) unix.Timespec { return unix.Timespec{Sec: t.Sec, Nsec: int64(t.Nsec)} }
	return Version{unix.Mkdev(s.Dev_major, s.Dev_minor), s.Ino, int64(s.Size), when(s.Mtime), when(s.Ctime)}, s.Mode, err
}

type store struct {
	log        *slog.Logger
	generation int

	mu           sync.RWMutex // Never held for I/O, since the loops take it.
	newer, older map[Version]Sum

	writing sync.Mutex
	file    *os.File // Nil if nothing is kept.
}

// Find never blocks for long.
func (s *store) Find(v Version) (sum Sum, known bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if sum, known = s.newer[v]; !known {
		sum, known = s.older[v]
	}
	return sum, known
}

// remember returns what is left, if it has just forgotten a generation.
func (s *store) remember(v Version, sum Sum) (left map[Version]Sum) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newer[v] = sum; len(s.newer) == s.generation {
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
	if left != nil {
		err = s.rewrite(left)
	} else if v.Changed.Sec > 1 { // An image that has placeholders for times may come back with other bytes.
		_, err = s.file.Write(appendLine(nil, v, sum))
	}
	if err != nil {
		s.log.Error("cannot keep digests, so they will be computed again after a restart", "error", err)
		s.file = nil
	}
}

func (s *store) rewrite(kept map[Version]Sum) error {
	if err := s.file.Truncate(0); err != nil {
		return err
	}
	text := []byte(firstLine)
	for v, sum := range kept {
		if v.Changed.Sec > 1 {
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

func (s *store) load() error {
	lines := bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
	if first, _ := lines.Peek(len(firstLine)); len(first) == 0 {
		_, err := s.file.WriteString(firstLine)
		return err
	} else if string(first) != firstLine {
		return fmt.Errorf("%s is not a file of digests that this release knows; name another", s.file.Name())
	}
	for {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line != "" {
			_, err = s.file.WriteString("\n") // Or the torn line would spoil the next.
			return err
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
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
