// Randread measures how many random 4 KiB reads of a file one thread completes in a second.
//
//	randread [-depth 32] [-time 3s] [-direct] FILE
//	randread [-depth 32] [-time 3s] -nop
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/bits"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/ring"
)

const (
	blockSize     = 4096
	maxDepth      = 4096
	turnsPerClock = 8
	spareThreads  = 4

	// Go preempts a goroutine that has not yielded for 10 ms. If that finds it in a system call, the
	// runtime's monitor thread goes on to wake thousands of times a second.
	yieldInterval = 7 * time.Millisecond
)

// A load is the requests to keep in flight. With no blocks they are no-ops.
type load struct {
	fd      int
	blocks  uint64
	buffers []byte
	random  uint64
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("randread: ")
	depth := flag.Int("depth", 32, "requests in flight, at most 4096")
	duration := flag.Duration("time", 3*time.Second, "how long to run")
	direct := flag.Bool("direct", false, "bypass the page cache")
	nop := flag.Bool("nop", false, "submit no-ops instead of reading a file")
	flag.Parse()
	if *depth < 1 || *depth > maxDepth || *duration <= 0 {
		log.Fatalf("-depth must be from 1 to %d, and -time above zero", maxDepth)
	}
	if *nop && flag.NArg() != 0 || !*nop && flag.NArg() != 1 {
		log.Fatal("give one file after the flags, or -nop")
	}

	var l load
	if !*nop {
		if err := l.open(flag.Arg(0), *direct, *depth); err != nil {
			log.Fatalf("%s: %v", flag.Arg(0), err)
		}
	}
	if err := l.measure(*depth, *duration); err != nil {
		log.Fatal(err)
	}
}

func (l *load) open(path string, direct bool, depth int) (err error) {
	flags := unix.O_RDONLY | unix.O_CLOEXEC
	if direct {
		flags |= unix.O_DIRECT
	}
	if l.fd, err = unix.Open(path, flags, 0); err != nil {
		return err
	}
	size, err := unix.Seek(l.fd, 0, io.SeekEnd) // Unlike stat, this gives the size of a disk too.
	if err != nil {
		return err
	}
	if size < blockSize {
		return fmt.Errorf("it is shorter than %d bytes", blockSize)
	}
	l.blocks, l.random = uint64(size/blockSize), uint64(time.Now().UnixNano())
	// Direct reads need aligned memory, which a mapping is.
	l.buffers, err = unix.Mmap(-1, 0, depth*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	return err
}

// read prepares the read of a random block into one of the buffers.
func (l *load) read(s *ring.SQE, buffer uint64) {
	l.random = l.random*6364136223846793005 + 1442695040888963407 // Knuth's generator.
	block, _ := bits.Mul64(l.random, l.blocks)
	s.Read(l.fd, l.buffers[buffer*blockSize:][:blockSize], int64(block*blockSize), 0).UserData(buffer)
}

// startSpareThreads leaves the runtime some idle threads. It would otherwise start one when the loop
// yields or blocks, and the allocations for that would count as the loop's.
func startSpareThreads() {
	var locked, ended sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}

func (l *load) measure(depth int, duration time.Duration) error {
	runtime.LockOSThread()
	startSpareThreads()
	r, err := ring.New(ring.Options{Entries: uint32(depth), Flags: ring.SetupSingleIssuer | ring.SetupDeferTaskrun})
	if errors.Is(err, unix.EINVAL) {
		r, err = ring.New(ring.Options{Entries: uint32(depth)})
	}
	if err != nil {
		return err
	}
	defer r.Close()

	// Each result is replaced by a request, so made-up results start the loop.
	results, want := make([]ring.CQE, depth), int32(min(l.blocks, 1)*blockSize)
	for i := range results {
		results[i] = ring.CQE{UserData: uint64(i), Res: want}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start, ready, completed := time.Now(), depth, 0
	var elapsed, lastYield time.Duration
	for turn := 1; elapsed < duration; turn++ {
		for _, result := range results[:ready] {
			switch {
			case result.Res != want:
				return errors.Join(fmt.Errorf("a request gave %d, not %d", result.Res, want), result.Err())
			case want == 0:
				r.SQE().Nop().UserData(result.UserData)
			default:
				l.read(r.SQE(), result.UserData)
			}
		}
		if err := r.SubmitAndWait(1, -1); err != nil {
			return err
		}
		ready = r.Reap(results)
		completed += ready
		if turn%turnsPerClock == 0 {
			elapsed = time.Since(start)
		}
		if elapsed-lastYield > yieldInterval {
			lastYield = elapsed
			runtime.Gosched()
		}
	}
	runtime.ReadMemStats(&after)
	fmt.Printf("%.0f requests/s, %d allocations\n", float64(completed)/elapsed.Seconds(), after.Mallocs-before.Mallocs)
	return nil
}
