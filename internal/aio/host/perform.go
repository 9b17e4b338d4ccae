package host

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
)

// performTimed is Perform, and also sets op.Took.
func (b *Inbox) performTimed(op *aio.Op) {
	start := aio.Monotonic()
	b.Perform(op)
	op.Took = aio.Monotonic() - start
}

// Perform does an operation on a file, on the calling thread.
func (b *Inbox) Perform(op *aio.Op) {
	op.Finish(b.attempt(op))
	for op.Err == unix.EINTR && op.Kind != aio.CloseFile {
		op.Finish(b.attempt(op))
	}
}

func (b *Inbox) attempt(op *aio.Op) (int, error) {
	switch op.Kind {
	case aio.SendFile:
		if op.Flags&aio.IfResident != 0 && !probe(op, op.Length) {
			return 0, unix.ENODATA
		}
		offset := op.Offset
		return unix.Sendfile(int(op.Socket.FD), op.File, &offset, op.Length)
	case aio.Splice:
		return b.pipes.splice(op)
	case aio.Read:
		if op.Flags&aio.IfResident != 0 && !probe(op, len(op.Buf)) {
			return 0, unix.ENODATA
		}
		if op.Flags&aio.HugePage != 0 {
			readHugePage(op.File, op.Offset)
		}
		return read(op.File, op.Buf, op.Offset, ReadFlags(op))
	case aio.Write:
		return unix.Pwrite(op.File, op.Buf, op.Offset)
	case aio.Open:
		return open(op.File, op.Opening)
	case aio.Evict:
		return 0, unix.Fadvise(op.File, op.Offset, int64(op.Length), unix.FADV_DONTNEED)
	case aio.CloseFile:
		return 0, unix.Close(op.File)
	case aio.Call:
		op.Func()
		return 0, nil
	}
	panic("host: cannot perform " + op.Kind.String())
}

// ReadFlags returns the flags of preadv2 for a Read.
func ReadFlags(op *aio.Op) (flags int) {
	if op.Flags&aio.NoWait != 0 {
		flags |= unix.RWF_NOWAIT
	}
	if op.Flags&aio.DropBehind != 0 {
		flags |= unix.RWF_DONTCACHE
	}
	return flags
}

// read and open call the kernel directly because the wrappers in unix allocate.
func read(file int, buf []byte, offset int64, flags int) (int, error) {
	vector := vectorOf(buf)
	return result(unix.Syscall6(unix.SYS_PREADV2, uintptr(file),
		uintptr(unsafe.Pointer(&vector)), 1, uintptr(offset), 0, uintptr(flags)))
}

func open(folder int, o *aio.Opening) (int, error) {
	fd, err := result(unix.Syscall6(unix.SYS_OPENAT2, uintptr(folder), uintptr(unsafe.Pointer(&o.Path[0])),
		uintptr(unsafe.Pointer(&o.How)), unix.SizeofOpenHow, 0, 0))
	if err != nil {
		return 0, err
	}
	return Describe(fd, o)
}

// Describe completes an Open that returned fd, by filling in o.Stat. It closes fd if that fails.
func Describe(fd int, o *aio.Opening) (int, error) {
	if err := unix.Fstat(fd, &o.Stat); err != nil {
		_ = unix.Close(fd)
		return 0, err
	}
	return fd, nil
}

func result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
