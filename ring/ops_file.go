package ring

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// SpliceFixedIn is a flag of [SQE.Splice], which says that its input is a slot
// in the table of [Ring.RegisterFiles]. [FixedFile] says so of its output.
const SpliceFixedIn = 1 << 31

// Read reads into buf from an offset. With -1, which suits pipes and the like,
// it uses and advances the file's position. rwFlags are those of preadv2.
func (s *SQE) Read(fd int, buf []byte, off int64, rwFlags int) *SQE {
	s.off = uint64(off)
	return s.prepare(OpRead, fd, rwFlags).buffer(buf)
}

// ReadFixed is [SQE.Read] into a part of the registered buffer with that index.
func (s *SQE) ReadFixed(fd int, buf []byte, off int64, index uint16, rwFlags int) *SQE {
	s.off, s.bufIndex = uint64(off), index
	return s.prepare(OpReadFixed, fd, rwFlags).buffer(buf)
}

// Write writes buf at an offset, or with -1 at the file's position. rwFlags are
// those of pwritev2.
func (s *SQE) Write(fd int, buf []byte, off int64, rwFlags int) *SQE {
	s.off = uint64(off)
	return s.prepare(OpWrite, fd, rwFlags).buffer(buf)
}

// Splice moves up to n bytes between two descriptors, one of which is a pipe.
// An offset of -1 means none, as a pipe or socket needs. It runs on a worker
// thread, which it holds while it waits for a blocking socket; on a
// non-blocking one it fails with EAGAIN.
func (s *SQE) Splice(in int, inOff int64, out int, outOff int64, n, flags int) *SQE {
	s.spliceIn, s.addr, s.off, s.len = int32(in), uint64(inOff), uint64(outOff), length(n)
	return s.prepare(OpSplice, out, flags)
}

// Openat2 opens a file. The result is its descriptor. path points at a
// NUL-terminated name, as from [unix.BytePtrFromString].
func (s *SQE) Openat2(dirfd int, path *byte, how *unix.OpenHow) *SQE {
	s.addr, s.off, s.len = address(path), address(how), unix.SizeofOpenHow
	return s.prepare(OpOpenat2, dirfd, 0)
}

// Statx describes a file in stat. path points at a NUL-terminated name, which
// with AT_EMPTY_PATH may be empty, to mean dirfd itself. It runs on a worker thread.
func (s *SQE) Statx(dirfd int, path *byte, flags, mask int, stat *unix.Statx_t) *SQE {
	s.addr, s.off, s.len = address(path), address(stat), uint32(mask)
	return s.prepare(OpStatx, dirfd, flags)
}

// Close closes a descriptor. That does not cancel the requests on it, which
// keep the file open until they end.
func (s *SQE) Close(fd int) *SQE {
	return s.prepare(OpClose, fd, 0)
}

// FilesUpdate is [Ring.UpdateFiles] as a request. The result is the number of
// slots changed.
func (s *SQE) FilesUpdate(fds []int32, offset int) *SQE {
	s.addr, s.off, s.len = address(unsafe.SliceData(fds)), uint64(offset), length(len(fds))
	return s.prepare(OpFilesUpdate, -1, 0)
}
