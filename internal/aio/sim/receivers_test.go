package sim_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/aio/sim"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/files/beneath"
	"github.com/ringserve/ringserve/internal/transfer"
)

var uploadData = sync.OnceValue(func() []byte {
	data := make([]byte, 6*MiB)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

var errChecked = errors.New("the check has refused")

// A bodySource is the source of a Receiver, and checks what becomes of it.
type bodySource struct {
	*sharedSink
	receiver *transfer.Receiver
	file     *os.File
	to       transfer.Destination
	data     []byte
	hashed   bytes.Buffer

	burst  int           // How much it sends between pauses.
	pause  time.Duration // The longest pause.
	stopAt int           // Where it stalls or vanishes, if that is before the end.
	stall  time.Duration

	sent, allowed int
	stopped       bool
	doneAt        time.Duration
}

func (s *sharedSink) newUpload(folder string, size int) *bodySource {
	file, err := os.Create(filepath.Join(folder, strconv.Itoa(s.unfinished)))
	must(s.t, err)
	s.unfinished++
	u := &bodySource{sharedSink: s, file: file, data: uploadData()[s.Rand.IntN(MiB/2):][:size], burst: size, stopAt: size}
	u.to = transfer.Destination{FD: int(file.Fd()), Limit: int64(size)}
	return u
}

func (u *bodySource) start(client int) {
	must(u.t, u.to.Inspect())
	u.receiver = u.manager.Receive(&u.seats[client], u.to, func() { u.after(0, u.send) }, u.check)
	u.nextBurst()
}

func (u *bodySource) nextBurst() {
	u.allowed = min(u.allowed+u.burst, u.stopAt)
	u.send()
	if u.allowed < u.stopAt {
		u.after(u.upTo(u.pause), u.nextBurst)
	}
}

func (u *bodySource) send() {
	r := u.receiver
	for u.sent < u.allowed && r.Room() > 0 {
		part := u.data[u.sent:u.allowed]
		part = part[:min(len(part), r.Room(), pick(u.run, 1000, 16*KiB, MiB))]
		if space := r.Space(); len(space) > 0 && pick(u.run, false, true) {
			n := copy(space, part)
			u.sent += n
			r.Filled(n)
		} else {
			u.sent += len(part)
			r.Write(part)
		}
	}
	switch {
	case u.sent < u.stopAt || u.stopped:
	case u.sent == len(u.data):
		r.End(nil)
	default:
		u.stopped = true
		u.after(u.stall, u.vanish)
	}
}

func (u *bodySource) vanish() {
	rest := u.data[u.sent:]
	rest = rest[:min(len(rest), pick(u.run, 0, 100_000))]
	u.sent += len(rest)
	u.receiver.Salvage(rest)
	u.receiver.End(io.ErrUnexpectedEOF)
}

func (u *bodySource) check(written int64, err error) {
	u.unfinished--
	u.doneAt, u.lastTaken = u.loop.Now, u.loop.Now
	switch faulty := errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOSPC); {
	case err == nil && written == int64(len(u.data)):
	case errors.Is(err, io.ErrUnexpectedEOF) && written == int64(u.sent):
	case errors.Is(err, transfer.ErrTooLarge) && written == u.to.Limit && u.sent > int(written):
	case errors.Is(err, errChecked), faulty && u.Faults.DiskError > 0:
	default:
		u.Fail("%d bytes of %d were sent, and %d written, with %v", u.sent, len(u.data), written, err)
	}
	got, readErr := io.ReadAll(io.NewSectionReader(u.file, u.to.Offset, 1<<30)) // This fails if O_DIRECT is still on.
	if readErr != nil || !bytes.Equal(got, u.data[:written]) || written > u.to.Limit {
		u.Fail("%d bytes were written, and the file has %d others: %v", written, len(got), readErr)
	}
	if u.to.Hash != nil && !bytes.Equal(u.hashed.Bytes(), got) {
		u.Fail("%d bytes were written, and %d others hashed", written, u.hashed.Len())
	}
	must(u.t, errors.Join(u.file.Close(), os.Remove(u.file.Name())))
}

// simulateUploads runs the loop that setUp has given work.
func simulateUploads(r *run, tr *tree, setUp func(*sharedSink)) {
	root, err := files.OpenRoot(tr.root, files.SymlinksBeneath)
	must(r.t, err)
	defer root.Close()
	s := newSharedSink(r, tr, root)
	setUp(s)
	s.loop.Run(s.loop.Engine.Now(), s)
	s.checkNothingIsHeld()
	if n := s.manager.Receivers(); n != 0 {
		r.Fail("%d receivers are not done", n)
	}
	s.loop.Engine.Close()
	s.disk.Close()
	for _, violation := range r.Violations() {
		r.t.Error(violation)
	}
}

func TestUploadsAmongDownloadsAreWrittenExactly(t *testing.T) {
	tr, folder := downloadTree(t), t.TempDir()
	eachSeed(t, 8, func(r *run) {
		simulateUploads(r, tr, func(s *sharedSink) {
			for range 10 {
				s.add()
			}
			for i := range 20 {
				size := r.Rand.IntN(pick(r, 2, 100*KiB, 100*KiB, MiB))
				if i == 0 {
					size = 5 * MiB
				}
				u := s.newUpload(folder, size)
				u.drawBehaviour()
				s.after(r.upTo(200*time.Millisecond), func() { u.start(i % len(s.seats)) })
			}
		})
	})
}

func (u *bodySource) drawBehaviour() {
	r, size := u.run, len(u.data)
	u.to.Offset = pick(r, 0, 8192, r.Rand.Int64N(MiB))
	u.burst, u.pause = size/pick(r, 1, 5, 30)+1, pick(r, time.Millisecond, 200*time.Millisecond, time.Second)
	u.stopAt, u.stall = pick(r, size, size, r.Rand.IntN(size+1)), pick(r, 0, 10*time.Second)
	u.to.Limit = pick(r, int64(size), 1<<40, 1<<40, r.Rand.Int64N(int64(size)+1))
	if pick(r, false, true) {
		u.to.Hash = &u.hashed
	}
	if pick(r, false, true) {
		verdict := pick(r, nil, errChecked)
		u.to.Check = func(int64) error { return verdict }
	}
}

func TestStalledUploadsHoldNothing(t *testing.T) {
	tr, folder := downloadTree(t), t.TempDir()
	eachSeed(t, 100, func(r *run) {
		simulateUploads(r, tr, func(s *sharedSink) {
			r.Faults, r.Disk = sim.Faults{}, sim.Disk{BytesPerSecond: 500 * MiB}
			for i := range 200 {
				u := s.newUpload(folder, MiB)
				u.stopAt, u.stall = pick(r, 10, 70*KiB), time.Minute
				u.start(1 + i%4)
			}
			for at := time.Duration(0); at < 2*time.Second; at += 10 * time.Millisecond {
				s.after(at, func() {
					if pool := s.disk.Snapshot(); pool.PoolUsed > pool.PoolSize/3 {
						r.Fail("uploads hold %d bytes of a pool of %d", pool.PoolUsed, pool.PoolSize)
					}
				})
			}
			s.after(30*time.Second, func() {
				if blocks, receivers := s.manager.Chunks(), s.manager.Receivers(); blocks != 0 || receivers != 200 {
					r.Fail("%d stalled uploads hold %d blocks", receivers, blocks)
				}
			})
		})
	})
}

func TestMoreUploadsGainAClientNothing(t *testing.T) {
	tr, folder := downloadTree(t), t.TempDir()
	eachSeed(t, 100, func(r *run) {
		var single *bodySource
		simulateUploads(r, tr, func(s *sharedSink) {
			r.Faults, r.Disk = sim.Faults{}, sim.Disk{BytesPerSecond: 10 * MiB}
			for range 12 {
				s.newUpload(folder, 2*MiB).start(0)
			}
			single = s.newUpload(folder, 2*MiB)
			single.start(1)
		})
		if r.Disk.DirectWrites == 0 && hasLocalDisk(t, folder) {
			t.Error("no write bypassed the page cache")
		}
		// All of them take 2.6 seconds.
		if single.doneAt > 1300*time.Millisecond {
			t.Errorf("the other client's upload took %v", single.doneAt)
		}
	})
}

func hasLocalDisk(t *testing.T, folder string) bool {
	dir, err := os.Open(folder)
	must(t, err)
	defer dir.Close()
	return beneath.Classify(int(dir.Fd())) == beneath.Local
}
