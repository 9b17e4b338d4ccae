package ring

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// RegisterBuffers locks buffers in memory for [SQE.ReadFixed] and
// [SQE.SendZCFixed], which name one by its index in bufs. The ring keeps them
// reachable while they are registered. It has one such table at a time. From
// Linux 5.13, nil is an empty slot.
//
// They may be on the Go heap or mapped anonymously, but not mapped from an
// ordinary file. The error wraps ENOMEM if they exceed RLIMIT_MEMLOCK, which
// counts every ring of every process of the user.
func (r *Ring) RegisterBuffers(bufs [][]byte) error {
	vectors := iovecs(bufs)
	_, err := r.register("register buffers", registerBuffers, unsafe.Pointer(unsafe.SliceData(vectors)), len(vectors))
	if err == nil {
		r.buffers = slices.Clone(bufs)
	}
	return err
}

// UpdateBuffer fills an empty slot in the table of buffers. It needs Linux 5.13.
func (r *Ring) UpdateBuffer(index int, buf []byte) error {
	if index < 0 || index >= len(r.buffers) || r.buffers[index] != nil {
		return fmt.Errorf("ring: update buffer %d: %w", index, unix.EINVAL)
	}
	return r.UpdateBufferTag(index, buf, 0)
}

// UnregisterBuffers drops the table of buffers. Reap the requests that use it
// first: older kernels wait here for them.
func (r *Ring) UnregisterBuffers() error {
	_, err := r.register("unregister buffers", unregisterBuffers, nil, 0)
	if err == nil {
		r.buffers = nil
	}
	return err
}

// RegisterFiles makes a table of files for requests with [FixedFile], in which
// -1 is an empty slot. The table holds each file open, whether or not its
// descriptor is closed. A ring has one at a time, no larger than RLIMIT_NOFILE.
func (r *Ring) RegisterFiles(fds []int32) error {
	_, err := r.register("register files", registerFiles, unsafe.Pointer(unsafe.SliceData(fds)), len(fds))
	return err
}

// UpdateFiles replaces the table's slots from offset on, and -1 empties one.
// After an error, the slots before the one that failed have been replaced.
func (r *Ring) UpdateFiles(offset int, fds []int32) error {
	if offset < 0 || offset > math.MaxInt32 {
		return fmt.Errorf("ring: update files at slot %d: %w", offset, unix.EINVAL)
	}
	// The kernel reports a short count in place of an error. Repeating the call for the rest yields
	// the error.
	for len(fds) > 0 {
		update := resourceUpdate{offset: uint32(offset), data: address(&fds[0])}
		n, err := r.register("update files", registerFilesUpdate, unsafe.Pointer(&update), len(fds))
		runtime.KeepAlive(fds)
		if err != nil {
			return err
		}
		offset, fds = offset+n, fds[n:]
	}
	return nil
}

// UnregisterFiles drops the table of files. Reap the requests that use it
// first: older kernels wait here for them.
func (r *Ring) UnregisterFiles() error {
	_, err := r.register("unregister files", unregisterFiles, nil, 0)
	return err
}

// RegisterRingFD saves each later submit the look-up of the ring's descriptor
// (Linux 5.18). Calling it again does nothing.
//
// The registration belongs to the calling thread, which has room for 16. The
// goroutine must be locked to that thread, and make every later call on the
// ring. [Ring.Close] undoes the registration; if it is called on another thread
// it cannot, and the kernel keeps the ring until the first thread exits.
func (r *Ring) RegisterRingFD() error {
	if r.fdThread != 0 {
		return nil
	}
	const anySlot = math.MaxUint32
	update := resourceUpdate{offset: anySlot, data: uint64(r.fd)}
	if _, err := r.register("register ring descriptor", registerRingFDs, unsafe.Pointer(&update), 1); err != nil {
		return err
	}
	r.fdThread, r.fdSlot = unix.Gettid(), update.offset
	return nil
}

// UnregisterRingFD undoes [Ring.RegisterRingFD], on the same thread.
func (r *Ring) UnregisterRingFD() error {
	if r.fdThread != unix.Gettid() || r.FD() < 0 {
		return fmt.Errorf("ring: this thread has not registered the ring's descriptor: %w", unix.EINVAL)
	}
	err := r.unregisterRingFD()
	if err == nil {
		r.fdThread = 0
	}
	return err
}

