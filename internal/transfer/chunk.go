package transfer

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/disk"
	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/files/beneath"
)

// A chunk is one read into the pool. It has its own use of the file, so a stream
// can drop it in mid-read, and closing a transfer never waits for a disk.
type chunk struct {
	manager *Manager
	stream  *stream // Nil once the stream has dropped it.
	file    *files.Descriptor
	link    fifo.Link[*chunk]
	request disk.Request
	op      aio.Op
	step    chunkStep

	// These are the bytes that are wanted. The read starts and ends on whole pages around them.
	offset, end int64

	way       Way
	keep      bool // Its pages stay in the page cache.
	reopening *files.Reopening
	unsent    []byte // It is empty when first held if the read failed or the file ended.
}

type chunkStep uint8

const (
	queued  chunkStep = iota
	reading           // Or opening the file for a direct read.
	holding
)

func (s *stream) newChunk(offset, length int64) *chunk {
	m := s.manager
	k := m.spareChunks.Get()
	m.chunksHeld++
	k.manager, k.stream, k.file, k.step, k.offset = m, s, s.file.Retain(), queued, offset
	skew := offset % disk.Alignment
	r := &k.request
	r.Reader, r.Offset, r.Length, r.Pace = &s.reader, offset-skew, int(skew+length), s.pace
	m.config.Disk.Ask(r, m.Loop.Now)
	return k
}

// start begins a read that has been granted.
func (k *chunk) start() {
	m, r := k.manager, &k.request
	k.step, k.end = reading, min(r.Offset+int64(r.Size), r.Reader.End)
	k.way, k.keep = Copy, r.Keep
	if forced := m.config.Way; forced >= Copy {
		k.way, k.keep = forced, true
	} else if r.Direct {
		k.way = Direct
		if m.config.DontCache && !m.lacksDontCache[k.file.Device] {
			k.way = DontCache
		}
	}
	if k.way == Direct {
		k.reopening = k.file.Reopening()
	}
	if k.reopening != nil {
		k.op = aio.Op{Owner: k, Kind: aio.Call, Func: k.reopening.Run, Lane: k.file.Device.Lookups}
		m.Loop.Submit(&k.op)
	} else {
		k.read()
	}
}

func (k *chunk) read() {
	m, file := k.manager, k.file
	directFD, hasDirect := file.Direct()
	if k.way == Direct && !hasDirect {
		k.way = Copy
	}
	k.op = aio.Op{Owner: k, Kind: aio.Read, Offset: k.request.Offset, Buf: m.config.Disk.Buffer(&k.request), Lane: file.Device.Reads}
	switch {
	case k.way == Direct:
		k.op.File = directFD
		if k.request.Prompt && file.Class == beneath.Local {
			k.op.Flags = aio.Prompt
		}
	case k.way == DontCache:
		k.op.File, k.op.Flags = file.ForReading(), aio.DropBehind
	case file.Residency(k.op.Offset, len(k.op.Buf)) == aio.Resident:
		k.op.File, k.op.Lane = file.FD, nil
	default:
		k.op.File = file.ForReading()
		if k.request.Huge && file.Class == beneath.Local {
			k.op.Flags = aio.HugePage
		}
	}
	m.Loop.Submit(&k.op)
}

func (k *chunk) Complete(op *aio.Op) {
	m, s := k.manager, k.stream
	refused := op.Kind == aio.Read && op.Err == unix.EINVAL && k.way == Direct
	if op.Kind == aio.Call {
		k.file.Reopened(k.reopening)
	} else if refused {
		k.file.DirectRefused()
	}

	skew := int(k.offset - k.request.Offset)
	switch {
	case s == nil:
		k.free()
	case k.way == DontCache && op.Err == unix.EOPNOTSUPP:
		m.lacksDontCache[k.file.Device] = true
		k.start()
	case op.Kind == aio.Call || refused:
		k.read()
	case op.Kind == aio.Read && op.N > 0 && op.N <= skew && k.way != Direct:
		// The read stopped before the first byte that is wanted, which need not be the end of the file.
		k.request.Offset = k.offset
		k.end = min(k.end, k.offset+int64(k.request.Size))
		k.read()
	default:
		m.config.Disk.ReadDone(&k.request, m.Loop.Now)
		m.diskReads++
		m.diskBytes += uint64(op.N)
		k.step, k.unsent = holding, op.Buf[skew:max(min(op.N, int(k.end-k.request.Offset)), skew)]
		s.arrived(k)
		s.transfer.task.Run()
	}
}

// release drops a chunk. It is freed once the kernel no longer uses its buffer.
func (k *chunk) release() {
	k.stream = nil
	if k.step == reading {
		k.manager.Loop.Engine.Cancel(&k.op)
	} else {
		k.free()
	}
}

func (k *chunk) free() {
	m := k.manager
	m.config.Disk.Release(&k.request, m.Loop.Now)
	k.file.Release()
	k.unsent, k.reopening = nil, nil
	m.chunksHeld--
	m.spareChunks.Put(k)
}
