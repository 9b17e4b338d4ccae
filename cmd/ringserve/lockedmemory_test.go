package main

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	const firstArgument = 16
	// The rings of the engine get ENOMEM. The small ones that detect features do not.
	large := within(firstArgument, 3, 1<<16, refuse(unix.ENOMEM))
	filters["no-memory-for-large-rings"] = append(filter{
		load(callNumber),
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_IO_URING_SETUP, Jf: uint8(len(large))},
	}, large...)
	filters["no-memory-for-rings"] = calls(unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_SETUP, refuse(unix.ENOMEM))
}

func TestRingsThatDoNotFitInLockedMemory(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"no-memory-for-rings", "no-memory-for-large-rings"} {
		t.Run(name, func(t *testing.T) {
			f := ringFixture(t)
			refused := f.ringserve("--engine=uring").filtered(name)
			p := f.ringserve().filtered(name).serve()
			expectParts(t, p.engineLine(), "engine=epoll ", "ENOMEM", "ulimit -l")
			p.get("/ten", 200, ten)
			refused.expectError(1, "ulimit -l")
		})
	}
}

func TestZeroCopyWithoutLockedMemoryCopies(t *testing.T) {
	f := ringFixture(t)
	f.engine = "uring"
	if f.refused("--body=zerocopy") {
		return
	}
	// Each chunk is larger than the limit.
	const limit = "--memlock=524288"
	found := f.ringserve("probe", "--json").through("prlimit", limit).unprivileged().findings()
	if found.since(6, 14) && !found.since(7, 3) || strings.Contains(found.Fallback, "ENOMEM") {
		t.Skip("this kernel counts the rings as locked memory too")
	}
	f.write("root/big", noise())
	p := f.ringserve("--body=zerocopy").through("prlimit", limit).unprivileged().download()
	p.report("operations").expect(t, "SEND_ZC")
	p.report("bytes sent").expect(t, "copy")
}
