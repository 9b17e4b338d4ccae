package ring

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/internal/testenv"
)

const group = 7

func (r testRing) bufferRing(count, size int) *BufferRing {
	r.t.Helper()
	return r.setupBufferRing(BufferRingOptions{Group: group, Count: count, Size: size})
}

func (r testRing) setupBufferRing(o BufferRingOptions) (b *BufferRing) {
	r.t.Helper()
	needs(r.t, "this kind of buffer ring", testenv.WithLockedMemory(r.t, func() (err error) {
		b, err = r.SetupBufferRing(o)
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

func TestRecvBundle(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsFeature(FeatRecvSendBundle, "bundles")
	b := r.bufferRing(4, 2)
	server, client := tcpPair(t)
	for _, recycleOrder := range [][]uint16{{2, 0, 3, 1}, nil} {
		write(t, client, "aabbccd")
		var got []byte
		cqes := 0
		for ; len(got) < 7; cqes++ {
			c := r.run(r.SQE().RecvSelect(server, group, 0).Bundle())
			must(t, c.Err())
			id, _ := c.BufferID()
			for left := int(c.Res); left > 0; left, id = left-2, b.Next(id) {
				got = append(got, b.Buffer(id)[:min(left, 2)]...)
			}
		}
		equal(t, "data", string(got), "aabbccd")
		equal(t, "fewer results than buffers", cqes < 4, true)
		for _, id := range recycleOrder {
			b.Recycle(id)
		}
		b.Publish()
	}
}

func TestSendBundle(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsFeature(FeatRecvSendBundle, "bundles")
	b := r.bufferRing(4, 0)
	server, client := tcpPair(t)
	for id, text := range []string{"one ", "two ", "three"} {
		b.Add(r.text(text), uint16(id))
	}
	b.Publish()
	n, err := b.Available()
	must(t, err)
	equal(t, "buffers before", n, 3)
	equal(t, "sent", r.result(r.SQE().SendBundle(server, group, 0)), 13)
	equal(t, "data", read(t, client), "one two three")
	n, err = b.Available()
	must(t, err)
	equal(t, "buffers after", n, 0)
}

func TestIncrementalBufferRing(t *testing.T) {
	r := newTestRing(t, Options{})
	b := r.setupBufferRing(BufferRingOptions{Group: group, Count: 2, Size: 6, Incremental: true})
	server, client := socketPair(t)
	for _, text := range []string{"ab", "cd", "ef"} {
		write(t, client, text)
		c := r.run(r.SQE().RecvSelect(server, group, 0))
		id, ok := c.BufferID()
		equal(t, "two bytes in the first buffer", ok && id == 0 && c.Res == 2, true)
		equal(t, "the kernel keeps the buffer", c.BufferMore(), text != "ef")
	}
	equal(t, "data", string(b.Buffer(0)), "abcdef")
}
