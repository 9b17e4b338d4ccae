package ring

import (
	"math"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestNop(t *testing.T) {
	r := newTestRing(t, Options{})
	r.SQE().Nop().UserData(math.MaxUint64).Flags(Async)
	c := r.next()
	equal(t, "result", c, CQE{UserData: math.MaxUint64})
	must(t, c.Err())
	_, selected := c.BufferID()
	equal(t, "has a buffer", selected, false)
}

func TestPollAdd(t *testing.T) {
	r := newTestRing(t, Options{})
	out, in := pipe(t)
	r.SQE().PollAdd(out, unix.POLLIN)
	must(t, r.Submit())
	equal(t, "ready before the write", r.Ready(), 0)
	write(t, in, "x")
	equal(t, "events", r.next().Res&unix.POLLIN, unix.POLLIN)
}

func TestShortReadBreaksLink(t *testing.T) {
	for name, c := range map[string]struct {
		size       int
		link       SQEFlags
		afterwards int32
	}{
		"exact":           {5, Link, 0},
		"short":           {6, Link, failed(unix.ECANCELED)},
		"short hard link": {6, HardLink, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{})
			r.SQE().Read(file(t, "hello"), r.buffer(c.size), 0, 0).UserData(1).Flags(c.link)
			r.SQE().Nop().UserData(2)
			r.SQE().Nop().UserData(3)
			r.expect(results{1: 5, 2: c.afterwards, 3: 0})
		})
	}
}

func TestSkipSuccess(t *testing.T) {
	r := newTestRing(t, Options{})
	if r.Features()&FeatCQESkip == 0 {
		t.Skip("this kernel cannot skip results")
	}
	r.SQE().Nop().UserData(1).Flags(SkipSuccess).Flags(Link)
	r.SQE().Nop().UserData(2)
	r.expect(results{2: 0})

	r.SQE().Read(-1, nil, 0, 0).UserData(3).Flags(SkipSuccess | Link)
	r.SQE().Nop().UserData(4)
	r.expect(results{3: failed(unix.EBADF)})
	r.SQE().Nop().UserData(5)
	r.expect(results{5: 0})
}

func TestCancel(t *testing.T) {
	inEveryMode(t, Options{}, func(t *testing.T, r testRing) {
		a, _ := socketPair(t)
		r.SQE().Recv(a, r.buffer(1), 0).UserData(1)
		must(t, r.Submit())
		r.SQE().Cancel(1).UserData(2)
		r.SQE().Cancel(99).UserData(3)
		r.expect(results{1: failed(unix.ECANCELED), 2: 0, 3: failed(unix.ENOENT)})
	})
}

func TestCancelFD(t *testing.T) {
	for name, flags := range map[string]SQEFlags{"ordinary": 0, "fixed": FixedFile} {
		t.Run(name, func(t *testing.T) {
			r := newTestRing(t, Options{})
			a, b := socketPair(t)
			target := a
			if flags == FixedFile {
				must(t, r.RegisterFiles([]int32{int32(a)}))
				target = 0
			}
			r.SQE().CancelFD(target).Flags(flags)
			needs(t, "cancelling by descriptor", r.next().Err())

			r.SQE().Recv(a, r.buffer(1), 0).UserData(1)
			r.SQE().PollAdd(a, unix.POLLIN).UserData(2)
			r.SQE().Recv(b, r.buffer(1), 0).UserData(3)
			r.SQE().CancelFD(target).UserData(4).Flags(flags)
			r.expect(results{1: failed(unix.ECANCELED), 2: failed(unix.ECANCELED), 4: 2})
			write(t, a, "x")
			r.expect(results{3: 1})
		})
	}
}

func TestTimeout(t *testing.T) {
	r := newTestRing(t, Options{})
	start := time.Now()
	r.SQE().Timeout(r.after(5 * time.Millisecond)).UserData(1)
	r.SQE().Timeout(r.after(time.Hour)).UserData(2)
	r.expect(results{1: failed(unix.ETIME)})
	equal(t, "lasted its time", time.Since(start) >= 5*time.Millisecond, true)
	r.SQE().Cancel(2).UserData(3)
	r.expect(results{2: failed(unix.ECANCELED), 3: 0})
}

func TestLinkTimeout(t *testing.T) {
	r := newTestRing(t, Options{})
	a, b := socketPair(t)
	r.SQE().Recv(a, r.buffer(1), 0).UserData(1).Flags(Link)
	r.SQE().LinkTimeout(r.after(5 * time.Millisecond)).UserData(2)
	r.expect(results{1: failed(unix.ECANCELED), 2: failed(unix.ETIME)})

	r.SQE().Recv(a, r.buffer(1), 0).UserData(1).Flags(Link)
	r.SQE().LinkTimeout(r.after(time.Hour)).UserData(2)
	must(t, r.Submit())
	write(t, b, "x")
	r.expect(results{1: 1, 2: failed(unix.ECANCELED)})
}

