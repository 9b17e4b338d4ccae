package conn

import (
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn/internal/disk"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/fifo"
)

// A chunk is one read into the pool. It has its own use of the file, so a stream
// can let go of it in mid-read, and no connection's slot waits for a disk.
type chunk struct {
	loop    *loop
	stream  *stream // Nil once that has let go.
	file    *descriptor
	link    fifo.Link[*chunk]
	request disk.Request
	op      aio.Op
	step    chunkStep

	// Reads start and end on whole pages, around the bytes that are wanted.
	offset, end int64

	way       way
	keep      bool
	reopening *reopening
	unsent    []byte // Empty when it is first held, if the read failed or the file ended.
}

type chunkStep uint8

const (
	queued  chunkStep = iota
	reading           // Or opening the file for a direct read.
	holding
)

func (l *loop) newChunk(s *stream, offset, length int64) *chunk {
	k := l.chunks.Get()
	l.chunksHeld++
	s.file.users++
	k.loop, k.stream, k.file, k.step, k.offset = l, s, s.file, queued, offset
	skew := offset % disk.Alignment
	r := &k.request
	r.Reader, r.Offset, r.Length, r.Pace = &s.reader, offset-skew, int(skew+length), s.pace
	l.server.disk.Ask(r, l.now)
	return k
}

// start begins the read, if its turn has come.
func (k *chunk) start() bool {
	l, r := k.loop, &k.request
	if l.server.disk.Buffer(r) == nil {
		return false
	}
	k.step, k.end = reading, min(r.Offset+int64(r.Size), r.Reader.End)
	k.way, k.keep = byCopy, r.Keep
	if forced, ok := pooledWays[l.server.config.Tuning.Body]; ok {
		k.way, k.keep = forced, true
	} else if r.Direct {
		k.way = byDirect
	}

	if k.way == byDirect && k.file.direct == directUntried && l.files.room() > 0 {
		k.reopening = k.file.reopening()
		k.op = aio.Op{Owner: k, Kind: aio.Call, Func: k.reopening.run, Lane: k.file.device.Lookups}
		l.submit(&k.op)
	} else {
		k.read()
	}
	return true
}

var pooledWays = map[Body]way{BodyCopy: byCopy, BodyDirect: byDirect, BodyZeroCopy: byZeroCopy}

func (k *chunk) read() {
	l, file := k.loop, k.file
	if k.way == byDirect && file.direct != directOpen {
		k.way = byCopy
	}
	k.op = aio.Op{Owner: k, Kind: aio.Read, Offset: k.request.Offset, Buf: l.server.disk.Buffer(&k.request), Lane: file.device.Reads}
	switch {
	case k.way == byDirect:
		k.op.File = file.directFD
	case l.residency(file, k.op.Offset, len(k.op.Buf)) == aio.Resident:
		k.op.File, k.op.Lane = file.fd, nil
	default:
		k.op.File = file.forReading()
	}
	l.submit(&k.op)
}

func (k *chunk) Complete(op *aio.Op) {
	l, s := k.loop, k.stream
	refused := op.Kind == aio.Read && op.Err == unix.EINVAL && k.way == byDirect
	if op.Kind == aio.Call {
		k.file.reopened(k.reopening)
	} else if refused {
		k.file.direct = directUseless
	}
	skew := int(k.offset - k.request.Offset)
	switch {
	case s == nil:
		k.free()
	case op.Kind == aio.Call || refused:
		k.read()
	case op.Kind == aio.Read && op.N > 0 && op.N <= skew && k.way != byDirect:
		// Short of the first byte wanted, which need not be the end of the file.
		k.request.Offset = k.offset
		k.end = min(k.end, k.offset+int64(k.request.Size))
		k.read()
	default:
		l.server.disk.ReadDone(&k.request, l.now)
		l.work.diskReads++
		l.work.diskBytes += uint64(op.N)
		k.step, k.unsent = holding, op.Buf[skew:max(min(op.N, int(k.end-k.request.Offset)), skew)]
		s.arrived(k)
		s.conn.advance()
	}
}

// release lets go of a chunk, which is freed as soon as the kernel has done so too.
func (k *chunk) release() {
	if k.stream = nil; k.step == reading {
		k.loop.engine.Cancel(&k.op)
	} else {
		k.free()
	}
}

func (k *chunk) free() {
	l := k.loop
	l.server.disk.Release(&k.request, l.now)
	k.file.release()
	k.unsent, k.reopening = nil, nil
	l.chunksHeld--
	l.chunks.Put(k)
}
