// Copy copies a regular file, with several reads and writes in flight.
//
//	copy FROM TO
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"

	"github.com/ringserve/ringserve/ring"
)

const chunkSize = 256 << 10

// A chunk reads a part of the file and then writes it. Either transfer may be short.
type chunk struct {
	buf        [chunkSize]byte
	start      int64
	size, done int
	writing    bool
}

// chunks is global, so that it stays reachable even if an error leaves requests in flight.
var chunks [8]chunk

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: copy FROM TO")
	}
	if err := copyFile(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("copy: ", err)
	}
}

func copyFile(from, to string) error {
	runtime.LockOSThread()
	r, err := ring.New(ring.Options{Entries: uint32(len(chunks))})
	if err != nil {
		return err
	}
	defer r.Close()

	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	if existing, err := os.Stat(to); err == nil && os.SameFile(info, existing) {
		return fmt.Errorf("%s and %s are the same file", from, to)
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	err = transfer(r, int(in.Fd()), int(out.Fd()), info.Size())
	return errors.Join(err, out.Close())
}

func transfer(r *ring.Ring, in, out int, size int64) error {
	var next int64 // The first byte that no chunk has taken.
	inFlight := 0
	advance := func(i uint64) {
		c := &chunks[i]
		if c.done == c.size {
			c.done, c.writing = 0, !c.writing && c.size > 0
			if !c.writing {
				c.start, c.size = next, int(min(chunkSize, size-next))
				next += int64(c.size)
			}
		}
		rest, offset := c.buf[c.done:c.size], c.start+int64(c.done)
		switch {
		case len(rest) == 0:
			return
		case c.writing:
			r.SQE().Write(out, rest, offset, 0).UserData(i)
		default:
			r.SQE().Read(in, rest, offset, 0).UserData(i)
		}
		inFlight++
	}
	for i := range chunks {
		advance(uint64(i))
	}

	var results [len(chunks)]ring.CQE
	for inFlight > 0 {
		if err := r.SubmitAndWait(1, -1); err != nil {
			return err
		}
		for _, result := range results[:r.Reap(results[:])] {
			if err := result.Err(); err != nil {
				return err
			}
			if result.Res == 0 {
				return fmt.Errorf("the file is shorter than its size: %w", io.ErrUnexpectedEOF)
			}
			inFlight--
			chunks[result.UserData].done += int(result.Res)
			advance(result.UserData)
		}
	}
	return nil
}
