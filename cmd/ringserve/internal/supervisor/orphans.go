package supervisor

import (
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A reaper waits for the children that the supervisor did not start. As process 1 of a
// container it inherits every orphan, such as what a CGI program leaves running.
type reaper struct {
	mu      sync.Mutex
	started map[int]chan struct{} // The supervisor's own children. Each channel is closed once its child is reaped.
}

// start starts a child whose status is left to the caller, who calls reaped after waiting for it.
func (r *reaper) start(command *exec.Cmd) (reaped func(), err error) {
	r.mu.Lock() // The child may end before it is in the map.
	defer r.mu.Unlock()
	if err := command.Start(); err != nil {
		return nil, err
	}
	pid, done := command.Process.Pid, make(chan struct{})
	r.started[pid] = done
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.started[pid] == done {
			delete(r.started, pid)
		}
		close(done)
	}, nil
}

func newReaper() *reaper {
	r := &reaper{started: map[int]chan struct{}{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for {
			r.reapAll()
			<-ended
		}
	}()
	return r
}

func (r *reaper) reapAll() {
	for pid := endedChild(); pid > 0; pid = endedChild() {
		r.mu.Lock()
		done := r.started[pid]
		if done == nil {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // It fails only if the child has gone already.
		}
		r.mu.Unlock()
		if done != nil {
			<-done // Until then, endedChild would name this one again.
		}
	}
}

// endedChild returns a child that can be reaped, without reaping it, or else zero.
func endedChild() int {
	// x/sys does not name si_pid. It opens the union that follows three ints and is aligned for a pointer.
	var info struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
		_   [unsafe.Sizeof(unix.Siginfo{})]byte
	}
	if err := unix.Waitid(unix.P_ALL, 0, (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil); err != nil {
		return 0
	}
	return int(info.pid)
}
