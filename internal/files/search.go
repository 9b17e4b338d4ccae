package files

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// A search is a look-up that may block, and so runs in a lane. It does all the blocking work there, so
// only a large file is still open afterwards.
type search struct {
	walk    *beneath.Walk
	done    bool
	err     error
	content []byte
	class   beneath.Class
}

func (k *lookup) startSearch() {
	k.table.loop.Buffers.Put(k.file.content)
	k.file.content, k.file.size = nil, 0
	k.search = &search{walk: k.file.root.dir.Walk(string(k.file.name))}
	k.step = searching
	k.continueSearch()
}

func (k *lookup) continueSearch() {
	if k.waiters.Len() == 0 {
		k.end()
		return
	}
	k.op = aio.Op{Owner: k, Kind: aio.Call, Func: k.search.run, Lane: k.search.walk.Device.Lookups}
	k.table.loop.Submit(&k.op)
}

// run is the only part of a search that is not on the loop's thread.
func (s *search) run() {
	s.done = s.walk.Step()
	if !s.done {
		return
	}
	s.err = checkWalk(s.walk)
	if s.err != nil {
		return
	}
	switch fd, stat := s.walk.FD, &s.walk.Stat; {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		_ = unix.Close(fd)
	case stat.Size > smallFile:
		s.class = beneath.Classify(fd)
	default:
		s.content, s.err = readAndClose(fd, stat.Size)
		stat.Size = int64(len(s.content))
	}
}

func readAndClose(fd int, size int64) ([]byte, error) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) // With O_NONBLOCK the runtime would try to poll it.
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	content := make([]byte, size)
	n, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		return content[:n], nil // The file has just shrunk.
	}
	return content[:n], errors.Unwrap(err)
}

func (k *lookup) searched(op *aio.Op) {
	s, f := k.search, k.file
	switch {
	case op.Err != 0:
		k.deliver(op.Err)
	case !s.done:
		k.continueSearch()
	case s.err != nil:
		k.deliver(s.err)
	default:
		f.realName = append(f.realName[:0], s.walk.RealName()...)
		f.describe(&s.walk.Stat)
		if f.size > smallFile {
			k.keepOpen(s.walk.FD, s.class, s.walk.Device)
			return
		}
		if len(s.content) > 0 {
			f.content = append(k.table.loop.Buffers.GetFitted(len(s.content)), s.content...)
		}
		k.deliver(nil)
	}
}

// checkWalk returns the error of a finished walk. If there is none, its file is open.
func checkWalk(walk *beneath.Walk) error {
	err := walk.Err
	if err == nil {
		err = checkType(&walk.Stat)
		if err != nil {
			_ = unix.Close(walk.FD)
		}
	} else if errors.Is(err, unix.ENXIO) { // The name is a socket, or a device without a driver.
		err = ErrSpecialFile
	}
	if err != nil && walk.FollowedLink() && !errors.Is(err, ErrSymlink) {
		return &fs.PathError{Op: "open", Path: walk.RealName(), Err: err}
	}
	return err
}

func checkType(stat *unix.Stat_t) error {
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return ErrSpecialFile
	}
	return nil
}