func (r *Ring) unregisterRingFD() error {
	// On another thread the same slot may hold a different ring.
	if r.fdThread != unix.Gettid() {
		return nil
	}
	update := resourceUpdate{offset: r.fdSlot}
	_, err := r.register("unregister ring descriptor", unregisterRingFDs, unsafe.Pointer(&update), 1)
	return err
}

// SetMaxWorkers limits the kernel's worker threads, for each submitting thread
// and NUMA node (Linux 5.15). Bounded workers serve regular files and block
// devices, and unbounded ones sockets and pipes. Zero leaves a limit unchanged.
func (r *Ring) SetMaxWorkers(bounded, unbounded uint32) error {
	limits := [2]uint32{bounded, unbounded}
	_, err := r.register("set worker limits", registerMaxWorkers, unsafe.Pointer(&limits), len(limits))
	return err
}

// RegisterIOWQAff keeps the calling thread's workers on some CPUs (Linux 5.14).
func (r *Ring) RegisterIOWQAff(cpus *unix.CPUSet) error {
	_, err := r.register("set CPUs of workers", registerWorkerCPUs, unsafe.Pointer(cpus), int(unsafe.Sizeof(*cpus)))
	return err
}

// UnregisterIOWQAff undoes [Ring.RegisterIOWQAff].
func (r *Ring) UnregisterIOWQAff() error {
	_, err := r.register("reset CPUs of workers", unregisterWorkerCPUs, nil, 0)
	return err
}

// RegisterPersonality records the thread's present credentials, for [SQE.Personality].
func (r *Ring) RegisterPersonality() (uint16, error) {
	id, err := r.register("register personality", registerPersonality, nil, 0)
	return uint16(id), err
}

// UnregisterPersonality drops the credentials with that id.
func (r *Ring) UnregisterPersonality(id uint16) error {
	_, err := r.register("unregister personality", unregisterPersonality, nil, int(id))
	return err
}

// RegisterNAPI makes each wait first poll the network queues of the ring's
// sockets for up to busyPoll, which trades CPU for latency (Linux 6.9). prefer
// is as SO_PREFER_BUSY_POLL. Loopback has no such queues, so there it does nothing.
func (r *Ring) RegisterNAPI(busyPoll time.Duration, prefer bool) error {
	setup := napiSetup{busyPoll: microseconds(busyPoll), prefer: prefer}
	_, err := r.register("register NAPI polling", registerNAPI, unsafe.Pointer(&setup), 1)
	return err
}

// UnregisterNAPI ends the polling of [Ring.RegisterNAPI].
func (r *Ring) UnregisterNAPI() error {
	_, err := r.register("unregister NAPI polling", unregisterNAPI, nil, 1)
	return err
}

// register calls io_uring_register, and names the purpose in its error.
func (r *Ring) register(purpose string, op uintptr, arg unsafe.Pointer, n int) (int, error) {
	// To newer kernels a descriptor of -1 is not an error, but means "no ring".
	if r.fd < 0 {
		return 0, fmt.Errorf("ring: %s: %w", purpose, unix.EBADF)
	}
	if r.flags&SetupRegisteredFDOnly != 0 {
		// On another thread the same slot may hold a different ring.
		if r.fdThread != unix.Gettid() {
			return 0, fmt.Errorf("ring: %s on another thread: %w", purpose, unix.EEXIST)
		}
		op |= registerBySlot
	}
	return register(r.fd, purpose, op, arg, n)
}

// noRing is the descriptor for the registrations that need no ring.
const noRing = -1

func register(fd int, purpose string, op uintptr, arg unsafe.Pointer, n int) (int, error) {
	for {
		res, _, errno := unix.Syscall6(unix.SYS_IO_URING_REGISTER, uintptr(fd), op, uintptr(arg), uintptr(n), 0, 0)
		if errno == 0 {
			return int(res), nil
		}
		if errno != unix.EINTR {
			return 0, fmt.Errorf("ring: %s: %w", purpose, errno)
		}
	}
}
