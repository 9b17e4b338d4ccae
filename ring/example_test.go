package ring_test

import (
	"fmt"
	"log"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/ring"
)

// The examples state no output, so that they are not run where io_uring is
// blocked. TestExamples runs them everywhere else.

// A write to a pipe and a read from it, linked, in one system call.
func Example() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r, err := ring.New(ring.Options{Entries: 8})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		log.Fatal(err)
	}
	defer unix.Close(pipe[0])
	defer unix.Close(pipe[1])

	out, in := []byte("hello"), make([]byte, 16)
	r.SQE().Write(pipe[1], out, -1, 0).Flags(ring.Link)
	r.SQE().Read(pipe[0], in, -1, 0)
	for r.Ready() < 2 { // A signal can end a wait early.
		if err := r.SubmitAndWait(2, -1); err != nil {
			log.Fatal(err)
		}
	}
	runtime.KeepAlive(out)

	var results [2]ring.CQE
	for _, c := range results[:r.Reap(results[:])] {
		if err := c.Err(); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%s\n", in[:results[1].Res])
}

// Find the fastest setup that this kernel has by trying each in turn.
func ExampleNew() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, flags := range []ring.SetupFlags{
		ring.SetupSingleIssuer | ring.SetupDeferTaskrun,
		ring.SetupCoopTaskrun,
		0,
	} {
		if r, err := ring.New(ring.Options{Flags: flags}); err == nil {
			defer r.Close()
			fmt.Println("room for", r.SQSpace(), "entries")
			return
		}
	}
	fmt.Println("no io_uring here")
}
