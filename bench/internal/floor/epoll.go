package floor

import "golang.org/x/sys/unix"

func serveEpoll(listener int, r *replier) error {
	epoll, err := unix.EpollCreate1(0)
	if err != nil {
		return err
	}
	watch := func(fd int) error {
		return unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
	}
	if err := watch(listener); err != nil {
		return err
	}
	events, buf := make([]unix.EpollEvent, 1024), make([]byte, bufferSize)
	for {
		n, err := unix.EpollWait(epoll, events, -1)
		if err != nil && err != unix.EINTR {
			return err
		}
		for _, e := range events[:max(n, 0)] {
			if fd := int(e.Fd); fd != listener {
				if !r.exchange(fd, buf) {
					unix.Close(fd)
				}
				continue
			}
			// Sockets stay blocking: the lab's clients always have room for a reply.
			for fd, _, err := unix.Accept4(listener, 0); err == nil; fd, _, err = unix.Accept4(listener, 0) {
				r.accepted(fd)
				if err := watch(fd); err != nil {
					return err
				}
			}
		}
	}
}

// exchange answers what a readable socket holds, and reports whether to keep it.
func (r *replier) exchange(fd int, buf []byte) bool {
	n, err := unix.Read(fd, buf)
	if n <= 0 {
		return err == unix.EINTR
	}
	reply := r.answer(fd, buf[:n])
	if len(reply) == 0 {
		return true
	}
	return unix.Send(fd, reply, r.sendFlags()) == nil && !r.Close
}
