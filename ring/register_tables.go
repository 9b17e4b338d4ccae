package ring

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tableSetup is struct io_uring_rsrc_register.
type tableSetup struct {
	count, flags uint32
	_            uint64
	data, tags   uint64
}

const tableSparse = 1 << 0

// slotRange is struct io_uring_file_index_range.
type slotRange struct {
	offset, count uint32
	_             uint64
}

// cloneSetup is struct io_uring_clone_buffers.
type cloneSetup struct {
	sourceFD, flags, sourceOffset, offset, count uint32
	_                                            [3]uint32
}

const cloneReplace = 1 << 1

// RegisterFilesSparse is [Ring.RegisterFiles] with n empty slots (Linux 5.19).
func (r *Ring) RegisterFilesSparse(n uint32) error {
	return r.registerTable("register files", registerFiles2, tableSetup{count: n, flags: tableSparse})
}

// RegisterBuffersSparse is [Ring.RegisterBuffers] with n empty slots (Linux 5.19).
func (r *Ring) RegisterBuffersSparse(n uint32) error {
	err := r.registerTable("register buffers", registerBuffers2, tableSetup{count: n, flags: tableSparse})
	if err == nil {
		r.buffers = make([][]byte, n)
	}
	return err
}

// RegisterFilesTags is [Ring.RegisterFiles] with a tag for each slot. Once a file
// has been replaced and no request uses it, the kernel posts a CQE whose user
// data is the tag, unless that is zero. Linux 6.12 and earlier post none when
// the whole table is dropped. tags may be nil (Linux 5.13).
func (r *Ring) RegisterFilesTags(fds []int32, tags []uint64) error {
	return registerTagged(r, "register files", registerFiles2, fds, tags)
}

// RegisterBuffersTags is [Ring.RegisterBuffers] with tags, as in [Ring.RegisterFilesTags].
func (r *Ring) RegisterBuffersTags(bufs [][]byte, tags []uint64) error {
	err := registerTagged(r, "register buffers", registerBuffers2, iovecs(bufs), tags)
	if err == nil {
		r.buffers = slices.Clone(bufs)
	}
	return err
}

// UpdateFileTag puts a file, or -1, in a slot, with a tag (Linux 5.13).
func (r *Ring) UpdateFileTag(slot int, fd int32, tag uint64) error {
	return updateTagged(r, "update file", registerFilesUpdate2, slot, &fd, &tag)
}

// UpdateBufferTag puts a buffer, or nil, in a slot, with a tag. Unlike
// [Ring.UpdateBuffer] it may replace one, which the ring then no longer keeps
// reachable (Linux 5.13).
func (r *Ring) UpdateBufferTag(index int, buf []byte, tag uint64) error {
	if index >= len(r.buffers) {
		return fmt.Errorf("ring: update buffer %d of %d: %w", index, len(r.buffers), unix.EINVAL)
	}
	err := updateTagged(r, "update buffer", registerBuffersUpdate, index, &iovecs([][]byte{buf})[0], &tag)
	if err == nil {
		r.buffers[index] = buf
	}
	return err
}

// RegisterFileAllocRange confines [AllocSlot] to n slots from offset on (Linux 6.0).
func (r *Ring) RegisterFileAllocRange(offset, n uint32) error {
	_, err := r.register("set range of slots", registerFileAllocRange, unsafe.Pointer(&slotRange{offset: offset, count: n}), 0)
	return err
}

// CloneBuffers gives the ring, which has no table of buffers, that of source.
// This is much faster than registering them again. source must not be in use on
// another goroutine meanwhile (Linux 6.12).
func (r *Ring) CloneBuffers(source *Ring) error {
	_, err := r.register("clone buffers", registerCloneBuffers, unsafe.Pointer(&cloneSetup{sourceFD: uint32(source.FD())}), 1)
	if err == nil {
		r.buffers = slices.Clone(source.buffers)
	}
	return err
}

// CloneBuffersOffset is [Ring.CloneBuffers] for n buffers, at least one, which
// replace those from offset on. The table grows if it must (Linux 6.13;
// with a table, 6.12 gives EBUSY).
func (r *Ring) CloneBuffersOffset(source *Ring, offset, sourceOffset, n uint32) error {
	if n == 0 || int(sourceOffset)+int(n) > len(source.buffers) {
		return fmt.Errorf("ring: clone %d buffers from %d of %d: %w", n, sourceOffset, len(source.buffers), unix.EINVAL)
	}
	arg := cloneSetup{sourceFD: uint32(source.FD()), flags: cloneReplace, sourceOffset: sourceOffset, offset: offset, count: n}
	if _, err := r.register("clone buffers", registerCloneBuffers, unsafe.Pointer(&arg), 1); err != nil {
		return err
	}
	r.buffers = append(r.buffers, make([][]byte, max(0, int(offset+n)-len(r.buffers)))...)
	copy(r.buffers[offset:], source.buffers[sourceOffset:][:n])
	return nil
}

func (r *Ring) registerTable(purpose string, op uintptr, arg tableSetup) error {
	_, err := r.register(purpose, op, unsafe.Pointer(&arg), int(unsafe.Sizeof(arg)))
	return err
}

func registerTagged[T any](r *Ring, purpose string, op uintptr, items []T, tags []uint64) error {
	if tags != nil && len(tags) != len(items) {
		return fmt.Errorf("ring: %s: %d tags for %d slots: %w", purpose, len(tags), len(items), unix.EINVAL)
	}
	err := r.registerTable(purpose, op, tableSetup{
		count: length(len(items)), data: address(unsafe.SliceData(items)), tags: address(unsafe.SliceData(tags)),
	})
	runtime.KeepAlive(items)
	runtime.KeepAlive(tags)
	return err
}

func updateTagged[T any](r *Ring, purpose string, op uintptr, slot int, item *T, tag *uint64) error {
	if slot < 0 || slot > math.MaxInt32 {
		return fmt.Errorf("ring: %s at slot %d: %w", purpose, slot, unix.EINVAL)
	}
	update := taggedUpdate{offset: uint32(slot), data: address(item), tags: address(tag), count: 1}
	_, err := r.register(purpose, op, unsafe.Pointer(&update), int(unsafe.Sizeof(update)))
	runtime.KeepAlive(item)
	runtime.KeepAlive(tag)
	return err
}

func iovecs(bufs [][]byte) []unix.Iovec {
	vectors := make([]unix.Iovec, len(bufs))
	for i, buf := range bufs {
		vectors[i].Base = unsafe.SliceData(buf)
		vectors[i].SetLen(len(buf))
	}
	return vectors
}
