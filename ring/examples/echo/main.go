// Echo is a TCP server on one thread, which sends back what it receives.
//
//	echo 127.0.0.1:7000
//
// Each connection has one request in flight, so a client that does not read is not read from.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringserve/ringserve/ring"
)

// A connection's user data is its descriptor. These are the two other values.
const (
	accepted = math.MaxUint64 - iota
	paused
)

var acceptPause = unix.NsecToTimespec(int64(100 * time.Millisecond))

type connection struct {
	buf    [16 << 10]byte
	unsent []byte // It is empty while the connection receives.
}

type server struct {
	ring        *ring.Ring
	listener    int
	connections map[int]*connection // It keeps the buffers reachable.
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: echo HOST:PORT")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err == nil {
		err = serve(listener.(*net.TCPListener), func() { fmt.Println("listening on", listener.Addr()) })
	}
	log.Fatal("echo: ", err)
}

// serve calls ready once it has a ring, and returns only on an error.
func serve(listener *net.TCPListener, ready func()) error {
	runtime.LockOSThread()
	r, err := ring.New(ring.Options{})
	if err != nil {
		return err
	}
	defer r.Close()
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer file.Close()
	ready()

	s := server{ring: r, listener: int(file.Fd()), connections: map[int]*connection{}}
	s.accept()
	var results [128]ring.CQE
	for {
		if err := r.SubmitAndWait(1, -1); err != nil && !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.EAGAIN) {
			return err
		}
		// A result leads to at most two entries, so SQE never finds the queue full.
		for _, result := range results[:r.Reap(results[:min(len(results), r.SQSpace()/2)])] {
			s.complete(result)
		}
	}
}

func (s *server) accept() {
	s.ring.SQE().Accept(s.listener, nil, nil, unix.SOCK_CLOEXEC).UserData(accepted)
}

func (s *server) complete(result ring.CQE) {
	switch {
	case result.UserData == paused:
		s.accept()
	case result.UserData != accepted:
		s.transferred(int(result.UserData), int(result.Res))
	case result.Err() != nil: // The usual cause is a lack of descriptors.
		log.Print("accept: ", result.Err())
		s.ring.SQE().Timeout(&acceptPause).UserData(paused)
	default:
		s.connections[int(result.Res)] = new(connection)
		s.resume(int(result.Res))
		s.accept()
	}
}

func (s *server) transferred(fd, n int) {
	if n <= 0 {
		delete(s.connections, fd)
		if err := unix.Close(fd); err != nil {
			log.Print("close: ", err)
		}
		return
	}
	if c := s.connections[fd]; len(c.unsent) == 0 {
		c.unsent = c.buf[:n]
	} else {
		c.unsent = c.unsent[n:]
	}
	s.resume(fd)
}

func (s *server) resume(fd int) {
	if c := s.connections[fd]; len(c.unsent) == 0 {
		s.ring.SQE().Recv(fd, c.buf[:], 0).UserData(uint64(fd))
	} else {
		s.ring.SQE().Send(fd, c.unsent, unix.MSG_NOSIGNAL).UserData(uint64(fd))
	}
}
