package ring

import (
	"math"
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

// WriteFixed is [SQE.Write] from a part of the registered buffer with that index.
func (s *SQE) WriteFixed(fd int, buf []byte, off int64, index uint16, rwFlags int) *SQE {
	s.off, s.bufIndex = uint64(off), index
	return s.prepare(OpWriteFixed, fd, rwFlags).buffer(buf)
}

// Readv is [SQE.Read] into several buffers, at most 1024.
func (s *SQE) Readv(fd int, iov []unix.Iovec, off int64, rwFlags int) *SQE {
	s.off = uint64(off)
	return s.prepare(OpReadv, fd, rwFlags).vectors(iov)
}

// Writev is [SQE.Write] from several buffers, at most 1024.
func (s *SQE) Writev(fd int, iov []unix.Iovec, off int64, rwFlags int) *SQE {
	s.off = uint64(off)
	return s.prepare(OpWritev, fd, rwFlags).vectors(iov)
}

// ReadvFixed is [SQE.Readv] into parts of one registered buffer (Linux 6.15).
func (s *SQE) ReadvFixed(fd int, iov []unix.Iovec, off int64, index uint16, rwFlags int) *SQE {
	s.off, s.bufIndex = uint64(off), index
	return s.prepare(OpReadvFixed, fd, rwFlags).vectors(iov)
}

// WritevFixed is [SQE.Writev] from parts of one registered buffer (Linux 6.15).
func (s *SQE) WritevFixed(fd int, iov []unix.Iovec, off int64, index uint16, rwFlags int) *SQE {
	s.off, s.bufIndex = uint64(off), index
	return s.prepare(OpWritevFixed, fd, rwFlags).vectors(iov)
}

// ReadMultishot is [SQE.RecvMultishot] for any file that can be polled, such as
// a pipe (Linux 6.7).
func (s *SQE) ReadMultishot(fd int, group uint16) *SQE {
	s.off = math.MaxUint64 // The file's position.
	return s.prepare(OpReadMultishot, fd, 0).BufferSelect(group)
}

// FsyncDatasync is a flag of [SQE.Fsync], which makes it fdatasync.
const FsyncDatasync = 1 << 0

// Fsync writes a file to its disk. It does not wait for writes that are in
// flight, unless it is linked to them or has [Drain].
func (s *SQE) Fsync(fd, flags int) *SQE {
	return s.prepare(OpFsync, fd, flags)
}

// SyncFileRange starts or awaits the writing of n bytes, or with zero of all from off.
func (s *SQE) SyncFileRange(fd int, off int64, n uint32, flags int) *SQE {
	s.off, s.len = uint64(off), n
	return s.prepare(OpSyncFileRange, fd, flags)
}

// Fallocate allocates, or with other modes frees or zeroes, n bytes of a file.
func (s *SQE) Fallocate(fd int, mode uint32, off, n int64) *SQE {
	s.off, s.addr, s.len = uint64(off), uint64(n), mode
	return s.prepare(OpFallocate, fd, 0)
}

// Ftruncate sets the size of a file (Linux 6.9).
func (s *SQE) Ftruncate(fd int, size int64) *SQE {
	s.off = uint64(size)
	return s.prepare(OpFtruncate, fd, 0)
}

// Fadvise says how n bytes of a file will be used. From 4 GiB it needs Linux 6.11.
func (s *SQE) Fadvise(fd int, off, n int64, advice int) *SQE {
	s.off = uint64(off)
	s.len, s.addr = narrowOrWide(uint64(n))
	return s.prepare(OpFadvise, fd, advice)
}

// Madvise says how mapped memory will be used. From 4 GiB it needs Linux 6.11.
func (s *SQE) Madvise(mem []byte, advice int) *SQE {
	s.addr = address(unsafe.SliceData(mem))
	s.len, s.off = narrowOrWide(uint64(len(mem)))
	return s.prepare(OpMadvise, -1, advice)
}

// narrowOrWide uses the wide field only if it must, because older kernels refuse it.
func narrowOrWide(n uint64) (uint32, uint64) {
	if n > math.MaxUint32 {
		return 0, n
	}
	return uint32(n), 0
}

// Tee copies up to n bytes from one pipe to another, and leaves them in the first.
func (s *SQE) Tee(in, out, n, flags int) *SQE {
	s.spliceIn, s.len = int32(in), length(n)
	return s.prepare(OpTee, out, flags)
}

// Pipe makes a pipe, with the flags of pipe2, and puts its ends in fds (Linux 6.16).
func (s *SQE) Pipe(fds *[2]int32, flags int) *SQE {
	s.addr = address(fds)
	return s.prepare(OpPipe, 0, flags)
}

// CloseDirect empties a slot in the table of files (Linux 5.15).
func (s *SQE) CloseDirect(slot int) *SQE {
	return s.Close(0).Direct(slot)
}

// FixedFDNoCloexec is a flag of [SQE.FixedFDInstall], which lets the descriptor survive exec.
const FixedFDNoCloexec = 1 << 0

// FixedFDInstall gives the file in a slot an ordinary descriptor, which is the
// result (Linux 6.8).
func (s *SQE) FixedFDInstall(slot, flags int) *SQE {
	return s.prepare(OpFixedFDInstall, slot, flags).Flags(FixedFile)
}
