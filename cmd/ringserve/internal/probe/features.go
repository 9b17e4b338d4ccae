package probe

import (
	"errors"
	"os"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/conn"
	"github.com/ringserve/ringserve/internal/aio"
	"github.com/ringserve/ringserve/internal/engines"
	"github.com/ringserve/ringserve/ring/proactor"
)

var ringFacts = []struct {
	feature              aio.Features
	since, purpose, flag string
}{
	{aio.Multishot, "6.0", "one request receives all of a socket's input", ""},
	{aio.MultishotAccept, "5.19", "one request accepts all clients", ""},
	{aio.ProvidedBuffers, "5.19", "the kernel picks a buffer when bytes arrive", ""},
	{aio.FixedBuffers, "5.12", "disk reads go into registered memory", ""},
	{aio.FixedFiles, "5.12", "sockets and some files are registered with the ring", ""},
	{aio.RegisteredRing, "5.18", "the ring's own descriptor is registered", ""},
	{aio.DeferTaskrun, "6.1", "the kernel finishes requests only when the loop asks", ""},
	{aio.SQPoll, "5.13", "a kernel thread takes submissions", ""},
	{aio.BundledSend, "6.10", "a head and a short body are sent from provided buffers", ""},
	{aio.FixedSend, "7.2", "sends from the pool name registered memory", ""},
	{aio.IncrementalBuffers, "6.12", "small receives share a provided buffer", ""},
	{aio.MinWait, "6.12", "a wait gathers several results", ""},
	{aio.RingSplice, "5.12", "files go to sockets through a pipe", "--body splice"},
	{aio.RingZeroCopy, "6.0", "the network card reads the pool directly", "--body zerocopy"},
}

func ringFeatures(info conn.Info) []feature {
	detected, err := proactor.Detect()
	offered := aio.Features(detected)
	ring := feature{Name: "io_uring", Available: err == nil, Used: info.Engine == conn.Uring, Purpose: "the proactor"}
	if !ring.Used {
		ring.Unlock = "allow io_uring_setup, io_uring_enter and io_uring_register, on Linux 5.12 or later"
		if err != nil && strings.Contains(engines.Explain(err), "io_uring_disabled") {
			ring.Unlock = "sysctl kernel.io_uring_disabled=0"
		}
	}
	all := []feature{ring}
	for _, fact := range ringFacts {
		name := fact.feature.String()
		f := feature{Name: name, Available: offered.Has(fact.feature), Used: slices.Contains(info.RingFeatures, name), Purpose: fact.purpose}
		switch {
		case !ring.Used:
			f.Unlock = "needs io_uring"
		case !f.Available:
			f.Unlock = "needs Linux " + fact.since + ", and a seccomp filter that allows it"
		case fact.feature == aio.FixedBuffers && info.RegisteredMemory == 0:
			f.Used, f.Unlock = false, "needs 4 MiB of locked memory: ulimit -l"
		case !f.Used && fact.flag != "":
			f.Unlock = "off by default; try " + fact.flag
		case !f.Used:
			f.Unlock = "off by default; try --ring-features=+" + name
		}
		all = append(all, f)
	}
	return append(all, feature{Name: "epoll", Available: true, Used: !ring.Used, Purpose: "the reactor"})
}

var ioPurposes = map[aio.Features]string{
	aio.DontCache:    "one-off reads leave the page cache by themselves",
	aio.VectoredSend: "a head and a short body share one send",
	aio.NAPI:         "a wait polls the network card",
	aio.MPTCP:        "a client may use several network paths",
}

func ioFeatures(info conn.Info) (all []feature) {
	for one := range aio.IO.Each {
		name, err := one.String(), engines.TryIO(one)
		f := feature{Name: name, Available: err == nil, Used: slices.Contains(info.IOFeatures, name), Purpose: ioPurposes[one]}
		if err != nil {
			f.Unlock = err.Error()
		} else if !f.Used {
			f.Unlock = "off by default; try --io-features=+" + name
		}
		all = append(all, f)
	}
	return append(all, kernelTLS())
}

func kernelTLS() feature {
	f := feature{Name: "ktls", Available: true, Purpose: "the kernel encrypts, so TLS can use sendfile", Unlock: "off by default; try --ktls"}
	if err := conn.CheckKernelTLS(); err != nil {
		f.Available, f.Unlock = false, err.Error()
	}
	return f
}

func fileFeatures() []feature {
	pages, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	landlock, _ := ll.LandlockGetABIVersion()
	return []feature{
		always("landlock", landlock > 0, "the server can read only what it serves",
			"needs Linux 5.13, with landlock in the lsm= boot option and allowed by any seccomp filter"),
		always("openat2", resolves(unix.RESOLVE_BENEATH), "the kernel confines paths to the root",
			"needs Linux 5.6; paths are confined a name at a time instead"),
		always("resolve-cached", resolves(aio.ResolveCached), "cached names are opened on the loop",
			"needs Linux 5.12; every open goes to a worker instead"),
		always("cachestat", hasCachestat(), "cached files that this user owns or may write are sent from the loop",
			"needs Linux 6.5; cached files are sent by a worker instead"),
		always("huge-pages", len(pages) > 0 && !strings.Contains(string(pages), "[never]"), "a disk read is one request to the device",
			"echo madvise > /sys/kernel/mm/transparent_hugepage/enabled"),
	}
}

// always describes a feature that is used wherever it is available.
func always(name string, available bool, purpose, unlock string) feature {
	if available {
		unlock = ""
	}
	return feature{Name: name, Available: available, Used: available, Purpose: purpose, Unlock: unlock}
}

func resolves(flags uint64) bool {
	root, err := os.Open("/")
	if err != nil {
		return false
	}
	defer root.Close()
	fd, err := unix.Openat2(int(root.Fd()), ".", &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: flags})
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == nil || errors.Is(err, unix.EAGAIN)
}

// hasCachestat calls cachestat with an invalid descriptor. Only a kernel that has the call returns
// EBADF.
func hasCachestat() bool {
	return unix.Cachestat(^uint(0)>>1, &unix.CachestatRange{}, &unix.Cachestat_t{}, 0) == unix.EBADF
}
