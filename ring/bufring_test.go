package ring

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

const group = 7

func (r testRing) bufferRing(count, size int) (b *BufferRing) {
	r.t.Helper()
	needs(r.t, "buffer rings", testenv.WithLockedMemory(r.t, func() (err error) {
		b, err = r.NewBufferRing(group, count, size)
		return err
	}))
	r.t.Cleanup(func() { must(r.t, b.Close()) })
	return b
}

// received checks the data in the buffer that c names, and returns its id.
func received(t *testing.T, b *BufferRing, c CQE, want string) uint16 {
	t.Helper()
	must(t, c.Err())
	id, ok := c.BufferID()
	equal(t, "has a buffer", ok, true)
	equal(t, "data", string(b.Buffer(id)[:c.Res]), want)
	return id
}

func TestRecvSelect(t *testing.T) {
	r := newTestRing(t, Options{})
	b := r.bufferRing(3, 2)
	equal(t, "capacity", cap(b.Buffer(0)), 2)
	server, client := socketPair(t)
	recv := func() CQE {
		r.SQE().RecvSelect(server, group, 0)
		return r.next()
	}
	write(t, client, "aabbccd")
	for i, want := range []string{"aa", "bb", "cc"} {
		equal(t, "id", received(t, b, recv(), want), uint16(i))
	}
	b.Recycle(1)
	wantErr(t, recv().Err(), unix.ENOBUFS)
	b.Publish()
	equal(t, "id", received(t, b, recv(), "d"), 1)
}

func TestRecvMultishot(t *testing.T) {
	inEveryMode(t, Options{}, func(t *testing.T, r testRing) {
		b := r.bufferRing(2, 4)
		server, client := tcpPair(t)
		r.SQE().RecvMultishot(server, group, 0)
		for _, text := range []string{"one", "two"} {
			write(t, client, text)
			c := r.next()
			needs(t, "multishot receive", c.Err())
			received(t, b, c, text)
			equal(t, "more", c.More(), true)
		}

		write(t, client, "kept")
		c := r.next()
		wantErr(t, c.Err(), unix.ENOBUFS)
		equal(t, "more", c.More(), false)

		b.Recycle(1)
		b.Recycle(0)
		b.Publish()
		r.SQE().RecvMultishot(server, group, 0)
		equal(t, "id", received(t, b, r.next(), "kept"), 1)
		must(t, unix.Shutdown(client, unix.SHUT_WR))
		c = r.next()
		equal(t, "ended with the stream", c.Res == 0 && !c.More(), true)
	})
}

func TestBufferRingTailWraps(t *testing.T) {
	const batch = 250
	r := newTestRing(t, Options{Entries: batch})
	b := r.bufferRing(batch, 1)
	server, client := socketPair(t)
	text := strings.Repeat("0123456789", batch/10)
	for range 1<<16/batch + 2 {
		write(t, client, text)
		for range batch {
			r.SQE().RecvSelect(server, group, 0)
		}
		for i, c := range r.collect(batch) {
			id, _ := c.BufferID()
			if c.Res != 1 || int(id) != i || b.Buffer(id)[0] != text[i] {
				t.Fatalf("result %d is %+v", i, c)
			}
			b.Buffer(id)[0] = 0
			b.Recycle(id)
		}
		b.Publish()
	}
}

func TestBufferRingDoesNotAllocate(t *testing.T) {
	b := newTestRing(t, Options{}).bufferRing(1, 1)
	equal(t, "allocations", testing.AllocsPerRun(10, func() {
		b.Recycle(0)
		b.Publish()
	}), 0)
}

func TestBufferRingLifetime(t *testing.T) {
	r := newTestRing(t, Options{})
	for _, c := range [][2]int{{0, 1}, {1<<15 + 1, 1}, {1, 0}, {1, 1 << 31}} {
		_, err := r.NewBufferRing(group, c[0], c[1])
		wantErr(t, err, unix.EINVAL)
	}
	b := r.bufferRing(1, 1)
	_, err := r.NewBufferRing(group, 1, 1)
	wantErr(t, err, unix.EEXIST)
	must(t, b.Close())

	// The group is free again, and its new ring outlives the Ring.
	b = r.bufferRing(1, 1)
	must(t, r.Close())
	must(t, b.Close())
}
