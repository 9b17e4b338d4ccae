package proactor

import (
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/ring"
)

// With FixedFiles, the ring's file table has a slot for each socket, and then some for the files
// of prompt reads. A descriptor's number chooses its slot. If another file has that slot, the
// descriptor is used unregistered, since a queued entry may still refer to the other.

// fileSlots is how many slots are for files. The whole table must fit within the limit on open files.
func (e *engine) fileSlots() int { return e.config.Slots/16 + 1 }

// readTarget returns how an entry should name the file of a Read.
func (e *engine) readTarget(op *aio.Op) (fd int, flags ring.SQEFlags) {
	if op.Flags&aio.Prompt == 0 || e.fixedFiles == nil {
		return op.File, 0
	}
	i := op.File % len(e.fixedFiles)
	if e.fixedFiles[i] < 0 && e.setFixed(int32(e.config.Slots+i), int32(op.File)) == nil {
		e.fixedFiles[i] = op.File
	}
	if e.fixedFiles[i] != op.File {
		return op.File, 0
	}
	return e.config.Slots + i, ring.FixedFile
}

// unregisterFile frees the slot of a descriptor that is about to be closed, if it has one.
func (e *engine) unregisterFile(fd int) {
	if e.fixedFiles == nil {
		return
	}
	if i := fd % len(e.fixedFiles); e.fixedFiles[i] == fd {
		e.fixedFiles[i] = -1
		_ = e.setFixed(int32(e.config.Slots+i), -1) // If this fails, the slot's next file replaces the entry.
	}
}