func TestPollMultishotUpdateAndRemove(t *testing.T) {
	r := newTestRing(t, Options{})
	r.needsFeature(FeatRsrcTags, "multishot polls, which came with tags")
	from, into := pipe(t)
	r.SQE().PollMultishot(from, unix.POLLIN).UserData(1)
	write(t, into, "x")
	c := r.next()
	equal(t, "readable, with more to come", c.Res&unix.POLLIN != 0 && c.More(), true)
	read(t, from)
	r.SQE().PollUpdate(1, 2, 0, PollUpdateUserData).UserData(3)
	r.expect(results{3: 0})
	r.SQE().PollRemove(2).UserData(4)
	r.expect(results{2: failed(unix.ECANCELED), 4: 0})
}

func TestTimeoutVariants(t *testing.T) {
	r := newTestRing(t, Options{})
	r.SQE().Timeout(r.after(time.Hour)).UserData(1)
	r.SQE().TimeoutRemove(1).UserData(2)
	r.expect(results{1: failed(unix.ECANCELED), 2: 0})

	r.SQE().Timeout(r.after(time.Hour)).UserData(1)
	r.SQE().TimeoutUpdate(r.after(time.Millisecond), 1, 0).UserData(2)
	r.expect(results{1: failed(unix.ETIME), 2: 0})

	r.SQE().TimeoutWith(r.after(time.Hour), 1, 0).UserData(1)
	must(t, r.Submit())
	r.SQE().Nop().UserData(2)
	r.expect(results{1: 0, 2: 0})

	r.SQE().TimeoutWith(r.after(time.Millisecond), 2, TimeoutMultishot)
	for _, more := range []bool{true, false} {
		c := r.next()
		if c.Res != failed(unix.ETIME) {
			needs(t, "multishot timeouts", c.Err())
		}
		equal(t, "more", c.More(), more)
	}
	// An hour after 1970 has passed.
	wantErr(t, r.run(r.SQE().TimeoutWith(r.after(time.Hour), 0, TimeoutAbs|TimeoutRealtime)).Err(), unix.ETIME)
}

func TestCancelByMatch(t *testing.T) {
	r := newTestRing(t, Options{})
	from, _ := pipe(t)
	r.SQE().PollAdd(from, unix.POLLIN).UserData(1)
	r.SQE().Read(from, r.buffer(1), -1, 0).UserData(2)
	r.SQE().Timeout(r.after(time.Hour)).UserData(3)
	must(t, r.Submit())
	needs(t, "cancelling by operation", r.SyncCancel(Match{Flags: CancelByOp, Op: OpTimeout}, waitTimeout))
	r.expect(results{3: failed(unix.ECANCELED)})
	wantErr(t, r.SyncCancel(Match{UserData: 3}, -1), unix.ENOENT)
	r.SQE().CancelMatch(Match{Flags: CancelByOp | CancelAll, Op: OpPollAdd}).UserData(4)
	r.expect(results{1: failed(unix.ECANCELED), 4: 1})
	must(t, r.SyncCancel(Match{Flags: CancelByFD, FD: from}, -1))
	r.expect(results{2: failed(unix.ECANCELED)})
}

func TestEpoll(t *testing.T) {
	r := newTestRing(t, Options{})
	epfd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	must(t, err)
	closeLater(t, epfd)
	from, into := pipe(t)
	event := keep(t, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: 42})
	r.result(r.SQE().EpollCtl(epfd, unix.EPOLL_CTL_ADD, from, event))
	wantErr(t, unix.EpollCtl(epfd, unix.EPOLL_CTL_ADD, from, event), unix.EEXIST)
	write(t, into, "x")
	events := make([]unix.EpollEvent, 2)
	equal(t, "events", r.result(r.SQE().EpollWait(epfd, events)), 1)
	equal(t, "event", events[0], *event)
}

func TestProvideAndRemoveBuffers(t *testing.T) {
	r := newTestRing(t, Options{})
	mem := r.buffer(13)
	r.result(r.SQE().ProvideBuffers(mem, 4, group, 10))
	server, client := socketPair(t)
	write(t, client, "text")
	id, _ := r.run(r.SQE().Recv(server, r.buffer(4), 0).BufferSelect(group)).BufferID()
	equal(t, "data", string(mem[(id-10)*4:][:4]), "text")
	equal(t, "removed", r.result(r.SQE().RemoveBuffers(5, group)), 2)
}

func TestRawEntry(t *testing.T) {
	r := newTestRing(t, Options{})
	buf := r.buffer(3)
	*r.SQE().Raw() = RawSQE{Opcode: OpRead, FD: int32(file(t, "a text")), Off: 2, Addr: Address(&buf[0]), Len: 3, UserData: 9}
	r.expect(results{9: 3})
	equal(t, "data", string(buf), "tex")
}
